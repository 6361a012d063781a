// The real Codex, and the stub of the Responses API that it talks to.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { words } from "../model.mjs";
import { PROGRAMS } from "../stage.mjs";

export function launch({ home }, modelUrl) {
  const folder = join(home, ".codex");
  mkdirSync(folder);
  const config = `
    model = "gpt-5.5"
    model_provider = "stub"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false
    features = { plugins = false, apps = false }
    model_providers.stub = { name = "stub", base_url = "${modelUrl}/v1", wire_api = "responses", env_key = "STUB_KEY" }
  `;
  writeFileSync(join(folder, "config.toml"), config);
  return {
    path: join(PROGRAMS, "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"),
    env: { CODEX_HOME: folder, STUB_KEY: "dummy" },
  };
}

function functionCall({ shell, call }) {
  if (call) return { namespace: `mcp__${call.server}`, name: call.tool, arguments: JSON.stringify(call.args) };
  // Codex has no background flag: a command that outlasts its yield time is left running.
  return {
    name: "exec_command",
    arguments: JSON.stringify({ cmd: shell.run, yield_time_ms: shell.background ? 250 : 30000 }),
  };
}

export const api = {
  path: "/v1/responses",
  unauthorized: {
    error: { message: "Incorrect API key provided", type: "invalid_request_error", code: "invalid_api_key" },
  },
  reply({ steps, send, id }) {
    const response = { id: id("resp") };
    send({ type: "response.created", response });
    for (const step of steps) {
      if (step.sleep) return;
      if (step.say) {
        const item = { type: "message", role: "assistant", id: id("msg"), content: [] };
        send({ type: "response.output_item.added", item });
        for (const delta of words(step.say)) send({ type: "response.output_text.delta", delta });
        send({
          type: "response.output_item.done",
          item: { ...item, content: [{ type: "output_text", text: step.say }] },
        });
      } else if (step.think) {
        const item = { type: "reasoning", id: id("rs"), summary: [] };
        send({ type: "response.output_item.added", item });
        send({ type: "response.reasoning_summary_part.added", summary_index: 0 });
        for (const delta of words(step.think))
          send({ type: "response.reasoning_summary_text.delta", summary_index: 0, delta });
        send({
          type: "response.output_item.done",
          item: { ...item, summary: [{ type: "summary_text", text: step.think }] },
        });
      } else {
        send({
          type: "response.output_item.done",
          item: { type: "function_call", call_id: id("call"), ...functionCall(step) },
        });
      }
    }
    send({
      type: "response.completed",
      response: { ...response, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } },
    });
  },
};
