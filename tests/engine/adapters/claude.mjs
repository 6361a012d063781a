import { readFileSync } from "node:fs";
import { Claude, clientUuid } from "../../fidelity/claude/client.mjs";

const FAILURES = { 401: "auth", 429: "usage-limit", 500: "server" };

function toolResult({ message, tool_use_result: details, tool_result_meta: [meta] }) {
  const [{ content }] = message.content;
  if (meta.non_execution_kind) return meta.non_execution_kind === "permission-rule" && "denied";
  if (Array.isArray(content)) return `tool: ${content[0].text}`;
  if (details.backgroundTaskId) return null;
  const [, code = 0, output = details.stdout] = content.match(/^Exit code (\d+)\n?(.*)/s) ?? [];
  return `shell ${code}: ${output}`;
}

function result({ is_error, terminal_reason, api_error_status, errors }) {
  if (terminal_reason?.startsWith("aborted")) return "interrupted";
  if (!is_error) return "completed";
  return api_error_status ? `failed: ${FAILURES[api_error_status]}` : `error: ${errors[0]}`;
}

export async function claude(stage, { asks, mcp }) {
  const initialize = mcp && { mcpServers: { lab: { type: "http", ...mcp } } };
  let client = await Claude.open(stage, { ask: asks, initialize });
  let session;
  const send = (content, priority) =>
    stage.write({ type: "user", message: { role: "user", content }, uuid: clientUuid(stage.serial()), priority });
  return {
    prompt: (text) => send(text),
    steer: (text) => send(text, "next"),
    interrupt: () => client.ask("interrupt"),
    permit: (allowed) => client.permit(() => ({ behavior: allowed ? "allow" : "deny" })),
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
          return `asked: ${frame.request.input.command ?? "a tool"}`;
        case "user:tool_result":
          return toolResult(frame);
        case "system:task_notification": {
          const code = frame.summary.match(/exit code (\d+)/)?.[1];
          return code && `shell ${code}: ${readFileSync(frame.output_file, "utf8").trim()}`;
        }
        case "result":
          return result(frame);
        default:
          return frame.response?.error && `error: ${frame.response.error}`;
      }
    },
  };
}
