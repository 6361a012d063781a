// The cases of the commands `run`, `models` and `acp`.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { script } from "../../support/script.mjs";
import { AFTER, CREATE, OLD, READ } from "../steps.mjs";

// Without it, the real program leaves a service running.
const OWN_SERVER = "--standalone";
const RUN = ["run", OWN_SERVER, "--title", "Fidelity"];
const SHELL = { shell: { run: "echo hello" } };
const TOUCH = { shell: { run: "touch made" } };
const run = (stage, args, steps) => stage.jsonCommand([...RUN, "--format=json", ...args], ({ type }) => type, script(steps));

function configure({ home }, config) {
  const folder = join(home.home, ".config/opencode");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "opencode.json"), JSON.stringify(config));
}

/** Starts the agent and initializes it. Returns a way to make requests. */
async function acp(stage) {
  const methods = [];
  const kindOf = ({ id, method, params }) => params?.update?.sessionUpdate ?? method ?? `reply:${methods[id - 1]}`;
  stage.startJsonLines(["acp"], kindOf);
  const request = (method, params) => {
    stage.write({ jsonrpc: "2.0", id: methods.push(method), method, params });
    return stage.next(`reply:${method}`);
  };
  await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  return request;
}

export const commands = {
  async "run with events, and continued"(stage) {
    stage.putFile(...OLD);
    const failing = { shell: { run: "exit 3" } };
    const steps = [{ think: "Let me see." }, { say: "First." }, SHELL, failing, CREATE, READ, { read: "none" }, AFTER];
    const [{ sessionID }] = await run(stage, ["--thinking"], steps);
    stage.fileText(CREATE.edit.path);
    await run(stage, ["--session", sessionID], [{ think: "Unseen." }, { say: "Two." }]);
    await run(stage, ["--continue"], [{ fail: "auth" }]);
  },

  async "run with plain output"(stage) {
    stage.start(RUN, (line) => stage.fact("output", { line }));
    stage.child.stdin.end(script([{ say: "First." }, SHELL, AFTER]));
    await stage.exited();
  },

  async models(stage) {
    stage.start(["models", OWN_SERVER], (line) => stage.fact("model", { isNamed: /^[\w-]+\/[\w.-]+$/.test(line) }));
    await stage.exited();
  },

  async "run under the user's rules"(stage) {
    // In the form of OpenCode 1.
    configure(stage, { permission: { bash: "ask", edit: { "*.txt": "deny" } } });
    await run(stage, ["--auto"], [CREATE, TOUCH, AFTER]);
    await run(stage, [], [{ shell: { run: "touch refused" } }, { say: "Two." }]);
    for (const name of [CREATE.edit.path, "made", "refused"]) stage.fileMade(name);
  },

  async acp(stage) {
    configure(stage, { permissions: [{ action: "shell", resource: "*", effect: "ask" }] });
    stage.putFile(...OLD);
    const place = { cwd: stage.home.project, mcpServers: [] };
    let request = await acp(stage);
    const { sessionId } = (await request("session/new", place)).result;
    await stage.next("available_commands_update");
    const prompt = (steps) => request("session/prompt", { sessionId, prompt: [{ type: "text", text: script(steps) }] });
    const decide = async (optionId) => {
      const { id } = await stage.next("session/request_permission");
      stage.write({ jsonrpc: "2.0", id, result: { outcome: { outcome: "selected", optionId } } });
    };
    await Promise.all([prompt([{ say: "First." }, SHELL, CREATE, READ, AFTER]), decide("once")]);
    await Promise.all([prompt([TOUCH, AFTER]), decide("reject")]);
    for (const name of [CREATE.edit.path, "made"]) stage.fileMade(name);
    stage.endInput();
    await stage.exited();

    request = await acp(stage);
    await request("session/load", { sessionId, ...place });
    await stage.next("available_commands_update");
    await request("session/set_config_option", { sessionId, configId: "mode", value: "plan" });
    await prompt([{ edit: { path: "planned", text: "" } }, { say: "Planned." }]);
    stage.fileMade("planned");
    await prompt([{ fail: "auth" }]);
    const paused = prompt([{ say: "Wait." }, { sleep: "600s" }]);
    await stage.next("agent_message_chunk", ({ params }) => params.update.content.text === "Wait.");
    stage.write({ jsonrpc: "2.0", method: "session/cancel", params: { sessionId } });
    await paused;
    stage.endInput();
    await stage.exited();
  },
};
