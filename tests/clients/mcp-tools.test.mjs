// The controller's tools, driven by the official MCP SDK against the built-in reference.
import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { binary } from "../support/binary.mjs";
import { sandbox } from "./mcp-serve.mjs";

const facts = ({ delivery, clock, sender }) => ({ delivery, clock, sender });

const ROWS = {
  R2: {
    expected: { delivery: "queued", clock: "continued", sender: "C" },
    async drive(call) {
      const { threadId } = await call("start_thread", { name: "T" });
      await call("start_thread", { name: "C" });
      await call("t3_thread_send", { from: "C", threadId, message: "hello", mode: "queue", as: "second" });
      await call("finish_turn", { thread: "T" });
    },
  },
  R4: {
    expected: { delivery: "started", clock: "continued", sender: "K" },
    async drive(call) {
      await call("start_thread", { name: "T" });
      const { childThreadId } = await call("delegate_task", { from: "T", task: "look into it", as: "K" });
      await call("finish_turn", { thread: "T" });
      await call("t3_thread_send", { from: childThreadId, threadId: "T", message: "hi", mode: "queue", as: "second" });
    },
  },
};

for (const transport of ["stdio", "http"]) {
  for (const [id, { drive, expected }] of Object.entries(ROWS)) {
    test(`over ${transport}, ${id} is driven call by call and its export replays alike`, async (t) => {
      const box = sandbox(t);
      const { call } = await box[transport]();
      await drive(call);
      const seen = await call("observe_thread", { thread: "T" });
      assert.deepEqual(facts(seen.runs[1]), expected);

      const { yaml } = await call("export_scenario", { id });
      const { verdict, reason, observed } = await box.replay(yaml);
      assert.equal(verdict, "pass", reason);
      assert.deepEqual(observed.statuses, seen.statuses);
      for (const [fact, value] of Object.entries(expected)) assert.equal(observed[`second.${fact}`], value);
      assert.equal((await box.replay(yaml, "--t3", "builtin:before")).observed["second.clock"], "reset");
    });
  }

  test(`over ${transport}, scenarios report their progress and give their verdicts`, async (t) => {
    const { call } = await sandbox(t)[transport]();
    const yaml = "id: wrong\nsteps:\n- start: T\n- expect: {thread: T, statuses: [failed]}";
    const reports = [];
    const onprogress = (report) => reports.push(report);
    const { target, rows } = await call("run_scenario", { scenarios: ["R2"], yaml }, { onprogress });

    assert.equal(target, "builtin");
    assert.deepEqual([rows[0].verdict, rows[0].observed], ["pass", ROWS.R2.expected]);
    assert.deepEqual([rows[1].verdict, rows[1].checks[0].saw], ["fail", ["running"]]);
    assert.ok(rows.every((row) => !("evidence" in row)));
    assert.deepEqual(reports[0], { progress: 0, total: 2, message: "R2: start: T" });
    assert.ok(reports.some(({ message }) => message === "wrong: start: T"));
    assert.ok(reports.slice(1).every(({ progress }, before) => progress > reports[before].progress));
  });
}

test("the example configuration launches as written, and every tool explains itself", async (t) => {
  const box = sandbox(t);
  symlinkSync(binary(), join(box.bin, "understudy"));
  const example = JSON.parse(readFileSync(join(import.meta.dirname, "../../examples/mcp-client.json")));
  const env = { ...box.env, PATH: `${box.bin}:${box.env.PATH}` };
  const { client, tools, call } = await box.launch({ ...example.mcpServers.understudy, env });

  assert.equal((await call("start_thread", { name: "T" })).provider, "claude");
  assert.match(client.getInstructions(), /start_thread/);
  const manual = readFileSync(join(import.meta.dirname, "../../docs/reference/tools.md"), "utf8");
  for (const { name, description, inputSchema, outputSchema, annotations } of [...tools, ...(await box.stdio()).tools]) {
    assert.ok(description && annotations && inputSchema.type === "object" && outputSchema.type === "object", name);
    for (const [field, schema] of Object.entries(inputSchema.properties ?? {})) {
      assert.ok(schema.description, `${name}.${field} has no description`);
    }
    assert.ok(manual.includes(`## ${name}\n`), `the manual does not name ${name}`);
  }
});

test("a refusal keeps the target's code, and our own errors name their cause", async (t) => {
  const { client, call, refusal } = await sandbox(t).stdio();
  assert.match((await refusal("export_scenario")).message, /nothing has been done/);
  await call("start_thread", { name: "Target" });

  const refused = await refusal("t3_thread_send", { from: "Target", threadId: "nowhere", message: "hi" });
  assert.equal(refused.code, "thread_not_found");
  assert.match(refused.message, /nowhere/);
  for (const [tool, args, cause] of [
    ["finish_turn", { thread: "Traget" }, /did you mean `Target`/],
    ["finish_turn", { thraed: "Target" }, /unknown field `thraed`/],
    ["start_thread", { name: "Target" }, /already in use/],
    ["t3_thread_send", { threadId: "Target", message: "hi" }, /missing field `from`/],
    ["t3_thread_send", { from: "Target", threadId: "Target", message: " " }, /length of `message`/],
    ["read_journal", { limit: 0 }, /from 1 to 1000/],
    ["run_scenario", {}, /give `scenarios`/],
    ["run_scenario", { scenarios: ["matrx"] }, /did you mean `matrix`/],
    ["run_scenario", { yaml: "id: x\nsteps:\n- strat: T" }, /line 3/],
  ]) {
    const { code, message } = await refusal(tool, args);
    assert.equal(code, "understudy_invalid");
    assert.match(message, cause);
  }
  await assert.rejects(client.callTool({ name: "finish_trun" }), /did you mean `finish_turn`/);
});

