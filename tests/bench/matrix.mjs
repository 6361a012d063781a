// `run matrix` on a real T3: our share of the CPU, and the whole run against the server's own start.
import { realpathSync } from "node:fs";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { executable, family, median, reapedSeconds, threadSeconds } from "./proc.mjs";

const ROUNDS = 3;

/** @param {string} target */
async function runMatrix(target) {
  const home = freshHome();
  try {
    const started = performance.now();
    const run = await results(home, ["run", "matrix", "--t3", target]);
    const stopped = run.rows.filter((row) => row.verdict === "error" || row.observed.stopped_at);
    if (stopped.length) throw new Error(`${stopped[0].id} was not driven to its end: ${stopped[0].reason}`);
    return { whole: (performance.now() - started) / 1000, start: run.startup_seconds };
  } finally {
    home.remove();
  }
}

/**
 * The server reaps the fakes, so their time is sampled while they live. A probe that lives for less than the
 * interval can be missed, and so can the last moments of any process.
 * @param {string} target
 */
async function cpuShare(target) {
  const [ours, before] = [realpathSync(binary()), reapedSeconds()];
  /** @type {Map<string, number>} */
  const seconds = new Map();
  const sampler = setInterval(() => {
    const threads = family(process.pid).flatMap((pid) => (executable(pid) === ours ? threadSeconds(pid) : []));
    for (const [thread, used] of threads) seconds.set(thread, Math.max(used, seconds.get(thread) ?? 0));
  }, 10);
  await runMatrix(target).finally(() => clearInterval(sampler));
  return { own: [...seconds.values()].reduce((sum, used) => sum + used), all: reapedSeconds() - before };
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function matrix() {
  const target = process.env.UNDERSTUDY_T3_AUGUST;
  if (!target) {
    console.log("skipped matrix: UNDERSTUDY_T3_AUGUST is not set");
    return [];
  }
  // Sampling takes CPU, so the runs that are timed are others.
  const { own, all } = await cpuShare(target);
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await runMatrix(target));
  const [whole, start] = [median(runs.map((run) => run.whole)), median(runs.map((run) => run.start))];
  return [
    {
      what: "CPU in `run matrix`, understudy and its fakes / all",
      ratio: own / all,
      atMost: 0.05,
      from: `${own.toFixed(2)} s / ${all.toFixed(1)} s`,
    },
    {
      what: "`run matrix` / the server's start",
      ratio: whole / start,
      from: `${whole.toFixed(1)} s / ${start.toFixed(1)} s, medians of ${ROUNDS}`,
    },
  ];
}
