// The cases in which a host lists what Codex has, and sets a thread up by those lists.
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { AFTER, CREATE, SCHEMA } from "../steps.mjs";
import { Codex } from "./client.mjs";

export const lists = {
  async "threads listed, read and deleted"(stage) {
    const codex = await Codex.open(stage);
    const { threadId } = codex;
    await codex.turn([{ say: "One." }]);
    await codex.turn([{ say: "Two." }]);
    await codex.request("thread/name/set", { threadId, name: "A name" });
    await stage.next("thread/name/updated");
    await codex.request("thread/loaded/list", {});
    await codex.quit();

    const later = await Codex.connect(stage);
    const filters = [{}, { archived: true }, { cwd: "/" }, { searchTerm: "name" }, { sourceKinds: ["exec"] }];
    for (const filter of filters) await later.request("thread/list", filter);
    await later.request("thread/read", { threadId });
    const { result } = await later.request("thread/items/list", { threadId, limit: 3 });
    await later.request("thread/items/list", { threadId, cursor: result.nextCursor });
    await later.request("thread/items/list", { threadId, turnId: codex.turnId, sortDirection: "desc" });
    await later.request("thread/delete", { threadId });
    await stage.next("thread/deleted");
    await later.request("thread/list", {});
    await later.request("thread/delete", { threadId });
    await later.quit();
  },

  async "catalogues that other hosts read"(stage) {
    const codex = await Codex.connect(stage);
    for (const method of ["permissionProfile", "collaborationMode", "hooks", "experimentalFeature", "mcpServerStatus"])
      await codex.request(`${method}/list`, {});
    await codex.request("configRequirements/read");
    await codex.request("skills/extraRoots/set", { extraRoots: [] });
    await codex.quit();
  },

  async "permission profiles"(stage) {
    const codex = await Codex.open(stage, { sandbox: null, permissions: ":read-only" });
    await codex.turn([CREATE, { say: "One." }]);
    stage.fileText(CREATE.edit.path);
    await codex.turn([CREATE, AFTER], { permissions: ":danger-full-access" });
    stage.fileText(CREATE.edit.path);
    for (const params of [{ permissions: "mine" }, { permissions: ":workspace", sandbox: "read-only" }])
      await codex.request("thread/start", params);
    await codex.quit();
  },

  async "sandbox and approvals from the settings"(stage) {
    const folder = join(stage.home.home, ".codex");
    mkdirSync(folder, { recursive: true });
    appendFileSync(join(folder, "config.toml"), 'approval_policy = "never"\n');
    const codex = await Codex.connect(stage, { args: ["-c", "model_reasoning_effort=low"] });
    await codex.startThread({ sandbox: null, approvalPolicy: null, config: { sandbox_mode: "danger-full-access" } });
    await codex.quit();
  },

  async "MCP tool that the settings disable"(stage) {
    const { url, calls } = await stage.mcpServer();
    const codex = await Codex.open(stage, { config: { mcp_servers: { lab: { url, disabled_tools: ["echo"] } } } });
    await stage.next("mcpServer/startupStatus/updated", ({ params }) => params.status === "ready");
    await codex.turn([{ call: { server: "lab", tool: "echo", args: { text: "hello" } } }, AFTER]);
    stage.fact("MCP calls", calls);
    await codex.quit();
  },

  async "output schema, for one turn"(stage) {
    const codex = await Codex.open(stage);
    await codex.turn([{ say: "One." }], { outputSchema: SCHEMA });
    await codex.turn([{ say: "Two." }]);
    await codex.quit();
  },

  async "notifications that the host has opted out of"(stage) {
    const optOutNotificationMethods = ["item/agentMessage/delta", "item/started"];
    const codex = await Codex.connect(stage, { capabilities: { optOutNotificationMethods } });
    await codex.startThread();
    await codex.turn([AFTER]);
    await codex.quit();
  },
};
