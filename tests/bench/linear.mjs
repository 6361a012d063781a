// Our own CPU and memory for a row, with ten times the `expect` steps, the turns and the queue.
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { executable, family, median, peakMemory, threadSeconds, unlessGone } from "./proc.mjs";

const ROUNDS = 3;

/** @param {number} count @param {(index: number) => object} step */
const times = (count, step) => Array.from({ length: count }, (_, index) => step(index));

/** @type {Record<string, {few: number, steps: (count: number) => object[]}>} */
const ROWS = {
  "`expect` steps": {
    few: 500,
    steps: (count) => times(count, () => ({ expect: { run: "T", status: "running", clock: "reset", children: 0 } })),
  },
  "turns in `repeat`": {
    few: 50,
    steps: (count) => [
      { repeat: { times: count, steps: [{ finish: "T" }, { send: { to: "T" } }] } },
      { expect: { thread: "T", value: "size(runs)", is: count + 1 } },
    ],
  },
  "queued messages, each checked": {
    few: 200,
    steps: (count) => [
      ...times(count, (index) => ({ send: { to: "T", as: `m${index}` } })),
      { drain: "T" },
      ...times(count, (index) => ({ expect: { run: `m${index}`, status: "completed", received: 1 } })),
    ],
  },
};

/** The reference is this binary too, but it is the target. @param {number} pid */
const isOurs = (pid) =>
  executable(pid) === realpathSync(binary()) &&
  !unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8"), "").includes("__reference");

/** The runner, the keeper and the fake together, sampled while they live. @param {object[]} steps */
async function cost(steps) {
  const home = freshHome();
  const file = join(home.root, "row.yaml");
  writeFileSync(file, JSON.stringify({ id: "row", steps: [{ start: "T" }, ...steps] }));
  /** @type {Map<string | number, number>[]} */
  const [seconds, kib] = [new Map(), new Map()];
  const keep = (/** @type {typeof kib} */ most, /** @type {[string | number, number]} */ [key, value]) =>
    most.set(key, Math.max(value, most.get(key) ?? 0));
  const sampler = setInterval(() => {
    for (const pid of family(process.pid).filter(isOurs)) {
      keep(kib, [pid, peakMemory(pid)]);
      for (const thread of threadSeconds(pid)) keep(seconds, thread);
    }
  }, 5);
  try {
    const [row] = (await results(home, ["run", file])).rows;
    if (row.verdict !== "pass") throw new Error(row.reason);
    const total = (/** @type {typeof kib} */ each) => [...each.values()].reduce((sum, value) => sum + value);
    return { CPU: total(seconds), memory: total(kib) / 1024 };
  } finally {
    clearInterval(sampler);
    home.remove();
  }
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function linear() {
  const ratios = [];
  for (const [name, { few, steps }] of Object.entries(ROWS)) {
    const [small, large] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      small.push(await cost(steps(few)));
      large.push(await cost(steps(10 * few)));
    }
    for (const [what, unit] of Object.entries({ CPU: "s", memory: "MiB" })) {
      const [low, high] = [small, large].map((runs) => median(runs.map((run) => run[what])));
      const from = `${high.toPrecision(3)} ${unit} / ${low.toPrecision(3)} ${unit}, medians of ${ROUNDS}`;
      ratios.push({ what: `${what} for ${10 * few} ${name} / ${few}`, ratio: high / low, atMost: 15, from });
    }
  }
  return ratios;
}
