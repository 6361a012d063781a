// A contributor's loop on a real T3: what a second comparison, a save under --watch and a quick failure cost.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const ROUNDS = 3;
/** The README's row. */
const PASSES = `id: my-row
steps:
  - start: T
  - send: {to: T, as: second}
  - expect: {thread: T, value: "runs.map(r, r.status)", is: [running, queued]}
  - finish: T
  - expect: {run: second, status: running, received: 1}
`;
/** It ends with a wait for what never comes. */
const FAILS = `${PASSES}  - wake: T\n`;

/** @param {() => Promise<unknown>} work */
async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** The time from each save to the next result. @param {ReturnType<typeof freshHome>} home @param {string} target */
async function saves(home, target) {
  const options = { cwd: home.project, env: { ...home.env, PATH: process.env.PATH }, stdio: ["ignore", "ignore", "pipe"] };
  const watch = spawn(binary(), ["run", "passes.yaml", "--t3", target, "--watch"], options);
  const lines = createInterface(watch.stderr)[Symbol.asyncIterator]();
  const round = async () => {
    let said = "";
    for (let line; !said.includes("Watching for a save") && !(line = await lines.next()).done; ) said += line.value;
    if (!said.includes("my-row on claude: pass")) throw new Error(`the row did not pass under --watch: ${said}`);
  };
  try {
    await round();
    const times = [];
    for (let save = 0; save < ROUNDS; save++) {
      writeFileSync(join(home.project, "passes.yaml"), `title: Save ${save}\n${PASSES}`);
      times.push(await seconds(round));
    }
    return times;
  } finally {
    watch.kill();
    await once(watch, "exit");
  }
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function loop() {
  const target = augustFor("loop");
  if (!target) return [];
  const home = freshHome();
  writeFileSync(join(home.project, "passes.yaml"), PASSES);
  writeFileSync(join(home.project, "fails.yaml"), FAILS);
  /** @param {string[]} args @param {(result: any) => boolean} isRight */
  const timed = (args, isRight) =>
    seconds(async () => {
      if (!isRight(await results(home, args))) throw new Error(`${args.join(" ")} gave another result than it should`);
    });
  const plain = () => timed(["run", "passes.yaml", "--t3", target], ({ code }) => code === 0);
  const compare = ["compare", "passes.yaml", "--before", target, "--after", target];
  try {
    const cold = await plain();
    await timed(compare, ({ code }) => code === 0);
    const times = { plain: [], again: [], fails: [] };
    for (let round = 0; round < ROUNDS; round++) {
      times.plain.push(await plain());
      // As an edit of the branch would, and without touching the checkout.
      rmSync(join(home.home, ".cache/understudy/after"), { recursive: true });
      times.again.push(await timed(compare, ({ code, before, after }) => code === 0 && before.reused && !after.reused));
      times.fails.push(await timed(["run", "fails.yaml", "--t3", target, "--quick"], ({ rows }) => rows[0].observed.wake === "never"));
    }
    const base = median(times.plain);
    /** @param {string} what @param {number[]} all @param {number} [atMost] */
    const ratio = (what, all, atMost) => ({ what, ratio: median(all) / base, atMost, from: `${median(all).toFixed(2)} s / ${base.toFixed(2)} s` });
    return [
      ratio("Comparing one row again with the base unchanged / a plain run of it", times.again, 1.3),
      ratio("A rerun under `--watch` after a scenario is saved / a plain run", await saves(home, target), 0.25),
      ratio("A row that fails under `--quick` / one that passes", times.fails, 1.5),
      ratio("A plain run before Node's compile cache is filled / after", [cold]),
    ];
  } finally {
    home.remove();
  }
}
