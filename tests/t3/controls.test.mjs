// Time, upgrades, cost, the browser and the suite `agents` on real builds. Skipped without their checkouts.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, idsWith, july, onAugust, onBoth } from "./builds.mjs";

const withWebApp = { skip: onAugust.skip || (!existsSync(join(august, "apps/web/dist")) && "August's web app is not built") };

test("time passes on August, and our connection and credentials outlast two days", onAugust, async (t) => {
  const run = await results(homeFor(t), ["run", "time", join(import.meta.dirname, "days-pass.yaml"), "--t3", august]);
  assert.deepEqual(idsWith(run, "pass"), ["idle-release", "schedule-repeats", "snooze-ends", "days-pass"]);
});

test("five runs of a row count the same statements and rows", onAugust, async (t) => {
  const [{ costs }] = (await results(homeFor(t), ["run", "cost", "--t3", august, "--repeat", "5"])).rows;
  assert.equal(costs.length, 3);
  for (const { samples } of costs) {
    assert.equal(samples.length, 5);
    assert.equal(new Set(samples.map(({ statements, rows }) => `${statements} ${rows}`)).size, 1);
  }
});

test("August keeps what it has stored itself, and finds nothing of July's, which had another folder", onBoth, async (t) => {
  const from = async (older) => (await results(homeFor(t), ["run", "upgrade", "--from", older, "--t3", august])).rows[0];
  assert.equal((await from(august)).verdict, "pass");
  assert.match((await from(july)).reason, /No orchestration projection exists/);
});

test("two tours give the same trees and pictures", withWebApp, async (t) => {
  const tour = async () => {
    const run = await results(homeFor(t), ["run", "tour", "--t3", august]);
    assert.equal(idsWith(run, "pass").length, run.rows.length);
    return run.rows.flatMap((row) => row.pictures);
  };
  assert.deepEqual(await tour(), await tour());
});

test("August takes what real agents do, but for Grok's request", onAugust, async (t) => {
  const run = await results(homeFor(t), ["run", "agents", "--t3", august]);
  assert.deepEqual([idsWith(run, "pass").length, idsWith(run, "fail")], [7, ["plan-needs-approval"]]);
});
