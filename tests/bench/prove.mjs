// What `prove` rests on, on a real T3: the pace of a search beside a release's, the probe's cost, and a base's.
import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const ROUNDS = 3;
const WALKS = 32;
const ORCHESTRATOR = "apps/server/src/orchestration-v2/Orchestrator.ts";

/** @typedef {ReturnType<typeof freshHome>} Home */

/** The result, and how long the whole command took. @param {string} program @param {Home} home @param {string[]} args @returns {Promise<any>} */
function timed(program, home, args) {
  const options = { cwd: home.project, env: { ...home.env, PATH: process.env.PATH }, maxBuffer: Infinity };
  const started = performance.now();
  return new Promise((resolve, reject) => {
    execFile(program, [...args, "--json"], options, (error, stdout, stderr) => {
      if (error && error.code !== 1) reject(new Error(`${args.join(" ")}: ${stderr}`));
      else resolve({ ...JSON.parse(stdout), whole: (performance.now() - started) / 1000 });
    });
  });
}

/** A release counts no steps. Its walks are drawn with the same lengths, so walks stand for them. @param {Home} home @param {string} target */
async function pace(home, target) {
  const released = process.env.UNDERSTUDY_RELEASED;
  if (!released) return console.log("skipped the pace: UNDERSTUDY_RELEASED is not set"), [];
  const args = ["explore", "--before", target, "--after", target, "--walks", String(WALKS)];
  const [theirs, ours] = [await timed(released, home, args), await timed(binary(), home, args)];
  const from = `${WALKS} walks in ${ours.seconds.toFixed(0)} s, with ${ours.steps} steps / in ${theirs.seconds.toFixed(0)} s`;
  return [{ what: "Walks a minute / the release's", ratio: theirs.seconds / ours.seconds, atLeast: 1.5, from }];
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function prove() {
  const target = augustFor("prove");
  if (!target) return [];
  const home = freshHome();
  try {
    // A copy in links, with a repository of its own. Each file that is edited is first made its own too.
    const copy = join(home.root, "copy");
    execFileSync("cp", ["-al", target, copy]);
    rmSync(join(copy, ".git"), { recursive: true });
    execFileSync("git", ["clone", "--quiet", "--bare", target, join(copy, ".git")]);
    for (const words of [["config", "core.bare", "false"], ["reset", "--quiet"]]) execFileSync("git", words, { cwd: copy });
    /** @type {Record<"base" | "start" | "with" | "without", number[]>} */
    const times = { base: [], start: [], with: [], without: [] };

    // With no change in the server, `prove` makes its base, reads the diff and ends.
    writeFileSync(join(copy, "NOTES.md"), "New.\n");
    const ready = ["prove", "--t3", copy, "--base", "HEAD"];
    await timed(binary(), home, ready);
    for (let round = 0; round < ROUNDS; round++) times.base.push((await timed(binary(), home, ready)).whole);

    // Only the side with a changed line gets the probe.
    const source = readFileSync(join(copy, ORCHESTRATOR));
    rmSync(join(copy, ORCHESTRATOR));
    writeFileSync(join(copy, ORCHESTRATOR), source);
    appendFileSync(join(copy, ORCHESTRATOR), "export const unused = () => 1;\n");
    for (let round = 0; round <= ROUNDS; round++) {
      const { before, after } = await timed(binary(), home, ["compare", "R0", "R1", "R5", "R9", "--before", "git:HEAD", "--after", copy, "--no-cache"]);
      // The first round fills Node's compile cache.
      if (round > 0) [times.without[round - 1], times.with[round - 1], times.start[round - 1]] = [before.seconds, after.seconds, before.startup_seconds];
    }
    /** @param {string} what @param {number[]} part @param {number[]} whole @param {number} atMost */
    const ratio = (what, part, whole, atMost) => ({ what, ratio: median(part) / median(whole), atMost, from: `${median(part).toFixed(2)} s / ${median(whole).toFixed(2)} s` });
    return [
      ratio("A base that is made already, and the diff / the server's start", times.base, times.start, 0.1),
      ratio("Four rows with the probe / without", times.with, times.without, 1.1),
      ...(await pace(home, target)),
    ];
  } finally {
    home.remove();
  }
}
