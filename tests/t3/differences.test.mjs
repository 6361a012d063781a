// What `compare` and `explore` see on the August build and on faulty copies of it. Each test is skipped without its checkouts.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, onAugust } from "./builds.mjs";

const { UNDERSTUDY_T3_FLAGGED: flagged, UNDERSTUDY_T3_RENAMED: renamed } = process.env;
const onFlagged = { skip: onAugust.skip || (!flagged && "UNDERSTUDY_T3_FLAGGED is not set") };
const onRenamed = { skip: onAugust.skip || (!renamed && "UNDERSTUDY_T3_RENAMED is not set") };
const WRONG = ["runs[].requestedAt now before the start", "shell.title changed"];
const path = (id) => join(import.meta.dirname, `../cases/${id}.yaml`);
const ids = (all) => all.map(({ id }) => id).toSorted();

test("August has no difference from itself", onAugust, async (t) => {
  const { differences } = await results(homeFor(t), ["compare", "matrix", "threads", "--before", august, "--after", august]);
  assert.deepEqual([differences.causes, differences.trials], [[], 54]);
});

test("a wrong title, a wrong date and one more flag are three differences", onFlagged, async (t) => {
  const { differences } = await results(homeFor(t), ["compare", "R0", "R2", "--before", august, "--after", flagged]);
  assert.deepEqual(ids(differences.causes), ["requests[spawn].params.args longer", ...WRONG]);
});

test("a renamed command, a wrong title and a wrong date are three findings", onRenamed, async (t) => {
  const { findings } = await results(homeFor(t), ["explore", "--walks", "4", "--before", august, "--after", renamed]);
  const [archive, ...others] = ids(findings);
  assert.match(archive, /^outcome from done to /);
  assert.deepEqual(others, WRONG);
});

test("a row that was unsupported and now fails is a regression, beside a claim that is proved", onAugust, async (t) => {
  const rows = [path("mended"), path("unsupported-to-fail")];
  const compared = await results(homeFor(t), ["compare", ...rows, "--before", "builtin:before", "--after", august, "--fixes", "mended"]);
  assert.deepEqual([compared.code, compared.regressions], [1, ["unsupported-to-fail on claude: now gives fail, and gave unsupported"]]);
});

test("a row that asks and archives fails every time, and says what else is broken in it", onAugust, async (t) => {
  const args = ["compare", path("play-returns-early"), "--before", august, "--after", august, "--fixes", "play-returns-early"];
  const [row] = (await results(homeFor(t), args)).after.rows;
  assert.deepEqual(row.repeats, { runs: 5, varied: 0, passed: 0, failed_at_check: 5 });
  assert.ok(Object.keys(row.breaches).some((id) => id.startsWith("no-running-item")));
});
