// Our share of the CPU in a run on a real T3.
import { realpathSync } from "node:fs";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { executable, family, reapedSeconds, threadSeconds } from "./proc.mjs";

/** The August checkout, or else nothing and a word that `part` is skipped. @param {string} part */
export function augustFor(part) {
  const target = process.env.UNDERSTUDY_T3_AUGUST;
  if (!target) console.log(`skipped ${part}: UNDERSTUDY_T3_AUGUST is not set`);
  return target;
}

/** The result of a command in a home of its own. @param {string[]} args */
export async function runAside(args) {
  const home = freshHome();
  try {
    return await results(home, args);
  } finally {
    home.remove();
  }
}

/**
 * The server reaps the fakes, so their time is sampled while they live. A probe that lives for less than the
 * interval can be missed, and so can the last moments of any process.
 * @param {string} command
 * @param {() => Promise<unknown>} run
 * @param {{interval?: number, onSample?: (pids: number[]) => void}} [options]
 * @returns {Promise<import("./main.mjs").Ratio>}
 */
export async function cpuShare(command, run, { interval = 10, onSample } = {}) {
  const [ours, before] = [realpathSync(binary()), reapedSeconds()];
  /** @type {Map<string, number>} */
  const seconds = new Map();
  const sampler = setInterval(() => {
    const pids = family(process.pid);
    const threads = pids.flatMap((pid) => (executable(pid) === ours ? threadSeconds(pid) : []));
    for (const [thread, used] of threads) seconds.set(thread, Math.max(used, seconds.get(thread) ?? 0));
    onSample?.(pids);
  }, interval);
  await run().finally(() => clearInterval(sampler));
  const [own, all] = [[...seconds.values()].reduce((sum, used) => sum + used), reapedSeconds() - before];
  const what = `CPU in \`${command}\`, understudy and its fakes / all`;
  return { what, ratio: own / all, atMost: 0.05, from: `${own.toFixed(2)} s / ${all.toFixed(1)} s` };
}
