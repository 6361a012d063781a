// The steps that make the server misbehave.
import assert from "node:assert/strict";
import { test } from "node:test";
import { waitFor } from "../../support/wait.mjs";
import { startFake } from "./server.mjs";

/** Starts a request that must not be answered. Resolves to a function that says whether it has been. */
async function unanswered(fake, path, request) {
  const count = () => fake.hub.journal.filter(({ kind, frame }) => kind === "frame_in" && JSON.parse(frame).path.endsWith(path)).length;
  const before = count();
  let answered = false;
  request().then(() => (answered = true), () => {});
  await waitFor(`the request for ${path}`, () => count() > before);
  return () => answered;
}

test("each failure, and a script that does not parse, fails the execution and leaves the session usable", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  for (const [fail, type, status] of [["auth", "provider.auth", 401], ["usage-limit", "provider.quota", 429], ["server", "provider.internal", 500]]) {
    const { error } = await fake.turn(sessionID, [{ say: "so far" }, { fail }], "failed");
    assert.deepEqual([error.type, error.status], [type, status]);
  }
  assert.match((await fake.turn(sessionID, [{ shel: "ls" }], "failed")).error.message, /line 1.*did you mean `shell`/);
  assert.equal((await fake.history(sessionID)).at(-1).outcome, "failed");
  await fake.turn(sessionID, [{ say: "well" }]);
  assert.equal(fake.events.texts.at(-1), "well");
});

test("what was said just before an exit arrives, and is stored", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  for (const [exit, end] of [[7, [7, null]], ["SIGKILL", [null, "SIGKILL"]]]) {
    await fake.prompt(sessionID, [{ say: `before ${exit}` }, { exit }]);
    assert.deepEqual(await fake.exited, end);
    await waitFor("the stream to end", () => fake.events.ended);
    assert.deepEqual(fake.events.texts, [`before ${exit}`]);
    await fake.start();
    assert.equal((await fake.history(sessionID)).at(-1).content[0].text, `before ${exit}`);
  }
});

test("a forgotten session stays forgotten, whatever happens in it afterwards", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.turn(sessionID, ["forget", { say: "after" }]);
  await fake.turn(sessionID, [{ say: "and again" }]);
  await fake.stop();
  await fake.start();
  await assert.rejects(fake.client.session.get({ sessionID }), { _tag: "SessionNotFoundError" });
});

test("raw and patch break one event each, and fill and split break none", async (t) => {
  const fake = await startFake(t);
  const patch = { when: { type: "session.text.ended" }, set: { data: { text: null } } };
  await fake.turn(await fake.session(), [{ raw: "{oops" }, { patch }, { say: "lost" }, { fill: 100_000 }, { split: 3 }, { say: "é in pieces" }]);
  const [raw, patched, ...others] = fake.events.refused.splice(0);
  assert.equal(raw.line, "data: {oops");
  assert.match(patched.line, /session\.text\.ended/);
  assert.deepEqual(others, []);
  assert.deepEqual(fake.events.texts, ["x".repeat(100_000), "é in pieces"]);
});

for (const [stream, ended] of [["drop", true], ["stall", false]]) {
  test(`after stream: ${stream} the turn goes on, for a new subscriber and in the history`, async (t) => {
    const fake = await startFake(t);
    const [sessionID, broken] = [await fake.session(), fake.events];
    await fake.prompt(sessionID, [{ say: "seen" }, { stream }, { say: "missed" }, { gate: "back" }, { say: "seen again" }]);
    await fake.hub.reached("back");
    fake.events = await fake.subscribe();
    await fake.hub.release("back");
    await fake.end(sessionID);
    await waitFor("the broken stream to settle", () => broken.texts.length > 0 && broken.ended === ended);
    assert.deepEqual([broken.texts, fake.events.texts], [["seen"], ["seen again"]]);
    assert.deepEqual((await fake.history(sessionID))[1].content.map(({ text }) => text), ["seen", "missed", "seen again"]);
  });
}

test("reply refuses or holds one request of its own session", async (t) => {
  const fake = await startFake(t);
  const [sessionID, other] = [await fake.session(), await fake.session()];
  await fake.turn(sessionID, [{ reply: { to: "prompt", error: "Not now" } }, { reply: { to: "session.get", gate: "slow" } }]);
  await fake.turn(other, []);
  await assert.rejects(fake.prompt(sessionID, []), { _tag: "InvalidRequestError", message: "Not now" });
  const isAnswered = await unanswered(fake, sessionID, () => fake.client.session.get({ sessionID }));
  await fake.turn(sessionID, []);
  assert.ok(!isAnswered());
  await fake.hub.release("slow");
  await waitFor("the held reply", isAnswered);
});

test("a policy can ignore steers, interrupts and SIGTERM", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.prompt(sessionID, [{ policy: { steer: "ignore", interrupt: "ignore", sigterm: "ignore" } }, { gate: "held" }, { say: "undisturbed" }]);
  await fake.hub.reached("held");
  fake.child.kill("SIGTERM");
  const steer = await unanswered(fake, "/prompt", () => fake.prompt(sessionID, [{ say: "steered" }], { delivery: "steer" }));
  const interrupt = await unanswered(fake, "/interrupt", () => fake.client.session.interrupt({ sessionID }));
  await fake.hub.release("held");
  await fake.end(sessionID);
  assert.deepEqual([fake.events.texts, steer(), interrupt()], [["undisturbed"], false, false]);
});

test("a late steer gets an execution of its own", async (t) => {
  const fake = await startFake(t);
  const sessionID = await fake.session();
  await fake.prompt(sessionID, [{ policy: { steer: "late" } }, { gate: "held" }]);
  await fake.hub.reached("held");
  await fake.turn(sessionID, [{ say: "late" }]);
  await fake.end(sessionID);
  const order = fake.events.seen.map(({ type }) => type.match(/^session\.(?:execution|inbox)\.(\w+)/)?.[1]).filter(Boolean);
  assert.deepEqual(order, ["enqueued", "started", "delivered", "enqueued", "succeeded", "started", "delivered", "succeeded"]);
});

test("a hung server answers nothing until SIGTERM ends it", async (t) => {
  const fake = await startFake(t);
  await fake.prompt(await fake.session(), ["hang", { say: "never" }]);
  await fake.hub.entry("hung");
  await assert.rejects(fake.fetch("/api/info", { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  assert.deepEqual(await fake.stop(), [130, null]);
  assert.deepEqual(fake.events.texts, []);
});
