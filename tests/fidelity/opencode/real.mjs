// The real OpenCode, and the stub of the Chat Completions API that it talks to.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { asked, OPENAI_ERRORS, words } from "../model.mjs";
import { PROGRAMS } from "../stage.mjs";

export function launch({ bin, env }, modelUrl) {
  // Without ripgrep on its PATH it would download one. Codex brings it.
  symlinkSync(
    join(PROGRAMS, "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/codex-path/rg"),
    join(bin, "rg"),
  );
  const model = {
    name: "Stub",
    capabilities: { tools: true, input: ["text"], output: ["text"] },
    limit: { context: 200000, output: 8000 },
  };
  const config = {
    update: "disable",
    share: "disabled",
    model: "stub/m",
    // The default plugins probe other local ports.
    plugins: ["provider.*", "provider.ollama", "provider.lmstudio", "provider.vllm", "websearch.*"].map(
      (name) => `-opencode.${name}`,
    ),
    providers: {
      stub: {
        name: "Stub",
        package: "@opencode/ai/providers/openai-compatible",
        settings: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
        models: { m: model },
      },
    },
  };
  const off = ["AUTOUPDATE", "MODELS_FETCH", "FREE_MODELS", "PROJECT_CONFIG", "CLAUDE_CODE"];
  return {
    path: join(PROGRAMS, "@opencode/cli-linux-x64/bin/opencode"),
    env: {
      ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      PATH: `${bin}:${env.PATH}`,
      AWS_EC2_METADATA_DISABLED: "true",
      METADATA_SERVER_DETECTION: "none",
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
    },
  };
}

const use = (name, args) => [{ tool: { name, arguments: JSON.stringify(args) } }];

const moves = () => ({
  edit: ({ path, text }) => use("write", { path, content: text }),
  read: (path) => use("read", { path }),
  search: ({ pattern, path = "." }) => use("grep", { pattern, path }),
  question: (question) => use("question", { questions: [asked(question)] }),
  subagent: ({ task, background }) => use("subagent", { agent: "general", description: task, prompt: task, background }),
  // OpenCode refuses a summary that has none of its template's headings.
  compact: () => [{ say: "## Objective\n- Play the script.", last: true }],
});

function functionCall({ shell, call, tool }) {
  if (tool) return tool;
  if (shell) return { name: "shell", arguments: JSON.stringify({ command: shell.run, background: shell.background }) };
  const code = `return await tools[${JSON.stringify(call.server)}].${call.tool}(${JSON.stringify(call.args)})`;
  return { name: "execute", arguments: JSON.stringify({ code }) };
}

export const api = {
  path: "/v1/chat/completions",
  errors: OPENAI_ERRORS,
  trailer: "data: [DONE]\n\n",
  moves,
  wantsTitle: ({ tools, messages }) => !tools && /\btitle\b/.test(messages[0].content),
  reply({ steps, usage: { input, output }, request, send, id }) {
    const head = { id: id("chatcmpl"), object: "chat.completion.chunk", created: 0, model: request.model };
    const chunk = (delta) => send({ ...head, choices: [{ index: 0, delta, finish_reason: null }] });
    let finish = "stop";
    for (const step of steps) {
      if (step.sleep) return;
      if (step.say) for (const content of words(step.say)) chunk({ content });
      else if (step.think) for (const text of words(step.think)) chunk({ reasoning_content: text });
      else {
        chunk({ tool_calls: [{ index: 0, id: id("call"), type: "function", function: functionCall(step) }] });
        finish = "tool_calls";
      }
    }
    send({
      ...head,
      choices: [{ index: 0, delta: {}, finish_reason: finish }],
      usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
    });
  },
};
