// It reads the wire itself: the client in tests/clients holds each frame against the schema, which faults must break.
import { choose } from "../../clients/acp-client.mjs";

const AUTH_REQUIRED = -32000;
const CHUNKS = { agent_message_chunk: "say", agent_thought_chunk: "think" };

const CAPABILITIES = { plan: {}, subagents: {}, elicitation: { form: {} }, session: { compaction: {}, notices: {} } };
const OPTIONS = { true: "allow_once", false: "reject_once", always: "allow_always" };
const FAILURES = { "Permission was denied.": "denied", "There is no such file.": "got nothing" };

/** The fact in an update that is neither a text nor a tool's. */
function news(update) {
  switch (update.sessionUpdate) {
    case "plan_update":
      return `plan: ${update.plan.content}`;
    case "subagent_update":
      return update.title && `subagent: ${update.title}`;
    case "compaction_update":
      return update.status === "completed" && "compacted";
    case "usage_update":
      return `tokens: ${update.used}`;
    case "notice":
      return `limit: ${parseInt(update.title)}`;
    default:
      return null;
  }
}

function toolResult({ rawOutput: output, content, status }) {
  const text = content?.[0]?.content.text;
  if (!output) return status === "completed" ? (content ? `got: ${text}` : "wrote") : FAILURES[text];
  return output.content ? `tool: ${content[0].content.text}` : `shell ${output.exitCode}: ${output.output.trim()}`;
}

export async function acp(stage, { asks, mcp }) {
  function send(method, params) {
    const id = stage.serial();
    stage.write({ jsonrpc: "2.0", id, method, params });
    return id;
  }
  const request = (method, params) => stage.next(`reply:${send(method, params)}`);
  function start() {
    stage.startJsonLines([], ({ method, id }) => method ?? `reply:${id}`);
    return request("initialize", { protocolVersion: 1, clientCapabilities: CAPABILITIES });
  }

  const headers = Object.entries(mcp?.headers ?? {}).map(([name, value]) => ({ name, value }));
  const place = {
    cwd: stage.home.project,
    mcpServers: mcp ? [{ type: "http", name: "lab", url: mcp.url, headers }] : [],
  };
  await start();
  const { sessionId } = (await request("session/new", place)).result;
  if (!asks) await request("session/set_mode", { sessionId, modeId: "allow" });
  const prompt = (words) => send("session/prompt", { sessionId, prompt: [{ type: "text", text: words }] });
  let text = "";
  let todos, report;
  return {
    prompt,
    steer: prompt,
    interrupt: () => stage.write({ jsonrpc: "2.0", method: "session/cancel", params: { sessionId } }),
    async permit(allowed) {
      const { id, params } = await stage.next("session/request_permission");
      stage.write({ jsonrpc: "2.0", id, result: { outcome: choose(OPTIONS[allowed])(params) } });
    },
    async choose(choice) {
      const { id, params } = await stage.next("elicitation/create");
      stage.write({
        jsonrpc: "2.0",
        id,
        result: { action: "accept", content: { [params.requestedSchema.required[0]]: choice } },
      });
    },
    todos: () => todos.map(({ content, status }) => [content, status]),
    async resume() {
      await start();
      await request("session/load", { sessionId, ...place });
    },
    fact(kind, { params, result, error }) {
      if (error) return error.code === AUTH_REQUIRED ? "failed: auth" : `error: ${error.message}`;
      if (result) return { end_turn: "completed", cancelled: "interrupted" }[result.stopReason];
      if (kind === "session/request_permission") return `asked: ${params.toolCall.rawInput?.command ?? "a tool"}`;
      if (kind === "elicitation/create")
        return `question: ${params.message} ${Object.values(params.requestedSchema.properties)[0].enum}`;
      const { update } = params;
      if (update.sessionUpdate === "tool_call_update") return toolResult(update);
      const verb = CHUNKS[update.sessionUpdate];
      if (update.sessionUpdate === "plan") todos = update.entries;
      if (update.state?.stopReason === "end_turn") return `report: ${report}`;
      if (!verb) return news(update);
      // Nothing marks a message's last chunk. The fake cuts only after a space, and no text in the table ends with one.
      text += update.content.text;
      if (text.endsWith(" ")) return null;
      const fact = `${verb}: ${text}`;
      if (params.sessionId !== sessionId) report = text;
      text = "";
      return fact;
    },
  };
}
