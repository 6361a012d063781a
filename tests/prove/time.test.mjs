// `advance`, and how it could pass wrongly. The server shows what it has done in the title of the thread T0000.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APP, checkout } from "./checkout.mjs";

const showing = (shown, code) => ({
  [APP]: `${code}\nexport const reply = (text) => text.replaceAll('"title":"T0000', '"title":"T' + String(${shown}).padStart(4, "0"));\n`,
});
const shows = (digits) => `- expect: {thread: T0000, at: "${digits}", value: thread.title, is: T${digits}}\n`;
const START = "- start: T0000\n";

async function passes(t, files, steps) {
  const { verdict, reason } = await checkout(t, files).row(START + steps);
  assert.equal(verdict, "pass", reason);
}

test("an interval fires as often as it would have, and not once for the jump", (t) =>
  passes(t, showing("ticks", "let ticks = 0;\nsetInterval(() => ticks++, 600_000).unref();"), `- advance: 2d\n${shows("0288")}`));

test("a timer fires when it is due and no sooner, and one that is cleared never does", (t) => {
  const code = `let fired = 0;
    setTimeout(() => (fired += 1), 1_800_000).unref();
    clearTimeout(setTimeout(() => (fired += 10), 600_000));`;
  return passes(t, showing("fired", code), `- advance: 25m\n${shows("0000")}- advance: 6m\n${shows("0001")}`);
});

test("timers fire in order, each at its own time, and the work of one is done before the next", (t) => {
  const code = `import { readFile } from "node:fs/promises";
    import { setTimeout as sleep } from "node:timers/promises";
    let order = "";
    const began = Date.now();
    const note = () => (order += Math.floor((new Date() - began + 1000) / 600_000));
    setTimeout(note, 1_800_000).unref();
    sleep(600_000, 0, { ref: false }).then(() => readFile(import.meta.filename)).then(() => (note(), setTimeout(note, 600_000).unref()));`;
  return passes(t, showing("order", code), `- advance: 1h\n${shows("0123")}`);
});

test("a worker's clock and timers move too", (t) => {
  const code = `import { Worker } from "node:worker_threads";
    const ticks = new Int32Array(new SharedArrayBuffer(4));
    const source = "const ticks = require('node:worker_threads').workerData; setInterval(() => ticks[0]++, 600_000)";
    new Worker(source, { eval: true, workerData: ticks }).unref();`;
  return passes(t, showing("ticks[0]", code), `- advance: 1h\n${shows("0006")}`);
});

test("a restart keeps the moved clock, and the history follows it", (t) => {
  const days = showing(`Math.round((Date.now() - ${Date.now()}) / 86_400_000)`, "");
  const later = `- expect: {thread: T0000, value: "timestamp(began[2]) - timestamp(began[0]) >= duration('72h')"}\n`;
  return passes(t, days, `- advance: 3d\n- restart: {}\n${shows("0003")}${later}`);
});

test("a row that moves time does not move another's", async (t) => {
  const { run, aside } = checkout(t, showing(`Math.round((Date.now() - ${Date.now()}) / 86_400_000)`, ""));
  const rows = [aside("a.yaml", `id: a\nsteps:\n${START}- advance: 1d\n${shows("0001")}`), aside("b.yaml", `id: b\nsteps:\n${START}${shows("0000")}`)];
  const { code, stdout } = await run(["run", ...rows, "--t3", ".", "--repeat", "2"]);
  assert.equal(code, 0, stdout);
});
