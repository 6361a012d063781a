// `crash`, `upgrade` and `measure`, and how each could pass wrongly. The server keeps a database of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APP, checkout, runsTypeScript } from "./checkout.mjs";

const skip = !runsTypeScript && "UNDERSTUDY_NODE does not name Node 24";

/** It does `work` for each reply that has the words `do-work`, and shows the digit `shown` in the title of the thread T0. */
const app = ({ work = "", shown = "0", atStart = "" }) => ({
  [APP]: `import { DatabaseSync } from "node:sqlite";
const database = new DatabaseSync(process.env.HOME + "/app.sqlite");
database.exec("CREATE TABLE IF NOT EXISTS debits (thread); CREATE TABLE IF NOT EXISTS credits (thread)");
let thread = "";
const count = (table) => database.prepare("SELECT * FROM " + table + " WHERE thread = ?").all(thread).length;
const add = (table) => database.prepare("INSERT INTO " + table + " VALUES (?)").run(thread);
${atStart}
export function reply(text) {
  thread = /"threadId":"([^"]+)/.exec(text)?.[1] ?? thread;
  if (text.includes("do-work")) {
    ${work}
  }
  return text.includes('"title":"T0') ? text.replaceAll('"title":"T0', '"title":"T' + (${shown})) : text;
}
`,
});
const once = (work) => `if (count("debits") === 0) { ${work} }`;
const START = "- start: T0\n- finish: T0\n";
const CRASH = `${START}- crash: {during: {send: {to: T0, message: do-work}}}\n- expect: {thread: T0, value: thread.title, is: T0}\n`;
/** It is 1 only if the server died between its two writes, and did not write again. */
const TORN = { shown: "count('debits') - count('credits')", work: once("add('debits'); add('credits');") };

test("a fault between two commits fails the row, which names the commit and is replayed alone by it", { skip }, async (t) => {
  const { row } = checkout(t, app(TORN));
  const { verdict, reason, commits } = await row(CRASH);
  assert.equal(verdict, "fail", reason);
  const failed = commits.filter((point) => point.verdict === "fail");
  assert.deepEqual(failed.map((point) => point.tables), [["credits"]]);
  assert.ok(reason.includes(failed[0].name), reason);
  assert.ok(commits.some((point) => point.tables[0] === "debits" && point.verdict === "pass"));

  const alone = await row(CRASH, "--commit", failed[0].name);
  assert.deepEqual([alone.verdict, alone.commits.length], ["fail", 1]);
  assert.notEqual((await row(CRASH, "--commit", "ffffff.1")).code, 0);
});

test("the same writes in one transaction pass", { skip }, async (t) => {
  const whole = once("database.exec('BEGIN'); add('debits'); add('credits'); database.exec('COMMIT');");
  const { verdict, reason } = await checkout(t, app({ ...TORN, work: whole })).row(CRASH);
  assert.equal(verdict, "pass", reason);
});

test("a step that makes no commit is an error", { skip }, async (t) => {
  const { verdict, reason } = await checkout(t, app({})).row(CRASH);
  assert.equal(verdict, "error");
  assert.match(reason, /made no commit/);
});

test("an upgrade begins on the older build, and the newer one gets its home", { skip }, async (t) => {
  const older = { work: once("add('debits');"), shown: "count('debits')" };
  const newer = { shown: "5 + count('debits')" };
  const steps = `${START}- send: {to: T0, message: do-work}
- expect: {thread: T0, at: before, value: thread.title, is: T1}
- upgrade
- expect: {thread: T0, at: after, value: thread.title, is: T6}\n`;
  const { row, write } = checkout(t, app(older));
  write(app(newer));
  const kept = await row(steps, "--from", "git:main");
  assert.equal(kept.verdict, "pass", kept.reason);

  write(app({ ...newer, atStart: "database.exec('DELETE FROM debits');" }));
  assert.match((await row(steps, "--from", "git:main")).reason, /after.*T5/);
  const alone = await row(steps);
  assert.deepEqual([alone.code, /--from/.test(alone.reason)], [2, true]);
});

const measured = (check) => `- start: {name: T0, prompt: do-work}
- finish: T0
- measure: {as: m, steps: [repeat: {times: 4, steps: [rpc: {method: orchestration.getThreadProjection, with: {threadId: $T0}}]}]}
- expect: {result: m, ${check}}\n`;

test("counts are exact, with a worker's statements and without a periodic job's", { skip }, async (t) => {
  const inWorker = `const { parentPort, workerData } = require("node:worker_threads");
    const own = new (require("node:sqlite").DatabaseSync)(":memory:");
    parentPort.on("message", () => own.prepare("VALUES (1), (2)").all());`;
  const atStart = `import { Worker } from "node:worker_threads";
    import { execFileSync } from "node:child_process";
    const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true });
    worker.unref();
    setInterval(() => count("credits"), 5).unref();`;
  const { row } = checkout(t, app({ atStart, work: 'database.prepare("VALUES (1), (2), (3)").all(); worker.postMessage(1); execFileSync("true");' }));
  const { verdict, reason } = await row(measured('value: "[statements, rows, processes, bytes > 0]", is: [8, 20, 4, true]'));
  assert.equal(verdict, "pass", reason);
});

test("a count that grew markedly is a difference, and one that grew a little is not", { skip }, async (t) => {
  const reading = (times) => app({ work: `for (let n = 0; n < ${times}; n++) count("credits");` });
  const { write, run, aside } = checkout(t, reading(20));
  const file = aside("row.yaml", `id: row\nsteps:\n${measured('value: "statements > 0"')}`);
  for (const [times, isMarked] of [[21, false], [40, true]]) {
    write(reading(times));
    const { stdout } = await run(["compare", file, "--before", "git:main", "--after", "."]);
    assert.match(stdout, new RegExp(`statements +80 +${4 * times} `));
    assert.equal(/statements.* (grew|more)/.test(stdout), isMarked, stdout);
  }
});
