// The real Codex, and the stub of the Responses API that it talks to.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freshHome } from "../../support/home.mjs";
import { asked, grep, OPENAI_ERRORS, strings, words } from "../model.mjs";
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
    model_providers.stub = { name = "stub", base_url = "${modelUrl}/v1", wire_api = "responses", env_key = "STUB_KEY", request_max_retries = 0 }
  `;
  writeFileSync(join(folder, "config.toml"), config);
  return {
    path: join(PROGRAMS, "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"),
    env: { CODEX_HOME: folder, STUB_KEY: "dummy" },
  };
}

/** The schema of the app-server's protocol, as the program itself writes it. */
export function generateSchema() {
  const home = freshHome();
  try {
    // No model is called, so its address is never used.
    const { path, env } = launch(home, "http://127.0.0.1");
    const args = ["app-server", "generate-json-schema", "--experimental", "--out", home.project];
    execFileSync(path, args, { env: { ...home.env, ...env }, stdio: "pipe" });
    return JSON.parse(readFileSync(join(home.project, "codex_app_server_protocol.schemas.json"), "utf8"));
  } finally {
    home.remove();
  }
}

function moves({ project }) {
  const use = (name, args, namespace) => ({ tool: () => ({ namespace, name, arguments: JSON.stringify(args) }) });
  const marked = (mark, text) => text.replace(/^(?=.)/gm, mark);
  function patch({ path, text }) {
    const file = join(project, path);
    const change = existsSync(file)
      ? `*** Update File: ${path}\n@@\n${marked("-", readFileSync(file, "utf8"))}`
      : `*** Add File: ${path}\n`;
    return {
      type: "custom_tool_call",
      name: "apply_patch",
      input: `*** Begin Patch\n${change}${marked("+", text)}*** End Patch\n`,
    };
  }
  const spawned = (request) =>
    strings(request)
      .join()
      .match(/.*"agent_id":"([^"]+)"/s)[1];
  return {
    edit: (edit) => [{ tool: () => patch(edit) }],
    read: (path) => [use("exec_command", { cmd: `cat ${path}` })],
    search: (search) => [use("exec_command", { cmd: grep(search) })],
    todo: (items) => [use("update_plan", { plan: items.map(({ text, status }) => ({ step: text, status })) })],
    plan: (text) => [{ say: `<proposed_plan>\n${text}\n</proposed_plan>` }],
    question: (question) => [use("request_user_input", { questions: [{ id: "answer", ...asked(question) }] })],
    subagent: ({ task, background }) => [
      use("spawn_agent", { message: task }, "multi_agent_v1"),
      ...(background ? [] : [{ tool: (request) => use("wait_agent", { targets: [spawned(request)] }, "multi_agent_v1").tool() }]),
    ],
    compact: () => [{ say: "A summary.", last: true }],
  };
}

const limitHeaders = (percent) => ({
  "x-codex-primary-used-percent": percent,
  "x-codex-primary-window-minutes": 300,
  "x-codex-primary-reset-at": Math.floor(Date.now() / 1000) + 3600,
});

function functionCall({ shell, call, tool }, request) {
  if (tool) return tool(request);
  if (call) return { namespace: `mcp__${call.server}`, name: call.tool, arguments: JSON.stringify(call.args) };
  // Codex has no background flag: a command that outlasts its yield time is left running.
  return {
    name: "exec_command",
    arguments: JSON.stringify({ cmd: shell.run, yield_time_ms: shell.background ? 250 : 30000 }),
  };
}

export const api = {
  path: "/v1/responses",
  errors: OPENAI_ERRORS,
  moves,
  limitHeaders,
  reply({ steps, usage: { input, output }, request, send, id }) {
    const response = { id: id("resp") };
    send({ type: "response.created", response });
    for (const step of steps) {
      if (step.sleep) return;
      if (step.say) {
        // A model keeps to the schema that it is sent. The cases have one, and this is the fake's value for it.
        if (request.text?.format?.schema && !step.say.startsWith("{")) step.say = '{"title":"understudy"}';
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
          item: { type: "function_call", call_id: id("call"), ...functionCall(step, request) },
        });
      }
    }
    send({
      type: "response.completed",
      response: { ...response, usage: { input_tokens: input, output_tokens: output, total_tokens: input + output } },
    });
  },
};
