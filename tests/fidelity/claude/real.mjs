// The real Claude Code, and the stub of the Messages API that it talks to.
import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { asked, grep, strings, words } from "../model.mjs";
import { PROGRAMS } from "../stage.mjs";

const NOBODY = 65534;

export function launch({ root, bin }, modelUrl) {
  const installed = join(PROGRAMS, "@anthropic-ai/claude-agent-sdk-linux-x64/claude");
  const off = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
  ];
  const env = {
    ...Object.fromEntries(off.map((name) => [name, "1"])),
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_MAX_RETRIES: "0",
  };
  if (process.getuid() !== 0) return { path: installed, env };
  // Claude Code refuses bypassPermissions to root, so it runs as nobody, who may be unable to read the checkout.
  const path = join(bin, "claude");
  copyFileSync(installed, path);
  execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, root]);
  return { path, env, user: { uid: NOBODY, gid: NOBODY } };
}

function moves({ project }) {
  const use = (name, input) => ({ tool: () => [name, input] });
  const planFile = (request) =>
    strings(request)
      .join("\n")
      .match(/\/\S+\/plans\/[\w-]+\.md/)?.[0];
  const tasks = new Map();
  return {
    edit: ({ path, text }) => [use("Write", { file_path: join(project, path), content: text })],
    read: (path) => [use("Read", { file_path: join(project, path) })],
    search: (search) => [use("Bash", { command: grep(search) })],
    question: (question) => [use("AskUserQuestion", { questions: [{ ...asked(question), multiSelect: false }] })],
    plan: (content) => [
      { tool: (request) => ["Write", { file_path: planFile(request), content }] },
      use("ExitPlanMode", {}),
    ],
    subagent: ({ task, background = false }) => [
      use("Agent", { description: task, prompt: task, subagent_type: "general-purpose", run_in_background: background }),
    ],
    compact: () => [{ say: "<summary>A summary.</summary>", last: true }],
    todo(items) {
      const dropped = [...tasks.keys()].filter((text) => !items.some((item) => item.text === text));
      return [...items, ...dropped.map((text) => ({ text, status: "deleted" }))].flatMap(({ text, status }) => {
        const isNew = !tasks.has(text);
        if (isNew) tasks.set(text, String(tasks.size + 1));
        return [
          ...(isNew ? [use("TaskCreate", { subject: text, description: text })] : []),
          ...(status === "pending" ? [] : [use("TaskUpdate", { taskId: tasks.get(text), status })]),
        ];
      });
    },
  };
}

function limitHeaders(percent) {
  const reset = Math.floor(Date.now() / 1000) + 3600;
  const headers = {
    status: "allowed_warning",
    reset,
    "representative-claim": "five_hour",
    "5h-utilization": percent / 100,
    "5h-reset": reset,
    "5h-surpassed-threshold": percent / 100,
  };
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
  );
}

function toolUse({ shell, call, tool }, request) {
  if (tool) return tool(request);
  if (call) return [`mcp__${call.server}__${call.tool}`, call.args];
  return [
    "Bash",
    { command: shell.run, description: shell.description ?? shell.run, run_in_background: shell.background },
  ];
}

/** The start of a step's content block, and its deltas. */
function block(step, id, request) {
  if (step.say) return [{ type: "text", text: "" }, words(step.say).map((text) => ({ type: "text_delta", text }))];
  if (step.think) {
    const deltas = words(step.think).map((thinking) => ({ type: "thinking_delta", thinking }));
    return [
      { type: "thinking", thinking: "", signature: "" },
      [...deltas, { type: "signature_delta", signature: "stub" }],
    ];
  }
  const [name, input] = toolUse(step, request);
  return [
    { type: "tool_use", id: id("toolu"), name, input: {} },
    [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
  ];
}

export const api = {
  path: "/v1/messages",
  errors: {
    auth: [401, { type: "error", error: { type: "authentication_error", message: "invalid x-api-key" } }],
    overloaded: [529, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
    "too-long": [400, { type: "error", error: { type: "invalid_request_error", message: "prompt is too long: 200001 tokens > 200000 maximum" } }],
  },
  moves,
  limitHeaders,
  reply({ steps, usage, request, send, id }) {
    const message = {
      id: id("msg"),
      type: "message",
      role: "assistant",
      model: request.model,
      content: [],
      stop_reason: null,
      stop_sequence: null,
      usage: { input_tokens: usage.input, output_tokens: 1 },
    };
    send({ type: "message_start", message });
    for (const [index, step] of steps.entries()) {
      if (step.sleep) return;
      const [start, deltas] = block(step, id, request);
      send({ type: "content_block_start", index, content_block: start });
      for (const delta of deltas) send({ type: "content_block_delta", index, delta });
      send({ type: "content_block_stop", index });
    }
    const reason = steps.some((step) => step.shell || step.call || step.tool) ? "tool_use" : "end_turn";
    send({
      type: "message_delta",
      delta: { stop_reason: reason, stop_sequence: null },
      usage: { output_tokens: usage.output },
    });
    send({ type: "message_stop" });
  },
};
