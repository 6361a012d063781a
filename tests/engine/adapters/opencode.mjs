import { once } from "node:events";
import { get } from "node:http";
import { ALLOW_ALL, OpenCode } from "../../fidelity/opencode/client.mjs";

const FAILURES = { "provider.auth": "auth", "provider.quota": "usage-limit", "provider.internal": "server" };
/** The tokens of a reply whose script gives none. */
const NOMINAL = 15;

function toolResult({ content: [{ text }], metadata }) {
  if (metadata.toolCalls) return `tool: ${text}`;
  if (metadata.sessionID) return `report: ${text.split("\n").slice(1, -1).join("\n")}`;
  if (/^(Created|Wrote) file/.test(text)) return "wrote";
  if (text.startsWith("Read file") || "matches" in metadata) return `got: ${text}`;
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
      const { id, sessionID } = (await stage.next("permission.asked")).data;
      // A rejection with no message would also stop the turn.
      await client.request("POST", `/api/session/${sessionID}/permission/{id}/reply`, {
        id,
        body: allowed ? { decision: allowed === "always" ? "always" : "once" } : { decision: "reject", message: "No." },
      });
    },
    async choose(choice) {
      const { id, fields } = (await stage.next("form.created")).data.form;
      post("form/{id}/reply", { id, body: { answer: { [fields[0].key]: choice } } });
    },
    async resume() {
      client = Object.assign(await OpenCode.connect(stage), { sessionId });
      await client.request("GET", "/api/session/{session}");
    },
    pieces: () => stream.pieces,
    streamIsClosed: () => stream.closed,
    fact(kind, { data, status, reply }) {
      if (kind.startsWith("session.execution.") && data.sessionID !== sessionId) return null;
      switch (kind) {
        case "session.created":
          return data.parentID && `subagent: ${data.title}`;
        case "form.created": {
          const [{ description, options }] = data.form.fields;
          return `question: ${description} ${options.map(({ label }) => label)}`;
        }
        case "session.compaction.ended":
          return "compacted";
        case "session.step.ended": {
          const tokens = data.tokens.input + data.tokens.output;
          return tokens !== NOMINAL && `tokens: ${tokens}`;
        }
        case "session.text.ended":
          return `say: ${data.text}`;
        case "session.reasoning.ended":
          return `think: ${data.text}`;
        case "permission.asked":
          return `asked: ${data.action === "shell" ? data.resources[0] : "a tool"}`;
        case "session.tool.success":
          return toolResult(data);
        case "session.tool.failed":
          if (data.error.message.startsWith("File not found")) return "got nothing";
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
