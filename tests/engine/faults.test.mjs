// Faults that need one protocol's own frames to show, or that come before any session.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Claude } from "../fidelity/claude/client.mjs";
import { Codex } from "../fidelity/codex/client.mjs";
import { Stage } from "../fidelity/stage.mjs";
import { startHub } from "./hub.mjs";

async function prepare(t, name, on_start) {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare({ name }, "fake");
  if (on_start) writeFileSync(join(stage.home.root, "rules.yaml"), JSON.stringify({ rules: [], on_start }));
  return stage;
}

const kinds = (stage, pattern) => stage.trace.map(({ kind }) => kind).filter((kind) => pattern.test(kind));

for (const name of ["claude", "codex", "opencode", "acp"]) {
  test(`${name}: on_start holds --version at a gate, and no other call`, async (t) => {
    const stage = await prepare(t, name, [{ when: "--version", steps: [{ gate: "g" }] }, { steps: [{ exit: 7 }] }]);
    const hub = await startHub(t, stage.home);
    const version = stage.version();
    await hub.wait("g");
    assert.deepEqual(stage.trace, []);
    await hub.release("g");
    await version;
    await stage.command(["--help"]);
    assert.match(stage.trace[0].body.line, /\d\.\d/);
    assert.deepEqual([stage.trace[1].body.code, stage.trace[2].body.code], [0, 7]);
  });
}

test("next_process takes a field from the first reply of so many later processes", async (t) => {
  const stage = await prepare(t, "codex");
  const codex = await Codex.open(stage);
  const steps = [{ patch: { set: { result: { codexHome: null } } } }];
  await codex.turn([{ next_process: { when: "^app-server", times: 2, steps } }]);
  await codex.quit();
  await stage.version();
  for (let process = 0; process < 3; process++) await (await Codex.connect(stage)).quit();
  const replies = stage.trace.filter(({ kind }) => kind === "reply:initialize");
  assert.deepEqual(replies.map(({ body }) => "codexHome" in body.result), [true, false, false, true]);
});

test("next_process has the next process refuse to resume the thread, once", async (t) => {
  const stage = await prepare(t, "codex");
  const first = await Codex.open(stage);
  await first.turn([{ next_process: { steps: [{ reply: { to: "thread/resume", error: "It has a writer." } }] } }]);
  assert.ok((await first.resume(first.threadId)).result);
  await first.quit();
  const next = await Codex.connect(stage);
  assert.equal((await next.resume(first.threadId)).error.message, "It has a writer.");
  assert.ok((await next.resume(first.threadId)).result);
});

test("after new_id only the new id resumes, and the journal keeps the first", async (t) => {
  const stage = await prepare(t, "claude");
  const hub = await startHub(t, stage.home);
  const claude = await Claude.open(stage);
  const [before, during, after] = [await claude.turn([]), await claude.turn(["new_id"]), await claude.turn([])];
  assert.notEqual(during.session_id, before.session_id);
  assert.equal(after.session_id, during.session_id);
  await claude.quit();

  const resumed = await Claude.open(stage, { flags: ["--resume", after.session_id] });
  assert.equal((await resumed.turn([])).session_id, after.session_id);
  await resumed.quit();
  assert.deepEqual((await hub.entries("turn_started")).map(({ session }) => session), Array(4).fill(before.session_id));
  new Claude(stage, { flags: ["--resume", before.session_id] });
  assert.match((await stage.next("result")).errors[0], /No conversation found/);
});

test("new_id fails the turn where ids are fixed", async (t) => {
  const codex = await Codex.open(await prepare(t, "codex"));
  await codex.prompt(["new_id"]);
  assert.equal((await codex.turnEnd()).params.turn.error.message, "`new_id` cannot be played on codex: its ids are fixed");
});

test("disown between turns reports a running shell as ended, once, and starts no turn", async (t) => {
  const stage = await prepare(t, "claude");
  const hub = await startHub(t, stage.home);
  const [claude, shell] = [await Claude.open(stage), stage.shell("job")];
  await claude.turn([{ shell: { run: shell.run, background: true } }, { after_turn: ["disown"] }]);
  assert.equal((await stage.next("system:task_notification")).status, "completed");
  await shell.started();
  await shell.release();
  await hub.first("shell_ended");
  await claude.quit();
  assert.deepEqual(kinds(stage, /^result|notification/), ["result", "system:task_notification"]);
});

test("raw and patch are given the ids that the session has sent", async (t) => {
  const stage = await prepare(t, "claude");
  const claude = await Claude.open(stage);
  const result = await claude.turn([
    { shell: "true" },
    { raw: '{"type": "mine", "of": "{{sent.session_id}}"}' },
    { patch: { when: { type: "result" }, set: { after: "{{sent.tool_use_id}}" } } },
  ]);
  assert.equal((await stage.next("mine")).of, result.session_id);
  assert.equal(result.after, (await stage.next("assistant:tool_use")).message.content[0].id);
});

test("a limit that is used up is reported at once, in a turn that then stalls", async (t) => {
  const stage = await prepare(t, "claude");
  const claude = await Claude.open(stage);
  await claude.prompt([{ rate_limit: 100 }, { sleep: "1h" }]);
  assert.equal((await stage.next("rate_limit_event")).rate_limit_info.status, "rejected");
});
