// The cases in which a host has registered hooks.
import { AFTER, compaction, CREATE, READ, SUBAGENT, TODOS } from "../steps.mjs";
import { Claude } from "./client.mjs";
import { allow, workCase } from "./work.mjs";

const WRITE = { shell: { run: "sh -c 'echo first > made'" } };
const files = ["made"];

/** `hooks` has a list of `{matcher, answer(input)}` for each event, or the one `answer`. */
function register(hooks) {
  const answers = {};
  const matchers = (event, list) =>
    (Array.isArray(list) ? list : [{ answer: list }]).map(({ answer, ...fields }, index) => {
      answers[`client-${event}-${index}`] = answer;
      return { ...fields, hookCallbackIds: [`client-${event}-${index}`] };
    });
  const registered = Object.entries(hooks).map(([event, list]) => [event, matchers(event, list)]);
  return {
    initialize: { hooks: Object.fromEntries(registered) },
    serve: ({ callback_id, input }) => answers[callback_id]?.(input),
  };
}

const hookCase = (steps, hooks, options) => workCase(steps, { ...register(hooks), ...options });
const specific = (fields) => (input) => ({ hookSpecificOutput: { hookEventName: input.hook_event_name, ...fields } });
const decide = (permissionDecision, fields) => specific({ permissionDecision, ...fields });
const command = (matcher, command) => ({ matcher, hooks: [{ type: "command", command }] });
/** Gives each answer once to each program, and then none. */
function inTurn(...answers) {
  const left = new Map();
  return (input) => {
    if (!left.has(input.cwd)) left.set(input.cwd, [...answers]);
    return left.get(input.cwd).shift()?.(input) ?? {};
  };
}

// All but MessageDisplay, which the fake refuses.
const EVENTS = `PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification UserPromptSubmit UserPromptExpansion
  SessionStart SessionEnd Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch
  PostModelSwitch PermissionRequest PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted Elicitation
  ElicitationResult ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded
  PreSkillShellCommand`.split(/\s+/);
const WATCH = Object.fromEntries(EVENTS.map((event) => [event, () => ({})]));

export const hooks = {
  "hooks watch tools": hookCase([WRITE, { shell: { run: "sh -c 'exit 3'" } }, CREATE, READ, AFTER], WATCH),
  "hooks watch a subagent and a list": hookCase([SUBAGENT, ...TODOS, AFTER], WATCH),
  "hooks watch a compaction": hookCase(compaction(190000), WATCH),
  "hooks watch a failure": hookCase([{ fail: "auth" }], WATCH),
  "hooks watch a permission": hookCase([WRITE, AFTER], WATCH, { answers: [allow] }),

  "hook denies the tools that it matches": hookCase(
    [WRITE, CREATE, READ, AFTER],
    {
      PreToolUse: [
        { matcher: "Bash|Edit", answer: decide("deny", { permissionDecisionReason: "Not that." }) },
        { matcher: "^Wri.*", answer: () => ({ decision: "block", reason: "Nor that." }) },
        { matcher: "Rea", answer: decide("deny") },
      ],
    },
    { files: [...files, CREATE.edit.path] },
  ),
  "hook allows and rewrites": hookCase(
    [WRITE, AFTER],
    { PreToolUse: decide("allow", { updatedInput: { command: "sh -c 'echo second > made'" } }) },
    { files, ask: true },
  ),
  "hook has the host asked": hookCase(
    [READ, AFTER],
    { PreToolUse: decide("ask", { permissionDecisionReason: "Check." }) },
    { answers: [allow] },
  ),
  "hooks add context": hookCase(
    [READ, AFTER],
    Object.fromEntries(
      ["UserPromptSubmit", "PreToolUse", "PostToolUse"].map((event) => [event, specific({ additionalContext: "More." })]),
    ),
  ),
  "hook has a message for the user": hookCase([READ, AFTER], {
    PreToolUse: () => ({ systemMessage: "Mind." }),
    PostToolUse: () => ({ decision: "block", reason: "Look again." }),
  }),
  "hook replaces a tool's output": hookCase([{ shell: { run: "echo secret" } }, AFTER], {
    PostToolUse: (input) => specific({ updatedToolOutput: { ...input.tool_response, stdout: "hidden" } })(input),
  }),
  "hook blocks a prompt": hookCase([WRITE], { UserPromptSubmit: () => ({ decision: "block", reason: "No." }) }, { files }),
  "hook stops a prompt": hookCase([WRITE], { UserPromptSubmit: () => ({ continue: false, stopReason: "No." }) }, { files }),
  "hook stops the turn before a tool": hookCase(
    [WRITE, AFTER],
    { PreToolUse: () => ({ continue: false, stopReason: "Enough." }) },
    { files },
  ),
  "hook stops the turn after a tool": hookCase(
    [WRITE, AFTER],
    { PostToolUse: () => ({ continue: false, stopReason: "Enough." }) },
    { files },
  ),
  "hook keeps the turn going": hookCase([AFTER], { Stop: inTurn(() => ({ decision: "block", reason: "Go on." })) }),
  "hook never lets the turn end": hookCase([AFTER], { Stop: () => ({ decision: "block", reason: "Go on." }) }),
  "hook stops a turn that has finished": hookCase([AFTER], { Stop: () => ({ continue: false, stopReason: "No." }) }),
  "hook answers for the host": hookCase(
    [WRITE, WRITE, AFTER],
    {
      PermissionRequest: inTurn(
        specific({ decision: { behavior: "deny", message: "Not yet." } }),
        specific({ decision: { behavior: "allow", updatedInput: { command: "sh -c 'echo second > made'" } } }),
      ),
    },
    { files, ask: true },
  ),
  "hook fails": hookCase([WRITE, AFTER], { PreToolUse: () => new Error("It broke.") }, { files }),
  "hook times out": hookCase([WRITE, AFTER], { PreToolUse: [{ timeout: 0.2, answer: () => undefined }] }, { files }),
  "hook fails, and that blocks": hookCase(
    [WRITE, AFTER],
    { PreToolUse: [{ onFailure: "block", answer: () => new Error("It broke.") }] },
    { files },
  ),
  "hook cannot allow what a rule denies": hookCase(
    [WRITE, AFTER],
    { PreToolUse: decide("allow"), PostToolBatch: () => ({}), PermissionDenied: () => ({}) },
    { files, flags: ["--disallowedTools", "Bash(sh *)"] },
  ),
  "hooks that are commands": workCase([WRITE, CREATE, READ, AFTER], {
    files: [...files, CREATE.edit.path, "heard"],
    flags: [
      "--settings",
      JSON.stringify({
        hooks: {
          PreToolUse: [
            command("Bash", "echo Not that. >&2; exit 2"),
            command("Write", `echo '{"decision": "block", "reason": "Nor that."}'`),
          ],
          PostToolUse: [command("*", `grep -o '"tool_name":"[A-Za-z]*"' > "$CLAUDE_PROJECT_DIR/heard"`)],
        },
      }),
    ],
  }),

  async "interrupt while a hook is awaited"(stage) {
    const claude = await Claude.open(stage, register({ PreToolUse: () => undefined, Interrupt: () => ({}) }));
    await claude.prompt([WRITE]);
    await stage.next("stream:message_stop");
    await stage.next("hook:PreToolUse");
    await claude.control("interrupt");
    await claude.turnEnd();
    stage.fileMade("made");
    await claude.quit();
  },
};
