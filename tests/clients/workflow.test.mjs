// The steps of the example workflow that use understudy, run as GitHub's runner would run them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";

const { compare, report } = parse(readFileSync(join(import.meta.dirname, "../../examples/github-workflow.yml"), "utf8")).jobs;

function job(t, BEFORE, AFTER) {
  const home = freshHome();
  t.after(home.remove);
  symlinkSync(binary(), join(home.bin, "understudy"));
  const summary = join(home.root, "summary.md");
  const env = { ...home.env, PATH: `${home.bin}:${process.env.PATH}`, BEFORE, AFTER, GITHUB_STEP_SUMMARY: summary };
  const run = ({ steps }, name, more) =>
    spawnSync("bash", ["-ec", steps.find((step) => step.name === name).run], { cwd: home.project, env: { ...env, ...more } }).status;
  const { shard: shards } = compare.strategy.matrix;
  for (const SHARD of shards) {
    run(compare, "Compare", { SHARD, SHARDS: shards.length });
    cpSync(join(home.project, compare.steps.at(-1).with.path), join(home.project, `shards/shard-${SHARD}/result.json`));
  }
  const codes = ["Merge", "Post the summary"].map((name) => run(report, name));
  const uploads = report.steps.at(-1).with.path.trim().split("\n");
  return {
    codes,
    summary: readFileSync(summary, "utf8"),
    missing: uploads.filter((path) => !existsSync(join(home.project, path))),
  };
}

test("a fix passes the job, with its table as the summary", (t) => {
  const { codes, summary, missing } = job(t, "builtin:before", "builtin:after");
  assert.deepEqual([codes, missing], [[0, 0], []]);
  assert.match(summary, /\|.*R2.*reset.*continued/);
});

test("a regression fails the job, and still has a summary", (t) => {
  const { codes, summary } = job(t, "builtin:after", "builtin:before");
  assert.deepEqual(codes, [1, 0]);
  assert.match(summary, /\|.*R2.*continued.*reset/);
});
