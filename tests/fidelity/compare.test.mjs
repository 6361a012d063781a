import assert from "node:assert/strict";
import { test } from "node:test";
import { cases } from "./codex/cases.mjs";
import * as real from "./codex/real.mjs";
import * as rules from "./codex/rules.mjs";
import { compare, judge } from "./compare.mjs";
import { play } from "./stage.mjs";

// Each test damages a second run of the real Codex, so the comparer works under the rules that the suite uses.
const program = { name: "codex", real };
const first = await play(program, "real", cases["failing shell"]);
const second = await play(program, "real", cases["failing shell"]);

function differencesAfter(damage) {
  const trace = structuredClone(second.trace);
  const at = (kind) => trace.findIndex((entry) => entry.kind === kind);
  damage({ trace, at, body: (kind) => trace[at(kind)].body });
  return compare(first.trace, trace, rules);
}

test("two runs of the real program do not differ", () => {
  assert.deepEqual([first.failure, second.failure], [null, null]);
  assert.notDeepEqual(first.trace, second.trace);
  assert.deepEqual(compare(first.trace, second.trace, rules), []);
});

test("a dropped field is caught", () => {
  const found = differencesAfter(({ body }) => delete body("turn/completed").params.turn.error);
  assert.deepEqual(found, ["turn/completed .params.turn.error: missing from the fake (real null)"]);
});

test("a swapped frame is caught", () => {
  const found = differencesAfter(({ trace, at }) =>
    trace.splice(at("thread/status/changed:idle"), 0, ...trace.splice(at("turn/completed"), 1)),
  );
  assert.deepEqual(found, [
    "thread/status/changed:idle: frame missing from the fake (after thread/readState/changed)",
    "thread/status/changed:idle: frame only in the fake (after turn/completed)",
  ]);
});

test("a doubled frame is caught", () => {
  const found = differencesAfter(({ trace, at }) => trace.push(trace[at("turn/completed")]));
  assert.deepEqual(found, ["turn/completed: frame only in the fake (after turn/completed)"]);
});

test("an extra field and a changed type are caught", () => {
  const found = differencesAfter(({ body }) =>
    Object.assign(body("turn/completed").params.turn, { error: false, mood: "good" }),
  );
  assert.deepEqual(found, [
    "turn/completed .params.turn.error: type differs (real null, fake false)",
    'turn/completed .params.turn.mood: only in the fake ("good")',
  ]);
});

test("a changed status, a shell's exit code and the program's exit code are caught", () => {
  const found = differencesAfter(({ body }) => {
    body("item/completed:commandExecution").params.item.exitCode = 0;
    body("turn/completed").params.turn.status = "failed";
    body("exit").code = 1;
  });
  assert.deepEqual(found, [
    "item/completed:commandExecution .params.item.exitCode: value differs (real 3, fake 0)",
    'turn/completed .params.turn.status: value differs (real "completed", fake "failed")',
    "exit .code: value differs (real 0, fake 1)",
  ]);
});

test("an id that names the wrong thing is caught", () => {
  const found = differencesAfter(
    ({ body }) => (body("turn/completed").params.turn.id = body("turn/completed").params.threadId),
  );
  assert.match(found.join("\n"), /^turn\/completed \.params\.turn\.id: id should repeat the earlier [^\n]+$/);
});

test("text may be cut into other deltas, but none of it may be lost", () => {
  const delta = "item/agentMessage/delta";
  const recut = differencesAfter(({ trace, at, body }) => {
    const [removed] = trace.splice(at(delta), 1);
    body(delta).params.delta = removed.body.params.delta + body(delta).params.delta;
  });
  assert.deepEqual(recut, []);
  const lost = differencesAfter(({ trace, at }) => trace.splice(at(delta), 1));
  assert.deepEqual(lost, [`${delta} .params.delta: value differs (real "After the shell.", fake "the shell.")`]);
});

test("a race excuses only the neighbours that it names", () => {
  const trace = (...kinds) => kinds.map((kind) => ({ lane: "frames", kind, body: {} }));
  const racing = { races: [{ frame: "a", with: "b" }] };
  assert.deepEqual(compare(trace("a", "b", "c"), trace("b", "a", "c"), racing), []);
  assert.equal(compare(trace("a", "b", "c"), trace("b", "c", "a"), racing).length, 2);
});

test("a catalogue may hold other items, but only of the real shape", () => {
  const trace = (...models) => [{ lane: "frames", kind: "list", body: { models } }];
  const against = (...models) =>
    compare(trace({ name: "a", note: "x" }, { name: "b" }), trace(...models), { catalogues: ["list .models"] });
  assert.deepEqual(against({ name: "z" }), []);
  assert.deepEqual(against({ title: "z" }), [
    "list .models[].name (string): missing from the fake",
    "list .models[].title (string): only in the fake",
  ]);
  assert.deepEqual(against(), ["list .models: empty in the fake"]);
});

test("an accepted entry covers only what it matches, and one that matches nothing is reported", () => {
  const [used, stale] = [{ difference: /^a / }, { difference: /^c / }];
  assert.deepEqual(judge(["a .x: missing", "b .x: missing"], [used, stale]), {
    unaccepted: ["b .x: missing"],
    unused: [stale],
  });
});
