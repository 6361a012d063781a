// Who gets in to `understudy serve`, and as whom.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { test } from "node:test";

import { waitFor } from "../support/wait.mjs";
import { sandbox } from "./mcp-serve.mjs";

const THREAD_TOOLS = [
  "t3_thread_send",
  "delegate_task",
  "task_status",
  "task_cancel",
  "t3_thread_list",
  "t3_thread_read",
  "t3_thread_wait",
  "t3_thread_interrupt",
];

/** The status of one `tools/list`. The SDK cannot send a Host of our choice, and `fetch` cannot either. */
async function status(url, headers, padding = "") {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const sent = request(url, { method: "POST", headers: { ...usual, ...headers }, agent: false });
  sent.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }) + padding);
  const [response] = await once(sent, "response");
  response.resume();
  return response.statusCode;
}

const bearing = (token) => ({ authorization: `Bearer ${token}` });

test("a missing or wrong token, a foreign Host or Origin, and an oversized body are refused", async (t) => {
  const { url, token } = await sandbox(t).listen();
  assert.equal(await status(url, bearing(token)), 200);
  assert.equal(await status(url, {}), 401);
  for (const wrong of ["", token.slice(1), `${token}0`, "0".repeat(token.length)]) {
    assert.equal(await status(url, bearing(wrong)), 401);
  }
  assert.equal(await status(url, { ...bearing(token), host: "example.invalid" }), 403);
  assert.equal(await status(url, { ...bearing(token), origin: "http://example.invalid" }), 403);
  assert.equal(await status(url, { ...bearing(token), origin: new URL(url).origin }), 200);
  assert.equal(await status(url, { origin: new URL(url).origin }), 401);
  assert.equal(await status(url, bearing(token), " ".repeat(4 << 20)), 200);
  assert.equal(await status(url, bearing(token), " ".repeat(8 << 20)), 413);
});

test("the server listens on loopback alone", async (t) => {
  const { url } = await sandbox(t).listen();
  const port = Number(new URL(url).port).toString(16).toUpperCase().padStart(4, "0");
  const sockets = readFileSync("/proc/net/tcp", "utf8").split("\n");
  const listening = sockets.map((line) => line.trim().split(/\s+/)).filter((fields) => fields[3] === "0A");
  assert.deepEqual(
    listening.map((fields) => fields[1]).filter((address) => address.endsWith(port)),
    [`0100007F:${port}`],
  );
});

test("a session cannot be used with another token", async (t) => {
  const box = sandbox(t);
  const server = await box.listen();
  const controller = await box.connect(server);
  const { mcp: one } = await controller.call("start_thread", { name: "A" });
  const { mcp: other } = await controller.call("start_thread", { name: "B" });
  const within = ({ transport }, { token }) =>
    status(server.url, { ...bearing(token), "mcp-session-id": transport.sessionId });

  const thread = await box.connect(one);
  assert.deepEqual([await within(thread, one), await within(controller, server)], [200, 200]);
  assert.deepEqual([await within(thread, other), await within(controller, one)], [404, 404]);
});

test("a thread's token gives T3's tools as that thread and no other", async (t) => {
  const box = sandbox(t);
  const { call } = await box.stdio();
  const target = await call("start_thread", { name: "T" });
  const sender = await call("start_thread", { name: "C" });
  const thread = await box.connect(sender.mcp);
  const send = { threadId: target.threadId, message: "hello", mode: "queue" };

  assert.deepEqual(
    thread.tools.map(({ name }) => name),
    THREAD_TOOLS,
  );
  await assert.rejects(thread.call("play_steps", { thread: "C", steps: [{ shell: "true" }] }), /not found/);
  await assert.rejects(thread.call("get_thread_token", { thread: "T" }), /not found/);
  await assert.rejects(thread.call("t3_thread_send", { ...send, from: "T" }), /unknown field `from`/);
  assert.equal((await thread.refusal("t3_thread_send", { ...send, threadId: "T" })).code, "thread_not_found");
  assert.equal((await thread.call("t3_thread_list")).currentThreadId, sender.threadId);

  const sent = await thread.call("t3_thread_send", send);
  assert.deepEqual(Object.keys(sent), ["threadId", "messageId", "runId", "status", "delivery"]);
  const delegated = await thread.call("delegate_task", { task: "look into it" });
  assert.ok(!("name" in delegated) && !("mcp" in delegated));
  const child = await box.connect((await call("get_thread_token", { thread: delegated.childThreadId })).mcp);
  assert.equal((await child.call("t3_thread_list")).currentThreadId, delegated.childThreadId);

  await call("finish_turn", { thread: "T" });
  assert.equal((await call("observe_thread", { thread: "T" })).runs[1].sender, "C");
  await call("finish_turn", { thread: "C" });
  assert.match((await thread.refusal("t3_thread_send", send)).message, /^C is not in a held turn/);

  const { verdict, reason, observed } = await box.replay((await call("export_scenario")).yaml);
  assert.equal(verdict, "pass", reason);
  assert.equal(observed["message-1.sender"], "C");
});

test("one client finishes the child that another is waiting for", async (t) => {
  const box = sandbox(t);
  const server = await box.listen();
  const [one, other] = await Promise.all([box.connect(server), box.connect(server)]);
  await Promise.all([one.call("start_thread", { name: "A" }), other.call("start_thread", { name: "B" })]);

  const task = "```understudy\n- say: all clear\n```";
  const waiting = one.call("delegate_task", { from: "A", task, mode: "wait", as: "K" });
  await waitFor("the child", () => other.call("get_thread_token", { thread: "K" }).catch(() => null));
  await other.call("finish_turn", { thread: "K" });
  const { status, summary } = await waiting;
  assert.deepEqual([status, summary], ["completed", "all clear"]);
});
