// The server and its routes.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Mcp } from "@opencode/schema/mcp";
import { Effect, Stream } from "effect";
import { startMcpServer } from "../../support/mcp-server.mjs";
import { connect, PASSWORD, rule, startFake } from "./server.mjs";

const types = (messages) => messages.map(({ type }) => type);

test("the probe finds the version, one model and its provider, and no skill, command or goal", async (t) => {
  const fake = await startFake(t);
  const { client, location } = fake;
  const info = await client.server.info();
  assert.deepEqual([info.version, info.pid, info.urls], ["2.2.5", fake.child.pid, [fake.url]]);
  const list = async (what) => (await client[what].list({ location })).data;
  assert.deepEqual((await list("model")).map(({ providerID, id }) => `${providerID}/${id}`), ["understudy/scripted"]);
  assert.deepEqual((await list("provider")).map(({ id }) => id), ["understudy"]);
  assert.deepEqual((await list("agent")).map(({ id }) => id), ["build", "plan"]);
  assert.deepEqual([await list("skill"), await list("command")], [[], []]);
  assert.deepEqual(await client.debug.location.list(), [location]);
  const sessionID = await fake.session();
  assert.deepEqual(await client.rpc.call({ rpcID: "opencode.goal", method: "get", location, input: { sessionID } }), { output: null });
  await assert.rejects(client.session.command({ sessionID, name: "goal", text: "" }), { _tag: "CommandNotFoundError" });
  assert.deepEqual(await client.session.form.list({ sessionID }), []);
  await assert.rejects(client.session.form.cancel({ sessionID, formID: "frm_1" }), { _tag: "FormNotFoundError" });
  await assert.rejects(client.session.form.reply({ sessionID, formID: "frm_1", answer: {} }), { _tag: "FormNotFoundError" });
});

test("a wrong password is refused, and so is none", async (t) => {
  const fake = await startFake(t);
  const stranger = await connect(fake.url, `${PASSWORD}x`);
  await assert.rejects(stranger.session.create({}), { _tag: "UnauthorizedError" });
  for (const path of ["/api/event", "/api/unknown"]) assert.equal((await fetch(fake.url + path)).status, 401);
});

test("with no password set, the server makes one and prints it", async (t) => {
  const fake = await startFake(t, null);
  assert.equal((await fake.client.server.info()).pid, fake.child.pid);
  await assert.rejects((await connect(fake.url, "")).server.info(), { _tag: "UnauthorizedError" });
});

test("an unknown route or method is a 404, and is journalled", async (t) => {
  const fake = await startFake(t);
  assert.equal((await fake.fetch("/api/pty?a=1")).status, 404);
  assert.equal((await fake.fetch("/api/info", { method: "PUT" })).status, 404);
  await fake.turn(await fake.session(), []);
  await fake.hub.entry("turn_ended");
  const unknown = fake.hub.journal.filter(({ kind }) => kind === "unknown_request");
  assert.deepEqual(unknown.map(({ request }) => request), ["GET /api/pty", "PUT /api/info"]);
});

test("a bad request is refused with its cause, and the server lives on", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  const bodies = [
    ["{", /not JSON/],
    ["[".repeat(1000), /recursion limit/],
    ["{}", /missing field `text`/],
    ["7", /invalid type/],
    ['{"text": "", "delivery": "soon"}', /unknown variant `soon`/],
    ['{"text": "", "id": "1"}', /starting with "msg_"/],
    [" ".repeat(64 * 2 ** 20 + 1), /64 MiB/],
  ];
  for (const [body, cause] of bodies) {
    const response = await fake.fetch(`/api/session/${sessionID}/prompt`, { method: "POST", body });
    assert.equal(response.status, 400);
    assert.match((await response.json()).message, cause);
  }
  await assert.rejects(fake.client.message.list({ sessionID, cursor: "?" }), { _tag: "InvalidCursorError" });
  await assert.rejects(fake.client.session.get({ sessionID: "ses_/../x" }), { _tag: "SessionNotFoundError" });
  await fake.turn(sessionID, [{ say: "alive" }]);
  assert.deepEqual(fake.events.texts, ["alive"]);
});

