// The rows on the two real T3 builds that docs/t3-builds.md names. Each test is skipped without its checkout.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, idsWith, july, onAugust, onBoth } from "./builds.mjs";

const observed = ({ rows }, id) => rows.find((row) => row.id === id).observed;

for (const provider of ["claude", "codex"]) {
  test(`the August build resets every new run's clock, with ${provider}`, onAugust, async (t) => {
    const run = await results(homeFor(t), ["run", "matrix", "--t3", august, "--provider", provider]);
    assert.deepEqual(idsWith(run, "pass"), ["R0", "R1", "R5", "R9", "R9b", "R11"]);
    assert.deepEqual(idsWith(run, "unsupported"), ["R6", "R7", "R8"]);
    assert.deepEqual(idsWith(run, "fail"), ["R2", "R3", "R4", "R10", "R12"]);
    for (const id of idsWith(run, "fail")) assert.equal(observed(run, id).clock, "reset");
    const unsupported = run.rows[1].checks.filter((check) => check.verdict === "unsupported");
    assert.deepEqual(
      unsupported.map((check) => check.name),
      ["sender", "shell"],
    );
    assert.deepEqual([run.code, run.target.kind], [1, "t3"]);
  });
}

test("the August build never wakes the parent for its third child", onAugust, async (t) => {
  const run = await results(homeFor(t), ["run", "wake-every-child", "--t3", august]);
  assert.deepEqual(run.rows[0].observed, { first: "arrived", second: "arrived", third: "never" });
});

test("on August a second cap loses a wake, and one approval stalls another Codex thread", onAugust, async (t) => {
  const rows = ["wake-while-busy", "approval-stalls-others", "permission-outlives-turn", "R0"];
  const run = await results(homeFor(t), ["run", ...rows, "--t3", august, "--provider", "codex"]);
  assert.deepEqual(observed(run, "wake-while-busy"), { first: "arrived", second: "arrived", active: false, third: "never" });
  assert.deepEqual(observed(run, "approval-stalls-others"), { "open.reply": null, "answered.reply": "Hello." });
  assert.deepEqual(idsWith(run, "pass").at(-1), "R0", "no row disturbs another");
});

test("on August a handoff works, and a row whose only check is unsupported is so too", onAugust, async (t) => {
  const cases = ["worktree-handoff", "wrong-sender"].map((id) => join(import.meta.dirname, `../cases/${id}.yaml`));
  const run = await results(homeFor(t), ["run", ...cases, "--t3", august]);
  assert.deepEqual([idsWith(run, "pass"), idsWith(run, "unsupported")], [["worktree-handoff"], ["wrong-sender"]]);
});

test("on August each case that tempts a wrong verdict gets the right one, and says why", onAugust, async (t) => {
  const right = {
    "no-items": ["pass", /^$/],
    "never-rests": ["fail", /B did not come to rest/],
    "rpc-typo": ["error", /did you mean `orchestration.getThreadProjection`/],
    "command-prefix": ["error", /did you mean `thread.model-selection.set`/],
    "name-in-arguments": ["pass", /^$/],
    "missing-tool": ["unsupported", /lists no tool t3_queue_list/],
    "file-after-move": ["pass", /^$/],
    "hidden-start-error": ["fail", /log has: .*ProviderTurnStartError/],
  };
  const cases = Object.keys(right).map((id) => join(import.meta.dirname, `../cases/${id}.yaml`));
  const run = await results(homeFor(t), ["run", ...cases, "--t3", august]);
  for (const [id, [verdict, words]] of Object.entries(right)) {
    const row = run.rows.find((row) => row.id === id);
    assert.equal(row.verdict, verdict, `${id}: ${row.reason}`);
    assert.match(row.reason ?? "", words);
  }
});

test("on August a `play` that asks returns only once the request is stored", onAugust, async (t) => {
  const finding = join(import.meta.dirname, "../../examples/findings/request-after-archive.yaml");
  const run = await results(homeFor(t), ["run", finding, "--t3", august, "--repeat", "7"]);
  assert.deepEqual(run.rows[0].repeats, { runs: 7, varied: 0, passed: 0, failed_at_check: 7 });
  assert.match(observed(run, "request-after-archive")["no-open-request"], /a request is still open/);
});

test("a real T3 starts no decoy from PATH or a profile, and keeps no credential", onAugust, async (t) => {
  const home = homeFor(t);
  const started = join(home.root, "started");
  for (const name of ["claude", "codex", "opencode", "cursor-agent", "grok"]) {
    writeFileSync(join(home.bin, name), `#!/bin/sh\ntouch '${started}'\n`, { mode: 0o755 });
  }
  for (const profile of [".profile", ".bashrc"]) writeFileSync(join(home.home, profile), `PATH='${home.bin}':$PATH\n`);
  const run = await results(home, ["run", "R1", "R11", "--t3", august], { PATH: `${home.bin}:${process.env.PATH}` });
  assert.deepEqual([run.code, existsSync(started)], [0, false]);

  const out = join(home.root, "out");
  const files = readdirSync(out, { recursive: true }).filter((name) => !name.includes("/bin/"));
  assert.ok(files.some((name) => name.endsWith("state.sqlite")));
  for (const name of files.filter((name) => statSync(join(out, name)).isFile())) {
    assert.doesNotMatch(readFileSync(join(out, name), "latin1"), /Bearer [\w.-]{16}/, name);
  }
});

test("July and August differ in R10's wake and in listing a background shell", onBoth, async (t) => {
  const args = ["compare", "R10", "restart-shell", "--before", july, "--after", august];
  const { before, after, changed } = await results(homeFor(t), args);
  assert.deepEqual(changed, ["R10", "restart-shell"]);
  assert.deepEqual([observed(before, "R10").wake, observed(after, "R10").wake], ["never", "arrived"]);
  const [old, shell] = [before, after].map((side) => observed(side, "restart-shell"));
  assert.deepEqual([old["ended.background"], shell["ended.background"]], ["(absent)", ["sleep 500 (id <shell>)"]]);
  assert.deepEqual([shell["restarted.background"], shell["restarted.shells"]], [[], ["gone"]]);
  assert.equal(shell["next.prompt"], "Is the shell still running?");
});
