// `explore` on a real T3: how much it walks, how busy it keeps the server, and what it costs us.
import { readFileSync } from "node:fs";
import { peakMemory, threadSeconds, unlessGone } from "./proc.mjs";
import { augustFor, cpuShare, runAside } from "./share.mjs";

const WALKS = 12;

/** @param {number} pid */
const words = (pid) => unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"), []);

/** @param {string} target @param {number} walks */
async function search(target, walks) {
  /** The CPU seconds of each server's one thread. @type {Map<number, number>} */
  const busy = new Map();
  const seen = { memory: 0, walks: 0, seconds: 0 };
  /** @param {number[]} pids */
  const onSample = (pids) => {
    for (const pid of pids) {
      const [, first, second] = words(pid);
      if (first === "explore") seen.memory = Math.max(seen.memory, peakMemory(pid));
      // A child that has forked and not yet run its program has the server's words too, and next to no time.
      const own = second === "start" ? threadSeconds(pid).find(([path]) => path.endsWith(`/task/${pid}`)) : undefined;
      if (own) busy.set(pid, Math.max(own[1], busy.get(pid) ?? 0));
    }
  };
  const run = async () => {
    const result = await runAside(["explore", "--t3", target, "--walks", String(walks)]);
    if (result.incomplete) throw new Error(result.incomplete);
    Object.assign(seen, { walks: result.walks, seconds: result.seconds });
  };
  const share = await cpuShare("explore", run, { interval: 200, onSample });
  return { ...seen, share, busy: [...busy.values()].reduce((sum, used) => sum + used) };
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function explore() {
  const target = augustFor("explore");
  if (!target) return [];
  const [few, many] = [await search(target, WALKS), await search(target, 10 * WALKS)];
  const [seconds, mib] = [`${many.seconds.toFixed(0)} s`, (/** @type {number} */ kib) => `${(kib / 1024).toFixed(1)} MiB`];
  return [
    { what: "Walks a minute, shrinking included", ratio: (60 * many.walks) / many.seconds, from: `${many.walks} in ${seconds}` },
    { what: "T3's one thread, busy / all the time", ratio: many.busy / many.seconds, atLeast: 0.85, from: `${many.busy.toFixed(0)} s / ${seconds}` },
    many.share,
    {
      what: `Our peak memory, ${many.walks} walks / ${few.walks}`,
      ratio: many.memory / few.memory,
      atMost: 1.5,
      from: `${mib(many.memory)} / ${mib(few.memory)}`,
    },
  ];
}