test("every subscriber gets every event, the client's own subscription too", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.events.next("session.created");
  const before = fake.events.seen.length;
  const own = fake.client.event.subscribe().pipe(
    Stream.tap(({ type }) => (type === "server.connected" ? Effect.promise(() => fake.prompt(sessionID, [{ say: "to all" }])) : Effect.void)),
    Stream.takeUntil(({ type }) => type === "session.execution.succeeded"),
  );
  const [, ...events] = await Effect.runPromise(Stream.runCollect(own));
  await fake.end(sessionID);
  assert.deepEqual(events, fake.events.seen.slice(before));
  assert.equal(fake.events.comments[0], ": heartbeat");
});

test("a session's title, rules, agent, model, instructions and folder can change, and it can be deleted", async (t) => {
  const fake = await startFake(t);
  const { session } = fake.client;
  const sessionID = await fake.session();
  const [model, permissions] = [{ providerID: "understudy", id: "scripted", variant: "high" }, [rule("edit", "deny")]];
  await session.update({ sessionID, title: "Renamed", metadata: { a: 1 }, permissions });
  await session.switchAgent({ sessionID, agent: "plan" });
  await session.switchModel({ sessionID, model });
  await session.instructions.entry.put({ sessionID, key: "t3-code", value: "Be brief." });
  await assert.rejects(session.move({ sessionID, directory: join(fake.home.root, "absent") }), { _tag: "InvalidRequestError" });
  await session.move({ sessionID, directory: fake.home.bin });
  await fake.end(sessionID);
  await fake.turn(sessionID, [{ shell: "pwd" }]);

  const info = await session.get({ sessionID });
  assert.deepEqual([info.title, info.metadata, info.permissions, info.agent, info.model], ["Renamed", { a: 1 }, permissions, "plan", model]);
  assert.equal(info.location.directory, fake.home.bin);
  assert.equal((await fake.events.next("session.tool.success")).content[0].text, `${fake.home.bin}\n`);
  assert.equal((await fake.events.next("session.step.started")).agent, "plan");
  assert.ok("api/t3-code" in (await fake.events.next("session.instructions.updated")).delta);
  assert.deepEqual(types(await fake.history(sessionID)).slice(0, 3), ["agent-switched", "model-switched", "location-switched"]);

  await fake.prompt(sessionID, [{ gate: "held" }]);
  await fake.hub.reached("held");
  await session.remove({ sessionID });
  await fake.events.next("session.deleted");
  await fake.hub.entry("gate_left");
  assert.deepEqual(await session.active(), {});
  await assert.rejects(session.get({ sessionID }), { _tag: "SessionNotFoundError" });
});

test("the history can be read in pages, compacted, forked and cut", async (t) => {
  const fake = await startFake(t);
  const { session, message } = fake.client;
  const sessionID = await fake.session();
  for (const id of ["msg_1", "msg_2"]) await fake.prompt(sessionID, [{ think: "hm" }, { say: id }], { id }).then(() => fake.end(sessionID));
  await session.compact({ sessionID, id: "msg_3" });
  await fake.events.next("session.compaction.ended");
  const all = await fake.history(sessionID);
  assert.deepEqual(types(all), ["user", "assistant", "idle", "user", "assistant", "idle", "compaction", "idle"]);

  const first = await message.list({ sessionID, limit: 5 });
  const second = await message.list({ sessionID, limit: 5, cursor: first.cursor.next });
  assert.deepEqual([...first.data, ...second.data], all.toReversed());
  assert.deepEqual((await message.list({ sessionID, cursor: second.cursor.next })).data, []);
  assert.deepEqual((await message.list({ sessionID, limit: 2, cursor: second.cursor.previous })).data, first.data.slice(-2));
  assert.deepEqual((await message.list({ sessionID, type: "user" })).data.map(({ id }) => id), ["msg_2", "msg_1"]);

  const fork = await session.fork({ sessionID, before: "msg_2" });
  assert.deepEqual(await fake.history(fork.id), all.slice(0, 3));
  assert.deepEqual(await fake.history((await session.fork({ sessionID })).id), all);
  await assert.rejects(session.revert.stage({ sessionID, messageID: "msg_9" }), { _tag: "MessageNotFoundError" });
  await session.revert.stage({ sessionID, messageID: "msg_1", files: false });
  await session.revert.clear({ sessionID });
  await session.revert.stage({ sessionID, messageID: "msg_2", files: false });
  await session.revert.commit({ sessionID });
  await fake.events.next("session.revert.committed");
  assert.deepEqual(await fake.history(sessionID), all.slice(0, 3));
});