test("a queue is stopped, started run by run, resumed, interrupted and drained", async (t) => {
  const box = sandbox(t);
  const { call } = await box.stdio();
  const after = async (tool, args = { thread: "T" }) => (await call(tool, args)).statuses.join(" ");
  await call("start_thread", { name: "T" });
  for (const as of ["a", "b"]) await call("send_message", { to: "T", as });
  assert.equal((await call("send_message", { to: "T", outside: true })).delivery, "queued");

  assert.equal(await after("stop_thread"), "interrupted queued queued queued");
  assert.equal(await after("start_queued_run", { run: "a" }), "interrupted running queued queued");
  await call("stop_thread", { thread: "T" });
  assert.equal(await after("resume_queue"), "interrupted interrupted running queued");
  assert.equal(await after("interrupt_run"), "interrupted interrupted interrupted running");
  assert.equal(await after("drain_thread"), "interrupted interrupted interrupted completed");
  assert.equal(await after("wait_for_idle"), "interrupted interrupted interrupted completed");

  await call("observe_thread", { thread: "T" });
  const { verdict, reason } = await box.replay((await call("export_scenario")).yaml);
  assert.equal(verdict, "pass", reason);
});

test("steps wait for a gate and for permission, and a shell's end wakes its thread", async (t) => {
  const { call } = await sandbox(t).stdio();
  await call("start_thread", { name: "S", supervised: true });
  assert.equal((await call("play_steps", { thread: "S", steps: [{ ask: "rm x" }] })).state, "playing");
  await call("answer_permission", { thread: "S", allow: false });
  const { entries } = await call("read_journal", { thread: "S" });
  assert.equal(entries.find(({ kind }) => kind === "answered").allowed, false);

  await call("start_thread", { name: "T" });
  const steps = [{ shell: { run: "sleep 500", background: true } }, { gate: "g" }, { say: "through" }];
  assert.equal((await call("play_steps", { thread: "T", steps })).state, "playing");
  await call("release_gate", { gate: "g" });
  await call("finish_turn", { thread: "T" });
  assert.deepEqual((await call("observe_thread", { thread: "T" })).shells, ["alive"]);
  await call("end_shell", { thread: "T" });
  await call("wait_for_wake", { thread: "T", as: "woken" });
  const { runs, shells } = await call("observe_thread", { thread: "T" });
  assert.deepEqual([runs[1].name, runs[1].status, shells], ["woken", "running", ["gone"]]);
});

test("the journal comes in pages, by thread, with frames on request and never a token", async (t) => {
  const { call } = await sandbox(t).stdio();
  const { mcp } = await call("start_thread", { name: "T" });
  await call("start_thread", { name: "C" });
  await call("send_message", { to: "T", mode: "steer", message: `the token is ${mcp.token}` });
  await call("drain_thread", { thread: "T" });
  // Its threads are also called T and C.
  await call("run_scenario", { scenarios: ["R2"] });

  const whole = await call("read_journal", { thread: "T" });
  assert.equal(new Set(whole.entries.map(({ session }) => session)).size, 1);
  assert.ok(whole.entries.every(({ kind, thread }) => thread === "T" && !kind.startsWith("frame")));
  const first = await call("read_journal", { thread: "T", limit: 1 });
  const rest = await call("read_journal", { thread: "T", after: first.next });
  assert.deepEqual([first.more, rest.more, [...first.entries, ...rest.entries]], [true, false, whole.entries]);

  const pages = [];
  do pages.push(await call("read_journal", { frames: true, limit: 1000, after: pages.at(-1)?.next }));
  while (pages.at(-1).more);
  assert.ok(pages.every((page) => !page.cut));
  const all = JSON.stringify(pages);
  assert.ok(all.includes("frame_in") && all.includes("the token is [redacted]") && !all.includes(mcp.token));
});

test("names and tokens outlive a restart, and a scenario's own restart spares them", async (t) => {
  const box = sandbox(t);
  const { call } = await box.http();
  const { threadId, mcp } = await call("start_thread", { name: "T" });
  await call("finish_turn", { thread: "T" });
  assert.deepEqual(await call("restart_server", { signal: "SIGKILL" }), { escalated: false });
  await call("send_message", { to: "T" });

  const { scenarios } = await call("list_scenarios");
  const { id } = scenarios.find(({ suite }) => suite === "restart");
  const [{ verdict, reason }] = (await call("run_scenario", { scenarios: [id] })).rows;
  assert.equal(verdict, "pass", reason);
  assert.deepEqual((await call("observe_thread", { thread: "T" })).statuses, ["completed", "running"]);
  assert.equal((await (await box.connect(mcp)).call("t3_thread_list")).currentThreadId, threadId);

  const replayed = await box.replay((await call("export_scenario")).yaml);
  assert.equal(replayed.verdict, "pass", replayed.reason);
});

test("a child runs on the provider that its target names", async (t) => {
  const { call, refusal } = await sandbox(t).stdio("--provider", "codex");
  assert.equal((await call("start_thread", { name: "T" })).provider, "codex");
  const target = { driverKind: "claudeAgent" };
  const { taskId } = await call("delegate_task", { from: "T", task: "x", target, as: "K" });
  assert.equal((await call("observe_thread", { thread: "K" })).provider, "claude");
  assert.equal((await call("task_status", { from: "T", taskId })).status, "running");
  const odd = { from: "T", task: "x", target: { ...target, model: "none" } };
  assert.equal((await refusal("delegate_task", odd)).code, "model_unavailable");
});
