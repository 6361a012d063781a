// Time and memory for each thread, with 50 and with 500 held at once on the reference.
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { waitFor } from "../support/wait.mjs";
import { anonymous, family, median } from "./proc.mjs";

const ROUNDS = 3;

/**
 * The cost of each of `count` threads beyond a first one, which bears what is paid only once.
 * @param {string} provider
 * @param {number} count
 */
async function hold(provider, count) {
  const home = freshHome();
  const file = (/** @type {string} */ name) => join(home.root, name);
  // A shell keeps the scenario still while memory is read.
  const pause = (/** @type {string} */ name) => {
    execFileSync("mkfifo", [file(`${name}.go`)]);
    return { play: { thread: "first", steps: [{ shell: `touch ${file(name)}; cat ${file(name)}.go` }] } };
  };
  const starts = Array.from({ length: count }, (_, index) => ({ start: `T${index}` }));
  const steps = [{ start: "first" }, pause("one"), ...starts, pause("all")];
  writeFileSync(file("hold.yaml"), JSON.stringify({ id: "hold", steps }));
  try {
    const running = results(home, ["run", file("hold.yaml"), "--provider", provider]);
    const memory = [];
    for (const name of ["one", "all"]) {
      await waitFor(`the pause at ${name}`, () => existsSync(file(name)));
      const processes = family(process.pid).slice(1);
      memory.push(processes.reduce((sum, pid) => sum + anonymous(pid), 0));
      await writeFile(file(`${name}.go`), "");
    }
    const [row] = (await running).rows;
    if (row.verdict !== "pass") throw new Error(row.reason);
    const { moments } = row.evidence;
    return { ms: (moments.at(-2).at - moments[1].at) / count, kib: (memory[1] - memory[0]) / count };
  } finally {
    home.remove();
  }
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function scale() {
  const ratios = [];
  for (const provider of ["claude", "codex", "opencode"]) {
    const [few, many] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      few.push(await hold(provider, 50));
      many.push(await hold(provider, 500));
    }
    for (const [what, key, unit] of [
      ["time", "ms", "ms"],
      ["memory", "kib", "KiB"],
    ]) {
      const [at50, at500] = [few, many].map((runs) => median(runs.map((run) => run[key])));
      const from = `${at500.toFixed(1)} ${unit} / ${at50.toFixed(1)} ${unit}, medians of ${ROUNDS}`;
      ratios.push({ what: `${what} a thread on ${provider}, 500 held / 50`, ratio: at500 / at50, atMost: 1.5, from });
    }
  }
  return ratios;
}