test("two sessions in one folder each call with their own credential, and with no other", async (t) => {
  const fake = await startFake(t);
  const mcp = await startMcpServer();
  t.after(mcp.close);
  const { client, location } = fake;
  const add = (name, token, more) => {
    const config = new Mcp.RemoteConfig({ type: "remote", url: mcp.url, headers: { Authorization: `Bearer ${token}` }, oauth: false, ...more });
    return client.mcp.add({ server: `t3-code-${name}`, location, config });
  };
  const open = (name) => fake.session(rule("*", "allow"), rule("t3-code-*", "deny"), rule(`t3-code-${name}_*`, "allow"));
  const call = (text, more) => ({ call: { tool: "echo", args: { text }, ...more } });
  const [a, b] = [await open("a"), await open("b")];
  await add("a", "token-of-a");
  await add("b", "token-of-b", { codemode: false });
  await fake.turn(b, [call("from b")]);
  await fake.prompt(a, [call("from a"), { gate: "renewed" }, call("from a again")]);
  await fake.hub.reached("renewed");
  await add("a", "new-token-of-a");
  await fake.hub.release("renewed");
  await fake.end(a);
  assert.deepEqual(fake.events.all("session.tool.input.started").map(({ name }) => name), ["t3-code-b_echo", "execute", "execute"]);
  assert.equal((await fake.events.next("session.tool.success")).content[0].text, "echo: from b");

  assert.match((await fake.turn(a, [call("forged", { server: "t3-code-b" })], "failed")).error.message, /t3-code-b/);
  await client.mcp.remove({ server: "t3-code-a", location });
  await assert.rejects(client.mcp.remove({ server: "t3-code-a", location }), { _tag: "McpServerNotFoundError" });
  assert.match((await fake.turn(a, [call("orphan")], "failed")).error.message, /gave this session none/);
  const expected = [["from b", "token-of-b"], ["from a", "token-of-a"], ["from a again", "new-token-of-a"]];
  assert.deepEqual(mcp.calls.map(({ args, token }) => [args.text, token]), expected);
});

test("a session outlives a killed server, and no credential reaches the disk or the journal", async (t) => {
  const fake = await startFake(t);
  const token = "a-token-for-tests";
  const mcp = await startMcpServer();
  t.after(mcp.close);
  const config = new Mcp.RemoteConfig({ type: "remote", url: mcp.url, headers: { Authorization: `Bearer ${token}` } });
  await fake.client.mcp.add({ server: "t3-code-a", location: fake.location, config });
  const sessionID = await fake.session(rule("edit", "deny"));
  await fake.turn(sessionID, [{ say: "kept" }]);
  const kept = await fake.history(sessionID);
  await fake.turn(sessionID, [{ shell: "echo $OPENCODE_PASSWORD" }, { call: { tool: "echo", args: { text: token } } }]);
  await fake.prompt(sessionID, [{ gate: "never" }]);
  await fake.hub.reached("never");
  await fake.stop("SIGKILL");

  const files = readdirSync(fake.home.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8")).join("");
  for (const text of [written, JSON.stringify(fake.hub.journal)]) {
    assert.ok(text.includes("echo: [redacted]"));
    for (const secret of [token, PASSWORD]) assert.ok(!text.includes(secret) && fake.hub.secrets.includes(secret));
  }

  await fake.start();
  assert.deepEqual(await fake.client.session.active(), {});
  assert.deepEqual((await fake.client.session.get({ sessionID })).permissions, [rule("edit", "deny")]);
  const history = await fake.history(sessionID);
  assert.deepEqual(history.slice(0, kept.length), kept);
  assert.equal(history.at(-1).type, "user", "the lost execution has no end");
  await fake.turn(sessionID, [{ say: "again" }]);
  assert.deepEqual(fake.events.texts, ["again"]);
});
