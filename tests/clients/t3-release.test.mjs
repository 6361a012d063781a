// A home that only `understudy register` has added the fake to works in the released T3.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";
import { T3, sealedEnvironment, startT3 } from "./t3-release.mjs";

const RULES = join(import.meta.dirname, "../../examples/rules.yaml");
const MODELS = { claude: "claude-sonnet-4-6", codex: "gpt-5.5" };
const REAL_PROVIDERS = ["codex", "claudeAgent", "cursor", "grok", "opencode", "antigravity"];
const MODES = { runtimeMode: "full-access", interactionMode: "default" };

/** A person's own settings, saved with a BOM, CRLF, a comment and a trailing comma. Titles go to `modelSelection`. */
function ownSettings(modelSelection) {
  const providers = Object.fromEntries(REAL_PROVIDERS.map((name) => [name, { enabled: false }]));
  return [
    "\uFEFF{",
    "  // No real agent, and no network.",
    `  "providers": ${JSON.stringify(providers)},`,
    '  "enableProviderUpdateChecks": false,',
    `  "textGenerationModelSelection": ${JSON.stringify(modelSelection)},`,
    "}",
  ].join("\r\n");
}

/** Sends a prompt, and returns the last reply once its turn has completed. */
async function turn(t3, threadId, text) {
  const earlier = (await t3.thread(threadId)).latestTurn?.turnId;
  const message = { messageId: randomUUID(), role: "user", text, attachments: [] };
  await t3.dispatch("thread.turn.start", { threadId, message, ...MODES });
  const thread = await waitFor("the turn to end", async () => {
    const now = await t3.thread(threadId);
    assert.equal(now.session?.lastError ?? null, null);
    const ended = now.latestTurn?.completedAt && now.latestTurn.turnId !== earlier;
    return ended && now.session.status !== "running" && !now.messages.at(-1).streaming && now;
  });
  assert.equal(thread.latestTurn.state, "completed");
  return thread.messages.findLast(({ role }) => role === "assistant")?.text;
}

for (const [provider, model] of Object.entries(MODELS)) {
  test(`T3 0.0.42 with the registered ${provider} fake`, async (t) => {
    const home = freshHome();
    let stop;
    t.after(async () => {
      await stop?.();
      home.remove();
    });
    const env = sealedEnvironment(home);
    const t3Home = join(home.home, "my t3");
    const modelSelection = { instanceId: `understudy-${provider}`, model };
    mkdirSync(join(t3Home, "userdata"), { recursive: true });
    writeFileSync(join(t3Home, "userdata/settings.json"), ownSettings(modelSelection));
    // This build does not know ACP's driver, and that must not spoil the others.
    execFileSync(binary(), ["register", "--home", t3Home, "--provider", `${provider},acp`, "--rules", RULES], { env });

    const t3 = await startT3({ t3Home, cwd: home.project, env, atEnd: (end) => (stop = end) });
    const [projectId, threadId] = [randomUUID(), randomUUID()];
    await t3.dispatch("project.create", { projectId, title: "project", workspaceRoot: home.project });
    const thread = { threadId, projectId, title: "New thread", modelSelection, branch: null, worktreePath: null };
    await t3.dispatch("thread.create", { ...thread, ...MODES });

    await t.test("reports it as ready", async () => {
      // T3 stores here what it tells its clients. `warning` is the status before the probe.
      const file = join(t3Home, "caches", `${modelSelection.instanceId}.json`);
      const report = await waitFor("the probe", () => {
        const stored = existsSync(file) && JSON.parse(readFileSync(file, "utf8"));
        return stored.status !== "warning" && stored;
      });
      assert.equal(report.status, "ready", report.message);
      assert.equal(report.displayName, `Understudy (${provider})`);
    });

    await t.test("completes a scripted turn", async () => {
      const steps = [{ shell: "echo ran > proof" }, { say: "As scripted." }];
      assert.equal(await turn(t3, threadId, script(steps)), "As scripted.");
      assert.equal(readFileSync(join(home.project, "proof"), "utf8"), "ran\n");
    });

    await t.test("gets the thread's title from a one-shot call", async () => {
      const title = await waitFor("a title", async () => {
        const now = await t3.thread(threadId);
        return now.title !== thread.title && now.title;
      });
      assert.equal(title, "understudy");
    });

    await t.test("answers a plain prompt by the rules", async () => {
      assert.equal(await turn(t3, threadId, "run `sleep 120` in Bash then reply done"), "done");
    });
  });
}

test("run refuses T3 0.0.42 as the older orchestrator, and points to register", (t) => {
  const home = freshHome();
  t.after(home.remove);
  const options = { cwd: home.project, env: sealedEnvironment(home), encoding: "utf8" };
  const { status, stderr } = spawnSync(binary(), ["run", "R0", "--t3", T3], options);
  assert.equal(status, 3, stderr);
  assert.match(stderr, /T3 0\.0\.42 has the older orchestrator.*understudy register/s);
});
