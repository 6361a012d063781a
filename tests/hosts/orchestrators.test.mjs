// takt and promptfoo, each through its own command line, and the SDK with which they would start OpenCode 1.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { createOpencodeServer } from "@opencode-ai/sdk/v2/server";
import { moveInto, place } from "./place.mjs";

const node = process.env.UNDERSTUDY_NODE ?? process.execPath;
const isRecent = Number(execFileSync(node, ["-p", "parseInt(process.versions.node)"], { encoding: "utf8" })) >= 24;
/** takt replaces the braces in a task, so this has none. */
const TOUCHES = "```understudy\n- shell: touch made\n- say: All done.\n```";
const QUIET = { NO_UPDATE_NOTIFIER: "1", PROMPTFOO_DISABLE_TELEMETRY: "1", PROMPTFOO_DISABLE_UPDATE: "1", PROMPTFOO_DISABLE_SHARING: "1" };

function run({ project, env }, program, args, more) {
  const options = { cwd: project, env: { ...env, ...QUIET, ANTHROPIC_API_KEY: "dummy", ...more } };
  const running = promisify(execFile)(node, [join(import.meta.dirname, "node_modules/.bin", program), ...args], options);
  running.child.stdin.end();
  return running;
}

for (const provider of ["claude", "claude-sdk"]) {
  test(`takt runs a workflow with its provider ${provider}`, async (t) => {
    const home = place(t, "claude");
    const step = { name: "work", edit: true, required_permission_mode: "full", instruction: "{task}", rules: [{ condition: "Done", next: "COMPLETE" }] };
    writeFileSync(join(home.project, "flow.yaml"), JSON.stringify({ name: "flow", max_steps: 2, initial_step: "work", steps: [step] }));
    mkdirSync(join(home.home, ".takt"));
    writeFileSync(join(home.home, ".takt/config.yaml"), JSON.stringify({ language: "en", claude_cli_path: home.fake, analytics: { enabled: false }, notification_sound: false }));
    const { stdout } = await run(home, "takt", ["--pipeline", "--skip-git", "--provider", provider, "--workflow", "./flow.yaml", "--task", TOUCHES]);
    assert.match(stdout, /All done\./);
    assert.ok(home.has("made"));
  });
}

test("promptfoo judges the fake's reply, and fails a wrong one", { skip: !isRecent && "UNDERSTUDY_NODE does not name Node 24" }, async (t) => {
  const home = place(t, "claude");
  const config = { path_to_claude_code_executable: home.fake, working_dir: home.project, append_allowed_tools: ["Bash"] };
  const tests = ["All done.", "Not done."].map((value) => ({ assert: [{ type: "equals", value }] }));
  writeFileSync(join(home.root, "promptfoo.json"), JSON.stringify({ prompts: [TOUCHES], providers: [{ id: "anthropic:claude-agent-sdk", config }], tests }));
  const args = ["eval", "--config", join(home.root, "promptfoo.json"), "--no-cache", "--output", join(home.root, "out.json")];
  // It looks for the SDK from the folder that it runs in.
  await assert.rejects(run({ ...home, project: import.meta.dirname }, "promptfoo", args), { code: 100 });
  const { results } = JSON.parse(readFileSync(join(home.root, "out.json"))).results;
  const seen = results.sort((one, other) => one.testIdx - other.testIdx).map(({ success, response, error }) => [success, response?.output ?? error]);
  assert.deepEqual(seen, [[true, "All done."], [false, "All done."]]);
  assert.ok(home.has("made"));
});

test("a host that speaks OpenCode 1 is refused by name, before its own time limit", async (t) => {
  const home = place(t, "opencode");
  moveInto({ ...home, env: { ...home.env, PATH: home.bin } });
  await assert.rejects(createOpencodeServer({ port: 0, timeout: 600_000 }), /exited with code 1[^]*lacks OpenCode 1's protocol/);
});
