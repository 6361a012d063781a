// What comparing whole histories costs: `compare matrix` on a real T3, beside a release that compared only the checks.
import { execFile } from "node:child_process";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const ROUNDS = 3;

/** @param {string} program @param {ReturnType<typeof freshHome>} home @param {string} target @returns {Promise<number>} */
function seconds(program, home, target) {
  const args = ["compare", "matrix", "--before", target, "--after", target, "--no-cache", "--json"];
  const options = { cwd: home.project, env: { ...home.env, PATH: process.env.PATH }, maxBuffer: Infinity };
  const started = performance.now();
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, _, stderr) => {
      // Some rows fail on August.
      if (error?.code === 1) resolve((performance.now() - started) / 1000);
      else reject(new Error(`${program} did not compare the matrix: ${stderr}`));
    });
  });
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function release() {
  const [target, released] = [augustFor("release"), process.env.UNDERSTUDY_RELEASED];
  if (!released) console.log("skipped release: UNDERSTUDY_RELEASED is not set");
  if (!target || !released) return [];
  const home = freshHome();
  try {
    // This fills Node's compile cache.
    await seconds(released, home, target);
    /** @type {[number[], number[]]} */
    const [theirs, ours] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      theirs.push(await seconds(released, home, target));
      ours.push(await seconds(binary(), home, target));
    }
    const from = `${ours.map((time) => time.toFixed(1)).join(", ")} s / ${theirs.map((time) => time.toFixed(1)).join(", ")} s`;
    return [{ what: "`compare matrix` / the same by the release", ratio: median(ours) / median(theirs), atMost: 1.1, from }];
  } finally {
    home.remove();
  }
}
