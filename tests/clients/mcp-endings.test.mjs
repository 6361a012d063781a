// How `understudy serve` starts and ends, and how its waits do.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { binary } from "../support/binary.mjs";
import { waitFor } from "../support/wait.mjs";
import { PATIENT, sandbox } from "./mcp-serve.mjs";

const SHELL = { shell: { run: "sleep 500", background: true } };
const STUCK_ALONE = JSON.stringify({
  id: "stuck",
  needs: "server",
  steps: [{ start: "T" }, { play: { thread: "T", steps: [{ shell: "sleep 501" }] } }],
});

const running = (box, command) => box.processes().includes(command);

/** A wait holds its name for as long as it runs. This send checks the name first, and then always fails. */
async function isWaiting({ refusal }, as) {
  const { message } = await refusal("send_message", { from: "T", outside: true, to: "T", as });
  return message.includes("already in use");
}

/** Starts a wait that nothing will end, and returns once it runs. */
async function startWait(waiter, watcher, as) {
  const abort = new AbortController();
  const failure = waiter.call("wait_for_wake", { thread: "T", as }, { signal: abort.signal }).catch((error) => error);
  await waitFor(`the wait ${as} to begin`, () => isWaiting(watcher, as));
  return { abort, failure };
}

/** A target that fails to start once the file `go` exists. */
function doomedTarget(box) {
  const [path, go] = [join(box.bin, "t3"), join(box.root, "go")];
  const script = `#!/bin/sh\nuntil [ -e '${go}' ]; do sleep 0.05; done\necho out of luck\nexit 1\n`;
  writeFileSync(path, script, { mode: 0o755 });
  return { args: ["--t3", path, ...PATIENT], fail: () => writeFileSync(go, "") };
}

for (const transport of ["stdio", "http"]) {
  test(`over ${transport}, a cancelled wait stops`, async (t) => {
    const controller = await sandbox(t)[transport](...PATIENT);
    await controller.call("start_thread", { name: "T" });
    (await startWait(controller, controller, "w")).abort.abort();
    await waitFor("the wait to stop", async () => !(await isWaiting(controller, "w")));
  });
}

test("an HTTP client cancels only its own call, and one that goes away leaves no wait", async (t) => {
  const box = sandbox(t);
  const server = await box.listen(...PATIENT);
  // The two waiters number their requests alike.
  const [watcher, one, other] = await Promise.all([1, 2, 3].map(() => box.connect(server)));
  await watcher.call("start_thread", { name: "T" });
  const first = await startWait(one, watcher, "first");
  await startWait(other, watcher, "second");

  first.abort.abort();
  await waitFor("the cancelled wait to stop", async () => !(await isWaiting(watcher, "first")));
  assert.ok(await isWaiting(watcher, "second"));
  await other.client.close();
  await waitFor("the abandoned wait to stop", async () => !(await isWaiting(watcher, "second")));
});

test("a cancelled scenario takes its own server with it", async (t) => {
  const box = sandbox(t);
  const { call } = await box.http(...PATIENT);
  await call("start_thread", { name: "T" });
  const before = box.leftovers().sort().join();
  const abort = new AbortController();
  const run = call("run_scenario", { yaml: STUCK_ALONE }, { signal: abort.signal, onprogress() {} });
  await waitFor("the scenario's shell", () => running(box, "sleep 501"));
  abort.abort();
  await assert.rejects(run);
  await waitFor("its server to go", () => box.leftovers().sort().join() === before);
});

for (const signal of ["SIGTERM", "SIGINT", "SIGKILL"]) {
  test(`${signal} in the middle of a call leaves no process and no file`, async (t) => {
    const box = sandbox(t);
    const server = await box.listen(...PATIENT);
    const { call } = await box.connect(server);
    await call("start_thread", { name: "T" });
    await call("play_steps", { thread: "T", steps: [SHELL] });
    const cut = assert.rejects(call("run_scenario", { yaml: STUCK_ALONE }));
    await waitFor("both shells", () => running(box, "sleep 500") && running(box, "sleep 501"));

    server.child.kill(signal);
    const [code] = await once(server.child, "exit");
    if (signal === "SIGKILL") await waitFor("the keepers to clean up", () => box.leftovers().length === 0);
    else assert.deepEqual([code, box.leftovers()], [0, []]);
    await cut;
  });
}

test("the end of its input leaves no process and no file", async (t) => {
  const box = sandbox(t);
  const { child, ended } = box.start(["serve"]);
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  let replies = "";
  child.stdout.on("data", (chunk) => (replies += chunk));
  // By hand, since the SDK follows the end of input with SIGTERM.
  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "0" } });
  send(undefined, "notifications/initialized");
  send(2, "tools/call", { name: "start_thread", arguments: { name: "T" } });
  await waitFor("the thread", () => replies.includes("runId"));
  send(3, "tools/call", { name: "play_steps", arguments: { thread: "T", steps: [SHELL] } });
  await waitFor("the shell", () => running(box, "sleep 500"));

  child.stdin.end();
  const [code] = await once(child, "exit");
  assert.deepEqual([code, box.leftovers(), (await ended()).stderr], [0, [], ""]);
});

test("with --out the home stays, without the tokens", async (t) => {
  const box = sandbox(t);
  const server = await box.listen("--out", "kept");
  const { call } = await box.connect(server);
  await call("start_thread", { name: "T", prompt: `the token is ${server.token}` });
  server.child.kill();
  assert.equal((await server.ended()).code, 0);
  const journal = readFileSync(join(box.project, "kept/homes/target/shared/journal.ndjson"), "utf8");
  assert.ok(journal.includes("the token is") && !journal.includes(server.token));
});

test("over stdio, tools are listed while the target starts, and then report that it did not", async (t) => {
  const box = sandbox(t);
  const target = doomedTarget(box);
  const exitFile = join(box.root, "exit");
  const args = ["-c", `"$@" 2>/dev/null; echo $? >'${exitFile}'`, "sh", binary(), "serve", ...target.args];
  const { client, refusal } = await box.launch({ command: "sh", args });
  const refused = refusal("start_thread", { name: "T" });
  target.fail();
  assert.equal((await refused).code, "understudy_target");
  assert.match((await refusal("observe_thread", { thread: "T" })).message, /out of luck/);
  await client.close();
  assert.equal(await waitFor("the exit code", () => existsSync(exitFile) && readFileSync(exitFile, "utf8")), "3\n");
});

test("a target that does not start is exit code 3, with a port or with no client at all", async (t) => {
  const box = sandbox(t);
  const target = doomedTarget(box);
  const listening = await box.listen(...target.args);
  await box.connect(listening);
  const alone = box.start(["serve", ...target.args]);
  alone.child.stdin.end();
  alone.child.stdout.resume();
  target.fail();
  for (const { code, stderr } of [await listening.ended(), await alone.ended()]) {
    assert.equal(code, 3);
    assert.match(stderr, /out of luck/);
  }
  assert.deepEqual(box.leftovers(), []);
});

test("a port that is in use is exit code 2", async (t) => {
  const box = sandbox(t);
  const { port } = new URL((await box.listen()).url);
  const { code, stderr } = await box.start(["serve", "--port", port]).ended();
  assert.equal(code, 2);
  assert.match(stderr, new RegExp(`cannot listen on 127.0.0.1:${port}`));
});
