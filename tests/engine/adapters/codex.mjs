import { Codex } from "../../fidelity/codex/client.mjs";

function turnEnd({ status, error }) {
  if (!error) return status;
  const info = error.codexErrorInfo;
  if (info.httpConnectionFailed?.httpStatusCode === 401) return "failed: auth";
  const kind = { usageLimitExceeded: "usage-limit", internalServerError: "server" }[info];
  return kind ? `failed: ${kind}` : `error: ${error.message}`;
}

/** The tokens of a reply whose script gives none. */
const NOMINAL = 15;
const DECISIONS = { true: "accept", false: "decline", always: "acceptForSession" };

export async function codex(stage, { asks, plans, mcp }) {
  const servers = mcp && { lab: { url: mcp.url, http_headers: mcp.headers } };
  const config = { mcp_servers: servers, "tools.update_plan.enabled": true };
  const collaborationMode = plans ? { mode: "plan", settings: { model: "gpt-5.5" } } : undefined;
  let [asked, todos] = [];
  let client = await Codex.open(stage, { approvalPolicy: asks ? "untrusted" : "never", config });
  const { threadId } = client;
  let turnId;
  // A reply is read from the trace, and some never come.
  const send = (method, params) => void client.request(method, { threadId, ...params }).catch(() => {});
  return {
    prompt: (text) => send("turn/start", { input: [{ type: "text", text }], collaborationMode }),
    steer: (text) => send("turn/steer", { input: [{ type: "text", text }], expectedTurnId: turnId }),
    interrupt: () => send("turn/interrupt", { turnId }),
    permit: (allowed) => client.approve(DECISIONS[allowed], asked),
    choose: (choice) => client.answer("item/tool/requestUserInput", { answers: { [asked]: { answers: [choice] } } }),
    todos: () => todos.map(({ step, status }) => [step, status.replace("inProgress", "in_progress")]),
    async resume() {
      client = await Codex.connect(stage);
      await client.resume(threadId);
    },
    fact(kind, { params, error }) {
      const item = params?.item;
      switch (kind) {
        case "turn/started":
          if (params.threadId === threadId) turnId = params.turn.id;
          return null;
        case "item/completed:agentMessage":
          return `say: ${item.text}`;
        case "item/completed:reasoning":
          return `think: ${item.summary.join("")}`;
        case "item/commandExecution/requestApproval":
          asked = "commandExecution";
          return `asked: ${params.commandActions[0].command}`;
        case "item/fileChange/requestApproval":
          asked = "fileChange";
          return "asked: a tool";
        case "item/completed:fileChange":
          return { completed: "wrote", declined: "denied" }[item.status];
        case "item/tool/requestUserInput": {
          const [{ id, question, options }] = params.questions;
          asked = id;
          return `question: ${question} ${options.map(({ label }) => label)}`;
        }
        case "turn/plan/updated":
          todos = params.plan;
          return null;
        case "item/completed:plan":
          return `plan: ${item.text.trim()}`;
        case "item/completed:collabAgentToolCall":
          return item.prompt
            ? `subagent: ${item.prompt}`
            : item.status === "completed" && `report: ${Object.values(item.agentsStates)[0].message}`;
        case "item/completed:contextCompaction":
          return "compacted";
        case "thread/tokenUsage/updated":
          return params.tokenUsage.last.totalTokens !== NOMINAL && `tokens: ${params.tokenUsage.last.totalTokens}`;
        case "account/rateLimits/updated":
          return params.rateLimits.primary && `limit: ${params.rateLimits.primary.usedPercent}`;
        case "item/completed:commandExecution":
          return item.status === "declined"
            ? "denied"
            : `shell ${item.exitCode}: ${item.aggregatedOutput?.trim() ?? ""}`;
        case "item/completed:mcpToolCall":
          return `tool: ${item.result.content[0].text}`;
        case "turn/completed":
          return params.threadId === threadId && turnEnd(params.turn);
        default:
          return error && `error: ${error.message}`;
      }
    },
  };
}
