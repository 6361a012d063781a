// What the explorer has found on the August build. Skipped without its checkout.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, onAugust } from "./builds.mjs";

const repository = join(import.meta.dirname, "../..");

test("each finding in the manual breaks its invariant on August, and fails for nothing else", onAugust, async (t) => {
  const table = readFileSync(join(repository, "docs/findings.md"), "utf8").matchAll(/^\| ([\w-]+) \| `([\w-]+)` \|/gm);
  const run = await results(homeFor(t), ["run", join(repository, "examples/findings"), "--t3", august]);
  const broken = (row) => row.checks.filter((check) => check.verdict === "fail").map((check) => check.name);
  assert.deepEqual(
    Object.fromEntries(run.rows.map((row) => [row.id, broken(row)])),
    Object.fromEntries([...table].map(([, id, invariant]) => [id, [invariant]])),
  );
});
