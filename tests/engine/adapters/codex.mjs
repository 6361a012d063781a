import { Codex } from "../../fidelity/codex/client.mjs";

function turnEnd({ status, error }) {
  if (!error) return status;
  const info = error.codexErrorInfo;
  if (info.httpConnectionFailed?.httpStatusCode === 401) return "failed: auth";
  const kind = { usageLimitExceeded: "usage-limit", internalServerError: "server" }[info];
  return kind ? `failed: ${kind}` : `error: ${error.message}`;
}

export async function codex(stage, { asks, mcp }) {
  const config = mcp && { mcp_servers: { lab: { url: mcp.url, http_headers: mcp.headers } } };
  let client = await Codex.open(stage, { approvalPolicy: asks ? "untrusted" : "never", config });
  const { threadId } = client;
  let turnId;
  // A reply is read from the trace, and some never come.
  const send = (method, params) => void client.request(method, { threadId, ...params }).catch(() => {});
  return {
    prompt: (text) => send("turn/start", { input: [{ type: "text", text }] }),
    steer: (text) => send("turn/steer", { input: [{ type: "text", text }], expectedTurnId: turnId }),
    interrupt: () => send("turn/interrupt", { turnId }),
    permit: (allowed) => client.approve(allowed ? "accept" : "decline"),
    async resume() {
      client = await Codex.connect(stage);
      await client.resume(threadId);
    },
    fact(kind, { params, error }) {
      const item = params?.item;
      switch (kind) {
        case "turn/started":
          turnId = params.turn.id;
          return null;
        case "item/completed:agentMessage":
          return `say: ${item.text}`;
        case "item/completed:reasoning":
          return `think: ${item.summary.join("")}`;
        case "item/commandExecution/requestApproval":
          return `asked: ${params.commandActions[0].command}`;
        case "item/completed:commandExecution":
          return item.status === "declined"
            ? "denied"
            : `shell ${item.exitCode}: ${item.aggregatedOutput?.trim() ?? ""}`;
        case "item/completed:mcpToolCall":
          return `tool: ${item.result.content[0].text}`;
        case "turn/completed":
          return turnEnd(params.turn);
        default:
          return error && `error: ${error.message}`;
      }
    },
  };
}
