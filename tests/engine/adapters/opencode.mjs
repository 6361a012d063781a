import { once } from "node:events";
import { get } from "node:http";
import { ALLOW_ALL, OpenCode } from "../../fidelity/opencode/client.mjs";

const FAILURES = { "provider.auth": "auth", "provider.quota": "usage-limit", "provider.internal": "server" };

function toolResult({ content: [{ text }], metadata }) {
  if (metadata.toolCalls) return `tool: ${text}`;
  return metadata.status === "completed" && `shell ${metadata.exit}: ${text === "(no output)" ? "" : text.trim()}`;
}

/** A second subscriber, which sees the stream's pieces and its end. */
async function tap({ url, headers }) {
  const [response] = await once(get(url, { headers }), "response");
  const seen = { pieces: 0, closed: false };
  response.on("data", () => seen.pieces++).on("close", () => (seen.closed = true));
  return seen;
}

export async function opencode(stage, { asks, mcp }) {
  let client = await OpenCode.open(stage, [{ ...ALLOW_ALL, effect: asks ? "ask" : "allow" }]);
  const { sessionId } = client;
  if (mcp) {
    const body = { config: { type: "remote", ...mcp } };
    await client.request("PUT", "/api/experimental/mcp/{id}", { id: "lab", located: true, body });
  }
  const stream = await tap(client.events);
  // A reply is read from the trace, and some never come.
  const post = (route, options) =>
    void client.request("POST", `/api/session/{session}/${route}`, options).catch(() => {});
  return {
    prompt: (text) => post("prompt", { body: { text } }),
    steer: (text) => post("prompt", { body: { text, delivery: "steer" } }),
    interrupt: () => post("interrupt"),
    async permit(allowed) {
      const { id } = (await stage.next("permission.asked")).data;
      // A rejection with no message would also stop the turn.
      post("permission/{id}/reply", {
        id,
        body: allowed ? { decision: "once" } : { decision: "reject", message: "No." },
      });
    },
    async resume() {
      client = Object.assign(await OpenCode.connect(stage), { sessionId });
      await client.request("GET", "/api/session/{session}");
    },
    pieces: () => stream.pieces,
    streamIsClosed: () => stream.closed,
    fact(kind, { data, status, reply }) {
      switch (kind) {
        case "session.text.ended":
          return `say: ${data.text}`;
        case "session.reasoning.ended":
          return `think: ${data.text}`;
        case "permission.asked":
          return `asked: ${data.action === "shell" ? data.resources[0] : "a tool"}`;
        case "session.tool.success":
          return toolResult(data);
        case "session.tool.failed":
          return data.error.type === "permission.rejected" && "denied";
        case "session.inbox.enqueued": {
          const { metadata, text } = data.item.payload;
          return (
            metadata?.source === "shell" && `shell ${metadata.exit}: ${text.split("\n").slice(1, -1).join("\n").trim()}`
          );
        }
        case "session.execution.succeeded":
          return "completed";
        case "session.execution.interrupted":
          return "interrupted";
        case "session.execution.failed":
          return FAILURES[data.error.type] ? `failed: ${FAILURES[data.error.type]}` : `error: ${data.error.message}`;
        default:
          return status >= 400 && `error: ${reply.message}`;
      }
    },
  };
}
