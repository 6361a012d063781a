// Prints each ratio beside its goal. The exit code is 1 if one is missed.
import { cpus } from "node:os";
import { matrix } from "./matrix.mjs";
import { scale } from "./scale.mjs";
import { startup } from "./startup.mjs";

/** @typedef {{what: string, ratio: number, atLeast?: number, atMost?: number, from: string}} Ratio */

/** @type {Record<string, () => Promise<Ratio[]>>} */
const parts = { startup, matrix, scale };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);

console.log(`${cpus().length} cores, ${cpus()[0].model}, Node ${process.versions.node}`);
for (const name of chosen) {
  if (!parts[name]) throw new Error(`there is no part ${name}; give ${Object.keys(parts).join(", ")}`);
  for (const { what, ratio, atLeast = 0, atMost = Infinity, from } of await parts[name]()) {
    const met = ratio >= atLeast && ratio <= atMost;
    const goal = atLeast ? `at least ${atLeast}` : `at most ${atMost}`;
    console.log(`${met ? "met   " : "MISSED"} ${what}: ${ratio.toPrecision(3)} (${goal}; ${from})`);
    if (!met) process.exitCode = 1;
  }
}
