// The release workflow's own steps against a registry on loopback, and what is then installed, with no cargo in reach.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "yaml";

import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";
import { registry } from "./registry.mjs";

const root = join(import.meta.dirname, "../..");
const home = freshHome();
const quiet = { npm_config_update_notifier: "false", npm_config_audit: "false", npm_config_fund: "false", npm_config_ignore_scripts: "true" };
const options = { cwd: home.project, env: { ...home.env, ...quiet, PATH: home.bin } };
const runIn = (cwd, program, ...args) => promisify(execFile)(program, args, { ...options, cwd });
const run = (...words) => runIn(home.project, ...words);
const folder = (name) => (mkdirSync(join(home.root, name), { recursive: true }), join(home.root, name));
const launcher = join(home.project, "node_modules/.bin/understudy");
const { jobs } = parse(readFileSync(join(root, ".github/workflows/release.yml"), "utf8"));
const PLATFORMS = jobs.build.strategy.matrix.include.map(({ platform }) => platform);
const tag = `v${readFileSync(join(root, "Cargo.toml"), "utf8").match(/^version = "(.*)"/m)[1]}`;

const work = folder("work");
const step = (name, version = tag) => runIn(work, "bash", "-ec", `GITHUB_REF_NAME=${version}\n${jobs.publish.steps.find((one) => one.name === name).run}`);
let npm, halfWay;

before(async () => {
  for (const program of ["node", "npm", "npx", "git", "sh", "bash", "tar", "gzip", "sed", "dirname", "uname", "readlink"]) {
    const found = process.env.PATH.split(":").map((place) => join(place, program)).find(existsSync);
    symlinkSync(realpathSync(found), join(home.bin, program));
  }
  symlinkSync(realpathSync(join(root, "tests/node_modules/.bin/pnpm")), join(home.bin, "pnpm"));
  npm = await registry();
  writeFileSync(join(home.home, ".npmrc"), `registry=http://${npm.address}/\n//${npm.address}/:_authToken=dummy\n`);
  await run("npm", "publish", realpathSync(join(root, "tests/node_modules/playwright-core")));

  symlinkSync(join(root, "npm"), join(work, "npm"));
  for (const platform of PLATFORMS) {
    const path = join(folder(`work/binaries/${platform}`), "understudy");
    if (platform === `${process.platform}-${process.arch}`) copyFileSync(binary(), path);
    else writeFileSync(path, "another platform's binary");
  }
  await step("Pack");
  npm.refuses = (name) => name.includes("darwin");
  halfWay = { error: await step("Publish").catch((error) => error), order: [...npm.order] };
  npm.refuses = () => false;
  await step("Publish");
  await run("npm", "install", "--prefix=.", "t3-understudy");
});

after(() => (npm?.close(), home.remove()));

test("a release that fails half-way goes on from there, and the main package comes last", async () => {
  const names = PLATFORMS.map((platform) => `t3-understudy-${platform}`);
  assert.match(halfWay.error.stderr, /darwin-arm64 was not published/);
  assert.deepEqual(halfWay.order, ["playwright-core", ...names.slice(0, 2)]);
  assert.deepEqual(npm.order, ["playwright-core", ...names, "t3-understudy"]);
});

test("a wrong tag, and other content under a published version, are refused", async () => {
  await assert.rejects(step("Publish", "v99.0.0"), { stderr: /Is v99.0.0 the version/ });
  writeFileSync(join(work, `packed/t3-understudy-${PLATFORMS[0]}-${tag.slice(1)}.tgz`), "other");
  await assert.rejects(step("Publish"), { stderr: /published already, with other content/ });
});

test("fakes that npx has registered, or pnpm has linked, outlive that install", async () => {
  const [byNpx, byPnpm, fakes] = ["npx", "pnpm", "fakes"].map(folder);
  await runIn(byNpx, "npx", "--yes", "t3-understudy", "register", "--home", "t3");
  rmSync(join(home.home, ".npm/_npx"), { recursive: true });
  writeFileSync(join(byPnpm, "package.json"), "{}");
  await runIn(byPnpm, "pnpm", "add", "t3-understudy");
  await runIn(byPnpm, "pnpm", "exec", "understudy", "link", fakes);
  rmSync(byPnpm, { recursive: true });
  for (const fake of [join(byNpx, "t3/understudy/claude"), join(fakes, "claude")]) assert.match((await run(fake, "--version")).stdout, /Claude Code/);
});

