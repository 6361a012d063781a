// The packed npm package, installed from a registry on loopback into an empty folder, with no cargo in reach.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";

import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { waitFor } from "../support/wait.mjs";

const root = join(import.meta.dirname, "../..");
const home = freshHome();
const options = { cwd: home.project, env: { ...home.env, PATH: home.bin, npm_config_update_notifier: "false" } };
const run = (program, ...args) => promisify(execFile)(program, args, options);
const launcher = join(home.project, "node_modules/.bin/understudy");

/** Serves each tarball in `folder` as the one version of its package. */
async function registry(folder) {
  const packages = new Map();
  for (const file of readdirSync(folder)) {
    const { stdout } = await promisify(execFile)("tar", ["-xOf", join(folder, file), "package/package.json"]);
    packages.set(`/${JSON.parse(stdout).name}`, { file, ...JSON.parse(stdout) });
  }
  const server = createServer((request, response) => {
    const [tarball, found] = [request.url.match(/^\/-\/([\w.-]+)$/)?.[1], packages.get(request.url)];
    if (tarball) return response.end(readFileSync(join(folder, tarball)));
    if (!found) return response.writeHead(404).end("{}");
    const versions = { [found.version]: { ...found, dist: { tarball: `http://${request.headers.host}/-/${found.file}` } } };
    response.end(JSON.stringify({ name: found.name, "dist-tags": { latest: found.version }, versions }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

before(async () => {
  for (const program of ["node", "npm", "npx", "git", "sh", "bash"]) {
    const found = process.env.PATH.split(":").map((folder) => join(folder, program)).find(existsSync);
    symlinkSync(realpathSync(found), join(home.bin, program));
  }
  const [packed, other] = [join(home.root, "packed"), join(home.root, "other")];
  writeFileSync(other, "another platform's binary");
  await run("node", join(root, "npm/pack.mjs"), packed, `${process.platform}-${process.arch}=${binary()}`, `darwin-x64=${other}`);
  const server = await registry(packed);
  const address = `http://127.0.0.1:${server.address().port}`;
  await run("npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", `--registry=${address}`, "t3-understudy").finally(() =>
    server.close(),
  );
});

after(home.remove);

test("npx runs the README's comparison, with only this platform's binary installed", async () => {
  const words = readFileSync(join(root, "README.md"), "utf8").match(/^cargo run --locked -- (.*)$/m)[1];
  const { stdout } = await run("npx", "--offline", "t3-understudy", ...words.split(" "));
  assert.match(stdout, /After: +17 passed, 0 failed.*\nChanged: R2, R3, R4/);
  const installed = readdirSync(join(home.project, "node_modules")).filter((name) => !name.startsWith("."));
  assert.deepEqual(installed, ["t3-understudy", `t3-understudy-${process.platform}-${process.arch}`]);
  await assert.rejects(run("sh", "-c", "command -v cargo"));
});

test("an exit code comes through, and a link named for a provider is that fake", async () => {
  await assert.rejects(run(launcher, "run", "R2", "--t3", "builtin:before"), { code: 1 });
  mkdirSync(join(home.project, "fakes"));
  symlinkSync(launcher, join(home.project, "fakes/claude"));
  assert.match((await run("fakes/claude", "--version")).stdout, /Claude Code/);
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`${signal} of the launcher ends a pause, and all below it`, async () => {
    const child = spawn(launcher, ["run", "R0", "--pause-at", "T"], options);
    let said = "";
    child.stderr.on("data", (text) => (said += text));
    await waitFor("the pause", () => said.includes("Enter goes on"));
    const server = `/proc/${said.match(/inspect -p (\d+)/)[1]}`;
    assert.ok(existsSync(server));
    child.kill(signal);
    assert.equal((await once(child, "close"))[0], signal === "SIGTERM" ? 130 : null);
    assert.ok(!existsSync(server));
  });
}

test("without its platform's package it names what is missing", async () => {
  rmSync(join(home.project, `node_modules/t3-understudy-${process.platform}-${process.arch}`), { recursive: true });
  await assert.rejects(run(launcher, "list"), { code: 3, stderr: /t3-understudy-linux-\w+ is not installed/ });
});
