// `codex exec`, as a host calls it for titles and commit messages.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { script } from "../support/script.mjs";

function exec(t, args, input) {
  const { project, env, remove } = freshHome();
  t.after(remove);
  const schema = { type: "object", required: ["title"], properties: { title: { type: "string" } } };
  writeFileSync(join(project, "schema.json"), JSON.stringify(schema));
  const run = spawnSync(binary(), ["provider", "codex", "exec", ...args], { cwd: project, env, input, encoding: "utf8" });
  const file = join(project, "answer");
  return { ...run, answer: existsSync(file) ? readFileSync(file, "utf8") : null };
}

const FOR_A_TITLE = ["--ephemeral", "--skip-git-repo-check", "-s", "read-only", "--model", "gpt-5.5", "--config", 'model_reasoning_effort="low"'];
const STRUCTURED = [...FOR_A_TITLE, "--output-schema", "schema.json", "--output-last-message", "answer", "-"];

test("exec writes an answer of the given schema, or the script's own", (t) => {
  assert.deepEqual(JSON.parse(exec(t, STRUCTURED, "Name this thread.").answer), { title: "understudy" });
  assert.deepEqual(JSON.parse(exec(t, STRUCTURED, script([{ say: '{"title": "Mine"}' }])).answer), { title: "Mine" });
});

test("exec prints the last message for a prompt given as an argument", (t) => {
  const { status, stdout } = exec(t, ["--ephemeral", script([{ say: "First." }, { ask: "rm -r build" }, { say: "Last." }])]);
  assert.deepEqual([status, stdout], [0, "Last.\n"]);
});

test("exec fails with the cause, and writes no answer", (t) => {
  const { status, stderr, answer } = exec(t, STRUCTURED, script([{ fail: "auth" }]));
  assert.deepEqual([status, answer], [1, null]);
  assert.match(stderr, /401 Unauthorized/);
  assert.match(exec(t, ["--output-schema", "missing.json", "hello"]).stderr, /cannot read the output schema missing.json/);
});
