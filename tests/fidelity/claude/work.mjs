// The cases in which Claude Code works with its own tools.
import {
  AFTER,
  CHANGE,
  BESIDE,
  compaction,
  CREATE,
  OLD,
  PIXEL,
  PLAN,
  QUESTION,
  READ,
  READS,
  SEARCHES,
  SUBAGENT,
  TODOS,
  USAGE,
} from "../steps.mjs";
import { Claude } from "./client.mjs";

const PLAN_MODE = ["--permission-mode=plan"];

export const allow = ({ input }) => ({ behavior: "allow", updatedInput: input });
const allowForGood = (request) => ({ ...allow(request), updatedPermissions: request.permission_suggestions });
const deny = () => ({ behavior: "deny", message: "Not today." });

/** Plays `steps` in a project with one file, gives the `answers` in turn, and records the `files`. */
export const workCase =
  (steps, { answers = [], files = [], ...options } = {}) =>
  async (stage) => {
    stage.putFile(...OLD);
    const claude = await Claude.open(stage, { ask: answers.length > 0, ...options });
    await claude.prompt(steps);
    for (const answer of answers) await claude.permit(answer);
    await claude.turnEnd();
    for (const name of files) stage.fileText(name);
    await claude.quit();
  };

const files = [CREATE.edit.path, CHANGE.edit.path];

export const work = {
  edit: workCase([CREATE, CHANGE, AFTER], { files }),
  "edit denied, then allowed": workCase([CREATE, CHANGE, AFTER], { files, answers: [deny, allow] }),
  "edit allowed for the session": workCase([CREATE, CHANGE, AFTER], { files, answers: [allowForGood] }),
  "edit where edits are accepted": workCase([CREATE, AFTER], {
    files,
    ask: true,
    flags: ["--permission-mode=acceptEdits"],
  }),
  "edit in plan mode": workCase([CREATE, AFTER], { files, answers: [deny], flags: PLAN_MODE }),
  "edit with nobody to ask": workCase([CREATE, AFTER], { files, flags: PLAN_MODE }),
  read: workCase([...READS, AFTER], { ask: true }),
  search: workCase([...SEARCHES, AFTER], { ask: true }),
  todo: workCase([...TODOS, AFTER], { ask: true }),
  "plan approved": workCase([PLAN, AFTER], { answers: [allow], flags: PLAN_MODE }),
  "plan refused": workCase([PLAN, AFTER], { answers: [deny], flags: PLAN_MODE }),
  "question answered": workCase([QUESTION, AFTER], {
    answers: [({ input }) => allow({ input: { ...input, answers: { [QUESTION.question.text]: "Blue" } } })],
  }),
  "question allowed with no answer": workCase([QUESTION, AFTER], { answers: [allow] }),
  "question with nobody to ask": workCase([QUESTION, AFTER]),
  subagent: workCase([SUBAGENT, AFTER]),
  "subagent whose text is forwarded": workCase([SUBAGENT, AFTER], { initialize: { forwardSubagentText: true } }),
  "subagent that asks": workCase([{ subagent: { task: "Write.", steps: [CREATE, { say: "Written." }] } }, AFTER], {
    files,
    answers: [allow],
  }),
  compact: workCase(compaction(190000)),
  "subagent in the background": workCase([BESIDE, AFTER]),
  retry: workCase(["retry", AFTER], { env: { CLAUDE_CODE_MAX_RETRIES: "10" } }),
  "too long": workCase([{ fail: "too-long" }]),
  async "compact as a prompt"(stage) {
    const claude = await Claude.open(stage);
    await claude.turn([AFTER]);
    await claude.turn([], { message: { role: "user", content: [{ type: "text", text: "/compact" }] } });
    await claude.quit();
  },
  "standard error": workCase([{ stderr: "A warning." }, AFTER]),
  // Only a subscription has these limits.
  rate_limit: workCase([{ rate_limit: 90 }, AFTER], {
    env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" },
  }),

  async usage(stage) {
    const claude = await Claude.open(stage);
    for (const say of ["One.", "Two."]) {
      const { usage, modelUsage } = await claude.turn([USAGE, { say }]);
      const [{ inputTokens, outputTokens }] = Object.values(modelUsage);
      stage.fact("tokens", { turn: [usage.input_tokens, usage.output_tokens], session: [inputTokens, outputTokens] });
    }
    await claude.quit();
  },

  async "shell allowed for good, in this process and the next"(stage) {
    const shell = { shell: { run: "sh -c true" } };
    const first = await Claude.open(stage, { ask: true });
    await first.prompt([shell, shell, AFTER]);
    await first.permit(allowForGood);
    await first.turnEnd();
    await first.quit();
    stage.fileText(".claude/settings.local.json");
    const second = await Claude.open(stage, { ask: true });
    await second.turn([shell, { say: "Not asked." }]);
    await second.quit();
  },

  async "MCP tool allowed for good"(stage) {
    const { url } = await stage.mcpServer();
    const call = { call: { server: "lab", tool: "echo", args: { text: "hello" } } };
    const flags = ["--mcp-config", JSON.stringify({ mcpServers: { lab: { type: "http", url } } })];
    await workCase([call, call, AFTER], { flags, answers: [allowForGood] })(stage);
  },

  async "subagent interrupted"(stage) {
    stage.putFile(...OLD);
    const claude = await Claude.open(stage);
    await claude.prompt([{ subagent: { task: "Wait.", steps: [READ, { sleep: "600s" }] } }]);
    await stage.next("user:tool_result");
    await claude.control("interrupt");
    await claude.turnEnd();
    await claude.quit();
  },

  async "image attached"(stage) {
    const claude = await Claude.open(stage);
    await claude.turn([AFTER], {
      attachments: [{ type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } }],
    });
    await claude.quit();
  },
};