test("SIGKILL of the launcher ends a fake too", async () => {
  const child = spawn(launcher, ["provider", "claude", "-p", script([{ stderr: "Playing." }, "hang"])], { ...options, stdio: ["ignore", "pipe", "pipe"] });
  await once(child.stderr, "data");
  child.kill("SIGKILL");
  // The fake has the other end of each pipe.
  assert.equal((await once(child, "close"))[1], "SIGKILL");
});

const TARGETS = { "the reference": "builtin:after", August: process.env.UNDERSTUDY_T3_AUGUST };
for (const [name, target] of Object.entries(TARGETS)) {
  test(`with only the core tools, a client drives R2 and R4 on ${name}, and their exports replay`, { skip: !target && "UNDERSTUDY_T3_AUGUST is not set" }, async (t) => {
    const env = { ...options.env, PATH: `${home.bin}:/usr/bin:/bin` };
    const rows = {
      R2: [["start_thread", { name: "C" }], ["t3_thread_send", { from: "C", threadId: "T", message: "Hello.", mode: "queue", as: "second" }], ["finish_turn", { thread: "T" }]],
      R4: [["delegate_task", { from: "T", task: "Look.", as: "K" }], ["finish_turn", { thread: "T" }], ["t3_thread_send", { from: "K", threadId: "T", message: "Hello.", mode: "queue", as: "second" }]],
    };
    for (const [id, calls] of Object.entries(rows)) {
      const client = new Client({ name: "test", version: "1" });
      await client.connect(new StdioClientTransport({ command: launcher, args: ["serve", "--tools", "core", "--t3", target], env }));
      t.after(() => client.close());
      const { tools } = await client.listTools();
      t.diagnostic(`${id}: tools/list, ${JSON.stringify(tools).length} bytes`);
      const call = async ([tool, given]) => {
        const { content, structuredContent } = await client.callTool({ name: tool, arguments: given }, undefined, { timeout: 300_000 });
        t.diagnostic(`${id}: ${tool} ${JSON.stringify(given)}, ${content[0].text.length} bytes`);
        assert.ok(tools.some((listed) => listed.name === tool) && structuredContent, content[0].text);
        return structuredContent;
      };
      for (const each of [["start_thread", { name: "T" }], ...calls, ["take_step", { step: "observe", with: "T" }]]) await call(each);
      const exported = async (name) => (writeFileSync(join(home.root, name), (await call(["export_scenario", { id: name.replace(".yaml", "") }])).yaml), join(home.root, name));
      const seen = await exported("seen.yaml");
      const { verdict } = await call(["take_step", { step: "expect", with: { run: "second", clock: "continued", sender: id === "R2" ? "C" : "K" } }]);
      const files = [seen, await exported("judged.yaml")];
      await client.close();

      const { stdout } = await promisify(execFile)(launcher, ["run", ...files, id, "--t3", target, "--json"], { ...options, env, maxBuffer: Infinity }).catch((error) => error);
      const verdicts = Object.fromEntries(JSON.parse(stdout).rows.map((row) => [row.id, row.verdict]));
      t.diagnostic(`${id}: over MCP ${verdict}; run gives ${JSON.stringify(verdicts)}`);
      assert.deepEqual(verdicts, { seen: "pass", judged: verdict, [id]: verdict });
      if (name === "August") assert.doesNotMatch(readFileSync(seen, "utf8"), /sender/);
    }
  });
}

test("npx runs the README's comparison, with only this platform's binary installed", async () => {
  const words = readFileSync(join(root, "README.md"), "utf8").match(/^cargo run --locked -- (.*)$/m)[1];
  const { stdout } = await run("npx", "--offline", "t3-understudy", ...words.split(" "));
  assert.match(stdout, /After: +17 passed, 0 failed.*\nChanged: R2, R3, R4/);
  const installed = readdirSync(join(home.project, "node_modules")).filter((name) => !name.startsWith("."));
  assert.deepEqual(installed, ["playwright-core", "t3-understudy", `t3-understudy-${process.platform}-${process.arch}`]);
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
