// The suite `threads` and the recipes on the August build. Each test is skipped without its checkout.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, idsWith, onAugust } from "./builds.mjs";

const repository = join(import.meta.dirname, "../..");
const undone = process.env.UNDERSTUDY_T3_UNDONE;

const FAILING = {
  claude: ["diff-of-a-thread"],
  codex: ["diff-of-a-thread", "fork-goes-its-own-way", "plan-implemented", "rollback", "rollback-to-the-start"],
};

for (const [provider, failing] of Object.entries(FAILING)) {
  test(`on August the rows of threads pass but for its known bugs, with ${provider}`, onAugust, async (t) => {
    const run = await results(homeFor(t), ["run", "threads", "--t3", august, "--provider", provider]);
    assert.deepEqual([...idsWith(run, "fail"), ...idsWith(run, "error")], failing);
    assert.deepEqual(idsWith(run, "unsupported"), provider === "claude" ? ["plan-implemented", "question-answered"] : []);
  });
}

test("a prompt with T3's summary of a fork is the same in each run", onAugust, async (t) => {
  const run = await results(homeFor(t), ["run", "merge-back", "--t3", august, "--repeat", "2"]);
  assert.deepEqual([run.code, run.rows[0].repeats], [0, { runs: 2, varied: 0, passed: 2, failed_at_check: 0 }]);
});

test("every recipe passes on August", onAugust, async (t) => {
  const home = homeFor(t);
  const folder = join(home.root, "recipes");
  mkdirSync(folder);
  copyFileSync(join(repository, "fixtures/scenarios/threads/shot.png"), join(folder, "shot.png"));
  const all = [...readFileSync(join(repository, "docs/recipes.md"), "utf8").matchAll(/\n```yaml\n(.*?\n)```/gs)];
  const blocks = all.filter(([, text]) => !text.includes("- open:") || existsSync(join(august, "apps/web/dist")));
  blocks.forEach(([, text], place) => writeFileSync(join(folder, `${place}.yaml`), text));
  const run = await results(home, ["run", folder, "--t3", august, "--from", august, "--strict"]);
  assert.deepEqual(run.rows.flatMap((row) => (row.verdict === "pass" ? [] : `${row.id}: ${row.reason}`)), []);
  assert.deepEqual([run.code, run.rows.length], [0, blocks.length]);
});

const onUndone = { skip: onAugust.skip || (!undone && "UNDERSTUDY_T3_UNDONE is not set") };

test("each fix in the manual's table is proved against a copy of August without it", onUndone, async (t) => {
  const table = readFileSync(join(repository, "docs/t3-builds.md"), "utf8").matchAll(/^\| `[0-9a-f]{9}` \| ([\w-]+) \|/gm);
  const rows = [...table].map(([, id]) => id);
  const compared = await results(homeFor(t), ["compare", ...rows, "--before", undone, "--after", august, "--fixes", rows.join()]);
  assert.deepEqual([compared.unproved, compared.code, rows.length], [undefined, 0, 14]);
});
