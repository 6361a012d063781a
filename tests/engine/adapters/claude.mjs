import { readFileSync } from "node:fs";
import { Claude, clientUuid } from "../../fidelity/claude/client.mjs";

const FAILURES = { 401: "auth", 429: "usage-limit", 500: "server" };

function toolResult({ message, tool_use_result: details, tool_result_meta: [meta] = [{}] }) {
  const [{ content }] = message.content;
  if (meta.non_execution_kind) return meta.non_execution_kind === "permission-rule" && "denied";
  if (details?.agentId) return `report: ${details.content[0].text}`;
  if (meta.write_kind) return !content.includes("/plans/") && "wrote";
  if (meta.file_refusal) return "got nothing";
  if (details?.file) return `got: ${content}`;
  if (details?.task || details?.taskId || details?.plan || details?.answers || content.includes?.("<tool_use_error>"))
    return null;
  if (Array.isArray(content)) return `tool: ${content[0].text}`;
  if (details?.backgroundTaskId) return null;
  const [, code = 0, output = details?.stdout ?? content] = content.match(/^Exit code (\d+)\n?(.*)/s) ?? [];
  return `shell ${code}: ${output}`;
}

function request({ tool_name, input }) {
  if (tool_name === "ExitPlanMode") return `plan: ${input.plan}`;
  const [question] = input.questions ?? [];
  if (question) return `question: ${question.question} ${question.options.map(({ label }) => label)}`;
  return `asked: ${input.command ?? "a tool"}`;
}

function result({ is_error, terminal_reason, api_error_status, errors }) {
  if (terminal_reason?.startsWith("aborted")) return "interrupted";
  if (!is_error) return "completed";
  return api_error_status ? `failed: ${FAILURES[api_error_status]}` : `error: ${errors[0]}`;
}

export async function claude(stage, { asks, plans, mcp }) {
  const initialize = { forwardSubagentText: true, ...(mcp && { mcpServers: { lab: { type: "http", ...mcp } } }) };
  let client = await Claude.open(stage, {
    ask: asks || plans,
    flags: plans ? ["--permission-mode=plan"] : [],
    initialize,
  });
  const tasks = new Map();
  let session;
  const send = (content, priority) =>
    stage.write({ type: "user", message: { role: "user", content }, uuid: clientUuid(stage.serial()), priority });
  return {
    prompt: (text) => send(text),
    steer: (text) => send(text, "next"),
    interrupt: () => client.ask("interrupt"),
    permit: (allowed) =>
      client.permit(({ permission_suggestions }) => ({
        behavior: allowed ? "allow" : "deny",
        updatedPermissions: allowed === "always" ? permission_suggestions : undefined,
      })),
    choose: (choice) =>
      client.permit(({ input }) => ({
        behavior: "allow",
        updatedInput: { ...input, answers: { [input.questions[0].question]: choice } },
      })),
    todos: () => [...tasks.values()].filter(([, status]) => status !== "deleted"),
    resume() {
      client = new Claude(stage, { flags: ["--resume", session] });
    },
    fact(kind, frame) {
      session ??= frame.session_id;
      if (frame.session_id && frame.session_id !== session) return "another session";
      const block = frame.message?.content[0];
      switch (kind) {
        case "assistant:text":
          return !frame.is_api_error_message && `say: ${block.text}`;
        case "assistant:thinking":
          return `think: ${block.thinking}`;
        case "control_request:can_use_tool":
          return request(frame.request);
        case "user:tool_result": {
          const { task, taskId, statusChange } = frame.tool_use_result ?? {};
          if (task) tasks.set(task.id, [task.subject, "pending"]);
          if (taskId) tasks.get(taskId)[1] = statusChange.to;
          return toolResult(frame);
        }
        case "system:task_started":
          return frame.prompt && `subagent: ${frame.prompt}`;
        case "system:compact_boundary":
          return "compacted";
        case "rate_limit_event":
          return `limit: ${frame.rate_limit_info.utilization * 100}`;
        case "system:task_notification": {
          const code = frame.summary.match(/exit code (\d+)/)?.[1];
          return code && `shell ${code}: ${readFileSync(frame.output_file, "utf8").trim()}`;
        }
        case "result": {
          const tokens = frame.usage.input_tokens + frame.usage.output_tokens;
          return [tokens > 0 && `tokens: ${tokens}`, result(frame)];
        }
        default:
          return frame.response?.error && `error: ${frame.response.error}`;
      }
    },
  };
}
