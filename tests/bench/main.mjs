// Prints each ratio beside its goal. The exit code is 1 if one is missed.
import { cpus } from "node:os";
import { contracts } from "./contracts.mjs";
import { browser, controls } from "./controls.mjs";
import { doors } from "./doors.mjs";
import { explore } from "./explore.mjs";
import { linear } from "./linear.mjs";
import { loop } from "./loop.mjs";
import { matrix, threads } from "./matrix.mjs";
import { prove } from "./prove.mjs";
import { release } from "./release.mjs";
import { scale } from "./scale.mjs";
import { startup } from "./startup.mjs";

/** @typedef {{what: string, ratio: number, atLeast?: number, atMost?: number, from: string}} Ratio */

/** @type {Record<string, () => Promise<Ratio[]>>} */
const parts = { startup, matrix, threads, scale, linear, explore, loop, release, contracts, prove, controls, browser, doors };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);

console.log(`${cpus().length} cores, ${cpus()[0].model}, Node ${process.versions.node}`);
for (const name of chosen) {
  if (!parts[name]) throw new Error(`there is no part ${name}; give ${Object.keys(parts).join(", ")}`);
  for (const { what, ratio, atLeast, atMost, from } of await parts[name]()) {
    const missed = ratio < (atLeast ?? 0) || ratio > (atMost ?? Infinity) || Number.isNaN(ratio);
    const goal = atLeast ? `at least ${atLeast}; ` : atMost ? `at most ${atMost}; ` : "";
    console.log(`${(missed ? "MISSED" : goal && "met").padEnd(6)} ${what}: ${ratio.toPrecision(3)} (${goal}${from})`);
    if (missed) process.exitCode = 1;
  }
}
