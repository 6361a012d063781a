// Contracts, forks, and a copy of August that behaves as later builds do. Each test is skipped without its checkouts.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { binary } from "../support/binary.mjs";
import { results } from "../support/understudy.mjs";
import { august, homeFor, idsWith, onAugust } from "./builds.mjs";

const { UNDERSTUDY_T3_PATHWAY: pathway, UNDERSTUDY_T3_DECEMBER: december } = process.env;
const onPathway = { skip: !pathway && "UNDERSTUDY_T3_PATHWAY is not set" };
const onDecember = { skip: onAugust.skip || (!december && "UNDERSTUDY_T3_DECEMBER is not set") };
const inRepository = (path) => join(import.meta.dirname, "../..", path);

test("inside August its contracts refuse a misspelt status, take every shipped row, and can be looked up", onAugust, async (t) => {
  const home = homeFor(t);
  const options = { cwd: join(august, "apps/server"), env: { ...home.env, PATH: process.env.PATH }, encoding: "utf8" };
  const run = (...args) => spawnSync(binary(), args, options);
  const typo = run("check", inRepository("tests/cases/status-typo.yaml"));
  assert.deepEqual([typo.status, /did you mean `running`/.test(typo.stderr)], [2, true]);
  const shipped = run("check", ...["matrix", "threads", "faults"].map((suite) => inRepository(`fixtures/scenarios/${suite}`)));
  assert.equal(shipped.status, 0, shipped.stderr);
  assert.match(run("contracts", "thread.snooze").stdout, /snoozedUntil: string/);
  const { rows } = await results(home, ["run", inRepository("tests/cases/status-typo.yaml"), "--t3", august]);
  assert.deepEqual([rows[0].verdict, /did you mean `running`/.test(rows[0].reason)], ["error", true]);
});

test("on August the ACP fake stands in for Grok, and sends, is cancelled and lacks subagents", onAugust, async (t) => {
  const run = await results(homeFor(t), ["run", "R5", "R11", "subagent-report", "--t3", august, "--provider", "acp"]);
  assert.deepEqual(run.rows.map((row) => `${row.verdict} on ${row.ran_on}`), ["pass on acp", "pass on acp", "unsupported on acp"]);
});

test("Pathway runs rows that have T3's names, with its own telemetry switch off", onPathway, async (t) => {
  const run = await results(homeFor(t), ["run", "R0", "R5", "--t3", pathway]);
  assert.deepEqual(idsWith(run, "pass"), ["R0", "R5"]);
  assert.match(JSON.stringify(run.rows[0].history), /"PATHWAY_TELEMETRY_ENABLED":"false"/);
});

test("`threads` has the same verdicts on August and on the copy that is like later builds", onDecember, async (t) => {
  const verdicts = async (target) => {
    const { rows } = await results(homeFor(t), ["run", "threads", inRepository("tests/cases/limit-holds-queue.yaml"), "--t3", target]);
    return rows.map((row) => [row.id, row.verdict]);
  };
  assert.deepEqual(await verdicts(december), await verdicts(august));
});
