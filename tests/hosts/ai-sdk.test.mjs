// The AI SDK's providers for Claude Code and for the Codex CLI.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText } from "ai";
import { claudeCode } from "ai-sdk-provider-claude-code";
import { codexExec, createCodexAppServer } from "ai-sdk-provider-codex-cli";
import { script } from "../support/script.mjs";
import { moveInto, place } from "./place.mjs";

const TOUCHES = script([{ shell: "touch allowed" }, { shell: "touch denied" }, { say: "Done." }]);
const AGAIN = script([{ say: "Again." }]);

function enter(t, program) {
  const home = place(t, program);
  moveInto(home);
  return home;
}

test("the provider for Claude Code plays a turn, is asked about each shell, and resumes", async (t) => {
  const home = enter(t, "claude");
  const canUseTool = async (_, input) =>
    input.command.endsWith("allowed") ? { behavior: "allow", updatedInput: input } : { behavior: "deny", message: "No." };
  const settings = { pathToClaudeCodeExecutable: home.fake, cwd: home.project, canUseTool };
  const first = await generateText({ model: claudeCode("sonnet", settings), prompt: TOUCHES });
  assert.deepEqual([first.text, home.has("allowed"), home.has("denied")], ["Done.", true, false]);

  const { sessionId } = first.providerMetadata["claude-code"];
  const next = await generateText({ model: claudeCode("sonnet", { ...settings, resume: sessionId }), prompt: AGAIN });
  assert.deepEqual([next.text, next.providerMetadata["claude-code"].sessionId], ["Again.", sessionId]);
});

test("the provider for Codex's app-server plays a turn, is asked about each shell, and resumes", async (t) => {
  const home = enter(t, "codex");
  const onCommandExecutionApproval = async ({ params }) => ({
    decision: params.command.includes("allowed") ? "accept" : "decline",
  });
  const settings = { codexPath: home.fake, cwd: home.project, approvalPolicy: "untrusted", threadMode: "persistent", logger: false };
  async function turn(prompt, options) {
    const provider = createCodexAppServer({ defaultSettings: { ...settings, serverRequests: { onCommandExecutionApproval } } });
    const generated = generateText({ model: provider("gpt-5.5"), prompt, providerOptions: { "codex-app-server": options } });
    const { text, providerMetadata } = await generated.finally(() => provider.close());
    return { text, threadId: providerMetadata["codex-app-server"].threadId };
  }
  const { text, threadId } = await turn(TOUCHES, {});
  assert.deepEqual([text, home.has("allowed"), home.has("denied")], ["Done.", true, false]);
  assert.deepEqual(await turn(AGAIN, { threadId }), { text: "Again.", threadId });
});

test("the provider for `codex exec` plays a turn with a tool", async (t) => {
  const home = enter(t, "codex");
  const model = codexExec("gpt-5.5", { codexPath: home.fake, cwd: home.project });
  const { text } = await generateText({ model, prompt: script([{ edit: { path: "made", text: "" } }, { say: "Done." }]) });
  assert.deepEqual([text, home.has("made")], ["Done.", true]);
});
