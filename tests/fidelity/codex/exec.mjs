// The cases of `codex exec`.
import { script } from "../../support/script.mjs";
import { AFTER, CHANGE, CREATE, OLD, READ, SCHEMA, TODOS, USAGE } from "../steps.mjs";

const EXEC = ["exec", "--skip-git-repo-check"];
const kindOf = ({ type, item }) => (item ? `${type}:${item.type}` : type);
const run = (stage, args, steps) => stage.jsonCommand([...EXEC, "--json", ...args], kindOf, script(steps));
const files = [CREATE.edit.path, CHANGE.edit.path];

export const exec = {
  async "exec with events"(stage) {
    stage.putFile(...OLD);
    const { url, calls } = await stage.mcpServer();
    const settings = [`mcp_servers.lab.url=${url}`, "tools.update_plan.enabled=true"].flatMap((each) => ["-c", each]);
    const shells = ["sleep 0.3; echo hello", "sleep 0.3; exit 3"].map((run) => ({ shell: { run } }));
    const call = { call: { server: "lab", tool: "echo", args: { text: "hello" } } };
    const steps = [{ think: "Let me see." }, { say: "First." }, ...shells, CREATE, CHANGE, READ, call, ...TODOS];
    await run(stage, ["--dangerously-bypass-approvals-and-sandbox", ...settings], [...steps, USAGE, AFTER]);
    for (const name of files) stage.fileText(name);
    stage.fact("MCP calls", calls);
  },

  async "exec in a read-only sandbox"(stage) {
    await run(stage, ["-c", "sandbox_mode=read-only"], [CREATE, AFTER]);
    stage.fileText(CREATE.edit.path);
  },

  "exec with a bad key": (stage) => run(stage, [], [{ fail: "auth" }]),

  async "exec resumed"(stage) {
    const [{ thread_id }] = await run(stage, [], [{ say: "One." }]);
    await run(stage, ["--ephemeral"], [{ say: "Aside." }]);
    await run(stage, ["resume", thread_id], [{ say: "Two." }]);
    await run(stage, ["resume", "--last", "-"], [{ say: "Three." }]);
    await stage.command([...EXEC, "resume", "00000000-0000-4000-8000-000000000404", "hello"], /^Error/);
  },

  async "exec with a schema"(stage) {
    stage.putFile("schema.json", JSON.stringify(SCHEMA));
    await stage.command([...EXEC, "--output-schema", "schema.json", "-o", "last", script([AFTER])], /^Error/);
    stage.fileText("last");
  },

  async "exec with a wrong command line"(stage) {
    for (const args of [["--no-such-flag"], ["--model"], ["--sandbox", "soft"]])
      await stage.command([...EXEC, ...args], /^error/);
  },
};
