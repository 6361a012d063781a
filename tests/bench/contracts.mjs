// What it costs to read a real T3's contracts, the first time and from the cache.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const ROUNDS = 3;

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function contracts() {
  const target = augustFor("contracts");
  if (!target) return [];
  const home = freshHome();
  const read = () => {
    const started = performance.now();
    execFileSync(binary(), ["contracts", "thread.archive", "--t3", target], { env: { ...home.env, PATH: process.env.PATH } });
    return (performance.now() - started) / 1000;
  };
  /** @type {Record<"first" | "cached" | "start" | "row", number[]>} */
  const times = { first: [], cached: [], start: [], row: [] };
  try {
    // This fills Node's compile cache.
    await results(home, ["run", "R0", "--t3", target]);
    for (let round = 0; round < ROUNDS; round++) {
      rmSync(join(home.home, ".cache/understudy/builds"), { recursive: true });
      times.first.push(read());
      times.cached.push(read());
      const run = await results(home, ["run", "R0", "--t3", target]);
      times.start.push(run.startup_seconds);
      times.row.push(run.seconds);
    }
  } finally {
    home.remove();
  }
  /** @param {string} what @param {number[]} part @param {number[]} whole @param {number} atMost */
  const ratio = (what, part, whole, atMost) => ({ what, ratio: median(part) / median(whole), atMost, from: `${median(part).toFixed(3)} s / ${median(whole).toFixed(2)} s` });
  return [
    ratio("Reading the contracts / the server's start", times.first, times.start, 1),
    ratio("The same from the cache / a run of one row", times.cached, times.row, 0.02),
  ];
}
