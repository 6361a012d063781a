// The suites on a real T3: our share of the CPU, and the whole run against the server's own start.
import { median } from "./proc.mjs";
import { augustFor, cpuShare, runAside } from "./share.mjs";

const ROUNDS = 3;

/** @param {string} target */
async function runMatrix(target) {
  const started = performance.now();
  const run = await runAside(["run", "matrix", "--t3", target]);
  const stopped = run.rows.filter((row) => row.verdict === "error" || row.observed.stopped_at);
  if (stopped.length) throw new Error(`${stopped[0].id} was not driven to its end: ${stopped[0].reason}`);
  return { whole: (performance.now() - started) / 1000, start: run.startup_seconds };
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function matrix() {
  const target = augustFor("matrix");
  if (!target) return [];
  // Sampling takes CPU, so the runs that are timed are others.
  const share = await cpuShare("run matrix", () => runMatrix(target));
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await runMatrix(target));
  const [whole, start] = [median(runs.map((run) => run.whole)), median(runs.map((run) => run.start))];
  return [
    share,
    {
      what: "`run matrix` / the server's start",
      ratio: whole / start,
      from: `${whole.toFixed(1)} s / ${start.toFixed(1)} s, medians of ${ROUNDS}`,
    },
  ];
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function threads() {
  const target = augustFor("threads");
  if (!target) return [];
  const run = async () => {
    const { rows } = await runAside(["run", "threads", "--t3", target]);
    if (rows.filter((row) => row.verdict === "pass").length < 25) throw new Error("too few rows of threads passed");
  };
  return [await cpuShare("run threads", run)];
}
