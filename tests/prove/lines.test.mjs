// Which changed lines ran. In these files a comment at a line's end says what is true of it; a line without one cannot run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APP, checkout, runsTypeScript, SOURCE } from "./checkout.mjs";

const COMPARE = ["compare", "R2", "--before", "git:main", "--after", ".", "--json"];

function marked(path, text) {
  const lines = (...marks) => text.split("\n").flatMap((line, place) => (marks.some((mark) => line.trimEnd().endsWith(`// ${mark}`)) ? [place + 1] : []));
  return { path, ran: lines("ran", "partly"), partly: lines("partly"), loaded: lines("loaded"), missed: lines("missed") };
}

/** The app calls `work` of the first file for each reply. It runs twice, since the second run has Node's compile cache. */
async function assertExact(t, files, { args = COMPARE } = {}) {
  const [first] = Object.keys(files);
  const app = `import { work } from "./${first}";\nexport const reply = (text) => (work(text), text);\n`;
  const empty = first.endsWith(".cjs") ? "exports.work = () => {};\n" : "export const work = () => {};\n";
  const repository = checkout(t, { [APP]: app, [`${SOURCE}/${first}`]: empty });
  const all = Object.entries(files).map(([name, text]) => [`${SOURCE}/${name}`, text]);
  repository.write(Object.fromEntries(all));
  for (const round of ["cold", "cached"]) {
    const { result, stderr } = await repository.run(args);
    assert.deepEqual(result.lines?.files, all.toSorted().map(([path, text]) => marked(path, text)), `${round}: ${stderr}`);
  }
}

const BRANCHES = `const LIMIT = 3; // loaded
const table = (() => LIMIT)(); // loaded
if (LIMIT > 5) { // loaded
  console.log("never"); // missed
}
// A comment, and a blank line.

function unused(text) { // missed
  return text; // missed
}
const eager = (function (text) { // ran
  if (!text) { // ran
    return 0; // missed
  }
  return 1; // ran
});
export function work(text) { // ran
  const state = text.includes('"status":"queued"') ? "queued" : "other"; // ran
  switch (state) { // ran
    case "lost": // missed
      unused(text); // missed
      break; // missed
    case "queued": // ran
      eager(text); // ran
      break; // ran
    case "gone": // missed
      return; // missed
    default: // ran
      eager(table); // ran
  }
  const size = text.length < 0 ? "less" : "more"; // partly
  try { // ran
    JSON.stringify(size); // ran
  } catch { // missed
    return null; // missed
  }
  if (size) { // ran
    return [ // ran
      "😀 é", // ran
    ];
  } else { // missed
    return "😀"; // missed
  }
}
`;

test("lines are exact for branches and the arms of a switch", (t) => assertExact(t, { "work.mjs": BRANCHES }));

test("a byte-order mark, CRLF and text outside ASCII move no line", async (t) => {
  const odd = (text) => `\ufeff/* ${"😀é".repeat(40)} */\n${text}`.replaceAll("\n", "\r\n");
  await assertExact(t, { "work.mjs": odd(BRANCHES) });
  const tight = "exports.work = (text) => { // ran\nif(text){ // ran\ntext}else // partly\n{\nx // missed\n}};\n";
  await assertExact(t, { "work.cjs": odd(tight) });
});

test("types cannot run, and move no line", { skip: !runsTypeScript && "UNDERSTUDY_NODE is no Node that runs TypeScript" }, (t) =>
  assertExact(t, {
    "work.mts": `import type { Stats } from "node:fs";
interface Shape {
  name: "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀é€";
}
function* steps(text: string): Generator<number> { // ran
  yield 1; // ran
  yield text.length; // missed
}
export function work( // ran
  text: string, // ran
): Shape | Stats | undefined {
  steps(text).next(); // ran
  if (text === "") { // ran
    return { name: "" } as unknown as { // missed
      name: "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀é€";
    };
  }
}
`,
  }),
);

test("the probe reaches workers however they are made and ended, and a module that loads late has only loaded", (t) => {
  const worker = (name) => `const { parentPort } = require("node:worker_threads"); // loaded
parentPort.on("message", (done) => { // ran
  if (!done) { // ran
    throw new Error("${name}"); // missed
  }
  Atomics.store(done, 0, 1), Atomics.notify(done, 0); // ran
});
`;
  return assertExact(t, {
    "work.mjs": `import { Worker } from "node:worker_threads"; // loaded
const path = (name) => new URL(name, import.meta.url).pathname; // loaded
const workers = [ // loaded
  new Worker(path("plain.cjs")), // loaded
  new Worker(path("own.cjs"), { execArgv: [], env: {} }), // loaded
  new Worker(\`require("\${path("inline.cjs")}")\`, { eval: true }), // loaded
];
await Promise.all(workers.map((worker) => new Promise((online) => worker.on("online", online)))); // loaded
export function work(text) { // ran
  if (!text.includes('"status":"queued"') || !workers.length) return; // ran
  for (const worker of workers) { // ran
    const done = new Int32Array(new SharedArrayBuffer(4)); // ran
    worker.postMessage(done); // ran
    Atomics.wait(done, 0, 0); // ran
  }
  workers.splice(0)[0].terminate(); // ran
  import("./late.mjs"); // ran
}
`,
    "plain.cjs": worker("plain"),
    "own.cjs": worker("own"),
    "inline.cjs": worker("inline"),
    "late.mjs": "export const late = 1; // loaded\n",
    "never.mjs": "export const never = 1; // missed\n",
  });
});

