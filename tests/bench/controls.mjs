// What `advance`, `crash`, `measure` and the browser cost on a real T3.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const ROUNDS = 3;
const BEGIN = [{ start: "T" }, { finish: "T" }];
const TURNS = { repeat: { times: 5, steps: [{ send: { to: "T" } }, { finish: "T" }] } };

/** @param {string} what @param {number} part @param {number} whole @param {number} atMost */
const ratio = (what, part, whole, atMost) => ({ what, ratio: part / whole, atMost, from: `${part.toFixed(2)} s / ${whole.toFixed(2)} s` });

/** Gives `measure` a function that runs steps as a row by itself. @param {string} part @param {(run: (steps: object[]) => Promise<any>) => Promise<import("./main.mjs").Ratio[]>} measure */
async function onAugust(part, measure) {
  const target = augustFor(part);
  if (!target) return [];
  const home = freshHome();
  const file = join(home.root, "row.yaml");
  /** @param {object[]} steps */
  const run = async (steps) => {
    writeFileSync(file, JSON.stringify({ id: "row", steps: [...steps, { expect: { thread: "T", value: "size(runs) > 0" } }] }));
    const result = await results(home, ["run", file, "--t3", target]);
    if (result.rows[0].verdict !== "pass") throw new Error(result.rows[0].reason);
    return result;
  };
  try {
    // It fills Node's compile cache.
    await run(BEGIN);
    return await measure(run);
  } finally {
    home.remove();
  }
}

/** The seconds of each step of this kind that no other holds. @param {any} row @param {string} name */
function lengths({ history }, name) {
  const began = history.filter((entry) => entry.kind === "began" && entry.operation[name] && !entry.place?.within);
  return began.map(({ step, at }) => (history.find((entry) => entry.kind === "ended" && entry.step === step).at - at) / 1000);
}

export const controls = () =>
  onAugust("controls", async (run) => {
    const plain = [await run(BEGIN), await run(BEGIN), await run(BEGIN)];
    const start = median(plain.map((result) => result.startup_seconds));
    // The history follows the moved clock, so only the whole row's time tells how long that took.
    const [idle] = (await run([...BEGIN, { advance: `${ROUNDS}h` }])).rows;
    const hour = (idle.seconds - median(plain.map(({ rows }) => rows[0].seconds))) / ROUNDS;
    // Each thread is as long when it is measured as when it is not.
    const pair = (/** @type {number} */ round) => ["A", "B"].flatMap((name) => {
      const turns = JSON.parse(JSON.stringify(TURNS).replaceAll('"T"', `"${name}${round}"`));
      return [{ start: `${name}${round}` }, { finish: `${name}${round}` }, name === "A" ? turns : { measure: { steps: [turns] } }];
    });
    const [turns] = (await run([...BEGIN, ...[0, 1, 2].flatMap(pair)])).rows;
    const [{ commits }] = (await run([...BEGIN, { crash: { during: { command: { thread: "T", type: "thread.archive" } } } }])).rows;
    return [
      ratio("An idle hour / the server's start", hour, start, 0.5),
      ratio("A crash trial / the server's start", median(commits.map((point) => point.seconds)), start, 1.5),
      ratio("Five turns in `measure` / without", median(lengths(turns, "measure")), median(lengths(turns, "repeat")), 1.1),
    ];
  });

export const browser = () =>
  onAugust("browser", async (run) => {
    if (!existsSync(join(process.env.UNDERSTUDY_T3_AUGUST, "apps/web/dist"))) return console.log("skipped browser: August's web app is not built"), [];
    const [plain, shown] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      plain.push((await run(BEGIN)).seconds);
      shown.push((await run([...BEGIN, { open: "T" }, { screenshot: "page" }])).seconds);
    }
    return [ratio("A row with one `open` and one picture / without, each with its server's start", median(shown), median(plain), 1.6)];
  });
