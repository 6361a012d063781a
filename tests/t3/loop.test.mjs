// `--pause` and `--attach` on the August build. Each test is skipped without its checkout.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { binary } from "../support/binary.mjs";
import { results } from "../support/understudy.mjs";
import { waitFor } from "../support/wait.mjs";
import { august, homeFor, idsWith, onAugust } from "./builds.mjs";

/** Starts a program that ends with the test. `until` gives all that it has printed, once that has these words. */
function start(t, program, args, options) {
  const child = spawn(program, args, options);
  const closed = once(child, "close");
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  const end = (signal) => (child.kill(signal), closed);
  t.after(() => end("SIGKILL"));
  return { child, end, until: (words) => waitFor(words, () => said.includes(words) && said) };
}

test("the link that a pause prints signs a browser in, and the pid is the server's", onAugust, async (t) => {
  const home = homeFor(t);
  const options = { cwd: home.project, env: { ...home.env, PATH: process.env.PATH } };
  const run = start(t, binary(), ["run", "R0", "--t3", august, "--pause-at", "T"], options);
  const said = await run.until("Enter goes on");
  const [, origin, credential] = said.match(/sign in +(http:\S+)\/pair#token=(\S+)/);
  const body = JSON.stringify({ credential });
  const signedIn = await fetch(`${origin}/api/auth/browser-session`, { method: "POST", headers: { "content-type": "application/json" }, body });
  assert.equal((await signedIn.json()).authenticated, true);

  const pid = Number(said.match(/inspect -p (\d+)/)[1]);
  assert.match(readFileSync(`/proc/${pid}/cmdline`, "utf8"), /bin\.ts\0start/);
  assert.deepEqual(await run.end("SIGINT"), [130, null]);
  assert.ok(!existsSync(`/proc/${pid}`));
});

/** August as a user starts it, on a registered home. Its own providers are off, and decoys stand in for them. */
async function ownServer(t, home) {
  const t3Home = join(home.root, "t3");
  mkdirSync(join(t3Home, "userdata"), { recursive: true });
  const providers = Object.fromEntries(["codex", "claudeAgent", "cursor", "grok", "opencode"].map((name) => [name, { enabled: false }]));
  writeFileSync(join(t3Home, "userdata/settings.json"), JSON.stringify({ providers, enableProviderUpdateChecks: false }));
  const script = (name, text) => writeFileSync(join(home.bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  for (const decoy of ["claude", "codex"]) script(decoy, `touch '${home.root}/decoy'`);
  script("login-shell", 'exec /bin/sh -c "$2"');
  execFileSync(binary(), ["register", "--home", t3Home, "--provider", "claude,codex", "--hub", join(home.root, "hub")], { env: home.env });

  const free = createServer();
  await once(free.listen(0, "127.0.0.1"), "listening");
  const { port } = free.address();
  await once(free.close(), "close");
  const env = { ...home.env, PATH: `${home.bin}:/usr/bin:/bin`, SHELL: join(home.bin, "login-shell"), T3CODE_TELEMETRY_ENABLED: "false" };
  const args = ["start", "--base-dir", t3Home, "--host", "127.0.0.1", "--port", port, "--no-browser", "--log-level", "debug"];
  const server = start(t, process.execPath, [join(august, "apps/server/src/bin.ts"), ...args, "--auto-bootstrap-project-from-cwd"], { cwd: home.project, env });
  await server.until("startup phase: complete");
  return { ...server, t3Home, address: `localhost:${port}` };
}

test("rows run twice on a server that the user started, and leave its own project, thread and settings", onAugust, async (t) => {
  const home = homeFor(t);
  const { t3Home, address, child, end } = await ownServer(t, home);
  const { DatabaseSync } = await import("node:sqlite");
  const database = new DatabaseSync(join(t3Home, "userdata/state.sqlite"), { readOnly: true });
  const theirs = () => ({
    projects: database.prepare("SELECT * FROM projection_projects WHERE deleted_at IS NULL").all(),
    threads: database.prepare("SELECT * FROM orchestration_v2_projection_threads WHERE deleted_at IS NULL").all(),
    settings: readFileSync(join(t3Home, "userdata/settings.json"), "utf8"),
  });
  await waitFor("the server's own thread", () => theirs().threads.length === 1);
  const before = theirs();

  const args = ["run", "R0", "R1", "R11", "task-keeps-its-run", "--t3", august, "--attach", address, "--home", t3Home];
  for (let time = 0; time < 2; time++) {
    const run = await results(home, args);
    assert.deepEqual([run.code, run.attached, idsWith(run, "pass").length], [0, true, 4], JSON.stringify(run.rows.map((row) => row.reason)));
    assert.match(run.rows[0].rerun, /--attach 127\.0\.0\.1:\d+ --home /);
    assert.deepEqual(theirs(), before);
  }
  assert.deepEqual([child.exitCode, existsSync(join(home.root, "decoy"))], [null, false]);
  await end("SIGTERM");
});
