// The steps that a real model could take, and what a host can do to a turn.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Mcp } from "@opencode/schema/mcp";
import { heldShell } from "../../support/held-shell.mjs";
import { startMcpServer } from "../../support/mcp-server.mjs";
import { rule, startFake } from "./server.mjs";

function held(t, fake, name) {
  const shell = heldShell(fake.home.project, name);
  t.after(shell.close);
  return shell;
}

test("texts, thoughts and shells become steps, and the history holds the same", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.turn(sessionID, [{ think: "one two" }, { say: "three four" }, { sleep: "1ms" }, { say: "five" }, { shell: "echo out; exit 3" }]);
  assert.equal(fake.events.all("session.text.delta").map(({ delta }) => delta).join(""), "three fourfive");
  assert.deepEqual(fake.events.all("session.text.ended").map(({ ordinal }) => ordinal), [0, 1]);
  assert.equal((await fake.events.next("session.reasoning.ended")).text, "one two");
  const [, step, last, idle] = await fake.history(sessionID);
  assert.deepEqual(step.content.map((part) => part.text ?? part.state.metadata.exit), ["one two", "three four", "five", 3]);
  assert.deepEqual([step.finish, last.finish, idle.outcome], ["tool-calls", "stop", "succeeded"]);
});

test("a prompt with no script comes back, and one sent twice is played once", async (t) => {
  const fake = await startFake(t);
  const [sessionID, other] = [await fake.session(), await fake.session()];
  for (const text of ["Hello", "Hello again"]) {
    assert.equal((await fake.client.session.prompt({ sessionID, id: "msg_once", text })).payload.text, "Hello");
    await fake.end(sessionID);
  }
  assert.deepEqual(fake.events.texts, ["Hello"]);
  await assert.rejects(fake.prompt(other, [], { id: "msg_once" }), { _tag: "ConflictError" });
});

test("a steer takes the place of the rest of the script, and a queued prompt follows in the same execution", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.prompt(sessionID, [{ gate: "held" }, { say: "never" }], { id: "msg_first" });
  await fake.hub.reached("held");
  assert.deepEqual(await fake.client.session.active(), { [sessionID]: { type: "running" } });
  await assert.rejects(fake.client.session.revert.commit({ sessionID }), { _tag: "SessionBusyError" });
  await fake.prompt(sessionID, [{ say: "queued" }], { id: "msg_queued", delivery: "queue" });
  await fake.prompt(sessionID, [{ say: "steered" }], { id: "msg_steer", delivery: "steer" });
  await fake.end(sessionID);
  assert.deepEqual(fake.events.texts, ["steered", "queued"]);
  assert.deepEqual(fake.events.all("session.inbox.delivered").map(({ inboxID }) => inboxID), ["msg_first", "msg_steer", "msg_queued"]);
  assert.equal(fake.events.all("session.execution.started").length, 1);
});

test("an interrupt kills the shell and leaves what waits, which the host can take back", async (t) => {
  const fake = await startFake(t);
  const { session } = fake.client;
  const [sessionID, shell] = [await fake.session(), held(t, fake, "job")];
  await fake.prompt(sessionID, [{ shell: shell.run }]);
  await shell.started();
  await fake.prompt(sessionID, [{ say: "stranded" }], { id: "msg_stranded", delivery: "queue" });
  assert.deepEqual(await session.interrupt({ sessionID }), { interrupted: true });
  assert.equal((await fake.end(sessionID, "interrupted")).reason, "user");
  assert.equal(await shell.ended(), "killed");
  assert.deepEqual(await session.interrupt({ sessionID }), { interrupted: false });
  assert.deepEqual((await session.inbox.list({ sessionID })).map(({ id }) => id), ["msg_stranded"]);
  assert.equal((await fake.history(sessionID))[1].content[0].state.error.type, "aborted");

  await session.inbox.cancel({ sessionID, inboxID: "msg_stranded" });
  await fake.events.next("session.inbox.cancelled");
  await fake.turn(sessionID, [{ say: "next" }]);
  assert.deepEqual(fake.events.texts, ["next"]);
});