test("what runs as the server stops, and only as it starts again, has run", (t) => {
  const text = `import { existsSync, writeFileSync } from "node:fs"; // loaded
function begin() { // loaded
  if (existsSync("was-here")) { // loaded
    console.log("recovered"); // ran
  }
}
begin(); // loaded
process.on("SIGTERM", () => { // loaded
  writeFileSync("was-here", ""); // ran
});
export function work(text) {} // ran
`;
  return assertExact(t, { "work.mjs": text }, { args: COMPARE.with(1, "restart-mid-turn") });
});

test("no child of the server has the probe, and the server cannot tell that it has", async (t) => {
  const app = `import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
const loaded = execFileSync(process.execPath, [...process.execArgv, "-p", "Object.keys(require.cache).length"]);
writeFileSync("seen.json", JSON.stringify([Number(loaded), process.execArgv, process.env.NODE_OPTIONS ?? null]));
export const reply = (text) => text;\n`;
  const { write, run, home } = checkout(t);
  write({ [APP]: app });
  const { result } = await run([...COMPARE, "--out", join(home.root, "out")]);
  assert.deepEqual([result.lines.loaded, result.differences.causes], [4, []]);
  assert.deepEqual(JSON.parse(readFileSync(join(home.root, "out/homes/after/shared/project/seen.json"))), [0, [], null]);
});

test("a line counts by the part that changed, a removed one on the old side, and a renamed file by its new name", async (t) => {
  const filler = Array.from({ length: 20 }, (_, number) => `// Line ${number}.\n`).join("");
  const work = (arm, more) => `${filler}export function work(text) {\n  const size = text ? 1 : ${arm};\n  String(size);\n${more}  return size;\n}\n`;
  const app = (name, more) => `import { work } from "./${name}";\n${more}export const reply = (text) => (work(text), text);\n`;
  const { write, run } = checkout(t, {
    [APP]: app("öld name.mjs", ""),
    [`${SOURCE}/öld name.mjs`]: work(2, "  Number(size);\n  if (!size)\n    return 0;\n"),
    [`${SOURCE}/gone.mjs`]: "export const gone = () => 1;\n",
    [`${SOURCE}/ends.mjs`]: "export const a = 1;\nexport const b = 2;\n",
  });
  write({
    [APP]: app("new é.mjs", "// Only a comment.\n"),
    [`${SOURCE}/öld name.mjs`]: null,
    [`${SOURCE}/new é.mjs`]: work(3, ""),
    [`${SOURCE}/gone.mjs`]: null,
    [`${SOURCE}/ends.mjs`]: "export const a = 1;\r\nexport const b = 2;\r\n",
    [`${SOURCE}/app.test.mjs`]: "test();\n",
    "apps/mobile/screen.tsx": "export const Screen = () => <View />;\n",
    "packages/web-only/index.js": "exports.a = () => 1;\n",
  });
  const { lines } = (await run(COMPARE)).result;
  const none = { ran: [], partly: [], loaded: [], missed: [] };
  assert.deepEqual(lines.files, [
    { ...none, path: APP, loaded: [1] },
    { ...none, path: `${SOURCE}/gone.mjs`, side: "before", missed: [1] },
    { ...none, path: `${SOURCE}/new é.mjs`, missed: [22] },
    { ...none, path: `${SOURCE}/öld name.mjs`, side: "before", ran: [24, 25], missed: [26] },
  ]);
  assert.deepEqual([lines.changed, lines.ran], [6, 2]);
  assert.deepEqual(lines.not_looked_at, {
    "apps/mobile/screen.tsx": "other_app",
    [`${SOURCE}/app.test.mjs`]: "test",
    "packages/web-only/index.js": "never_loaded",
  });
});

test("shards merge their lines, and a search has them too", async (t) => {
  const { write, run, home } = checkout(t);
  write({ [APP]: `export function reply(text) {\n  if (text.includes('"status":"queued"'))\n    String(text);\n  return text;\n}\n` });
  const [outs, sides] = [["1", "2", "all"].map((name) => join(home.root, name)), ["--before", "git:main", "--after", ".", "--json"]];
  const shards = [];
  for (const shard of [1, 2]) shards.push(await run(["compare", "R0", "R2", ...sides, "--shard", `${shard}/2`, "--out", outs[shard - 1]]));
  assert.deepEqual(shards.map(({ result }) => result.lines.files[0].missed), [[3], []]);
  assert.match((await run(["report", outs[0], outs[1], "--out", outs[2]])).stdout, /ran 4 of 4 changed lines/);
  assert.match(readFileSync(join(outs[0], "report.md"), "utf8"), /no regression; ran 3 of 4 changed lines[^]*Lines never run[^]*app\.mjs:3\n/);
  assert.ok((await run(["explore", "--walks", "2", ...sides])).result.lines.files[0].ran.includes(4));
});