test("a background shell's end wakes its session, also when the host removes it", async (t) => {
  const fake = await startFake(t);
  const { client, location, events } = fake;
  const [sessionID, shells] = [await fake.session(), [held(t, fake, "first"), held(t, fake, "second")]];
  await fake.turn(sessionID, shells.map(({ run }) => ({ shell: { run, background: true } })));
  const [first, second] = events.all("session.tool.success").map(({ metadata }) => ({ id: metadata.shellID, location }));
  const report = async () => {
    await fake.end(sessionID);
    return (await events.next("session.inbox.enqueued", ({ item }) => item.type === "synthetic")).item.payload.metadata;
  };
  assert.equal((await client.shell.get(first)).data.status, "running");
  await shells[0].release();
  assert.equal((await report()).state, "completed");
  assert.equal((await client.shell.get(first)).data.exit, 0);

  await shells[1].started();
  await client.shell.remove(second);
  assert.deepEqual(await report(), { source: "shell", shellID: second.id, jobID: second.id, state: "error" });
  assert.equal(await shells[1].ended(), "killed");
  await client.shell.remove(first);
  for (const shell of [first, second]) await assert.rejects(client.shell.get(shell), { _tag: "ShellNotFoundError" });
  assert.equal((await fake.history(sessionID)).filter(({ type }) => type === "synthetic").length, 2);
});

test("a shell asks where the rules say so, and each answer has its effect", async (t) => {
  const fake = await startFake(t);
  const { permission, session } = fake.client;
  const sessionID = await fake.session(rule("shell", "ask"), rule("shell", "deny", "mkdir *"));
  const made = (name) => existsSync(join(fake.home.project, name));
  const asked = async (name) => {
    await fake.prompt(sessionID, [{ shell: `touch ${name}` }, { say: name }]);
    return { sessionID, requestID: (await fake.events.next("permission.asked")).id };
  };

  const stopped = await asked("stopped");
  assert.deepEqual((await permission.list({ sessionID })).map(({ resources }) => resources), [["touch stopped"]]);
  await permission.reply({ ...stopped, decision: "reject" });
  await fake.end(sessionID, "interrupted");
  await assert.rejects(permission.reply({ ...stopped, decision: "once" }), { _tag: "PermissionNotFoundError" });

  // T3 declines in this way.
  const declined = await asked("declined");
  const note = await session.synthetic({ sessionID, text: "Do without it.", delivery: "steer", resume: false });
  await permission.reply({ ...declined, decision: "reject", message: "No" });
  await fake.end(sessionID);
  await fake.events.next("session.inbox.delivered", ({ inboxID }) => inboxID === note.id);

  for (const decision of ["once", "always"]) await permission.reply({ ...(await asked(decision)), decision }).then(() => fake.end(sessionID));
  await fake.turn(sessionID, [{ shell: "touch unasked" }, { shell: "mkdir denied" }]);
  assert.deepEqual(["stopped", "declined", "once", "always", "unasked", "denied"].filter(made), ["once", "always", "unasked"]);
  assert.deepEqual(fake.events.texts, ["declined", "once", "always"]);
  const errors = fake.events.all("session.tool.failed").map(({ error }) => error.message);
  assert.deepEqual(errors, ["The user declined this tool call", "No", "Permission denied: shell"]);
});

test("ask asks whatever the rules allow, runs nothing, and can leave its request open", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.prompt(sessionID, [{ ask: "touch made" }, { ask: { command: "left open", abandon: true } }, { fail: "server" }]);
  await fake.client.permission.reply({ sessionID, requestID: (await fake.events.next("permission.asked")).id, decision: "once" });
  await fake.end(sessionID, "failed");
  assert.ok(!existsSync(join(fake.home.project, "made")));
  assert.deepEqual((await fake.client.permission.list({ sessionID })).map(({ resources }) => resources), [["left open"]]);
});

test("a call that fails is the tool's error, and the script goes on", async (t) => {
  const fake = await startFake(t);
  const mcp = await startMcpServer();
  t.after(mcp.close);
  for (const [server, codemode] of [["coded", true], ["direct", false]]) {
    await fake.client.mcp.add({ server, location: fake.location, config: new Mcp.RemoteConfig({ type: "remote", url: `${mcp.url}/absent`, codemode }) });
  }
  await fake.turn(await fake.session(), [{ call: { server: "coded", tool: "echo" } }, { call: { server: "direct", tool: "echo" } }, { say: "on" }]);
  assert.equal((await fake.events.next("session.tool.success")).metadata.toolCalls[0].status, "error");
  assert.equal((await fake.events.next("session.tool.failed")).error.type, "tool.execution");
  assert.deepEqual(fake.events.texts, ["on"]);
});
