// What only Claude has. The three ways of giving it an MCP server over HTTP are cases of the fidelity suite.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Claude } from "../fidelity/claude/client.mjs";
import { Stage } from "../fidelity/stage.mjs";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { script } from "../support/script.mjs";

const SCHEMA = { type: "object", required: ["title"], properties: { title: { type: "string" } } };

function oneShot(t, input, schema = JSON.stringify(SCHEMA)) {
  const home = freshHome();
  t.after(home.remove);
  const args = ["provider", "claude", "-p", "--output-format", "json", "--json-schema", schema, "--model", "any"];
  return spawnSync(binary(), args, { input, cwd: home.project, env: home.env, encoding: "utf8" });
}

test("a one-shot call answers with a value of the schema, or with the script's own", (t) => {
  for (const [prompt, title] of [
    ["Name this thread", "understudy"],
    [script([{ say: '{"title": "Mine"}' }]), "Mine"],
  ]) {
    const { status, stdout } = oneShot(t, prompt);
    assert.deepEqual([status, JSON.parse(stdout).structured_output], [0, { title }]);
  }
});

test("a one-shot call that fails exits with 1 and has no structured output", (t) => {
  const { status, stdout } = oneShot(t, script([{ fail: "auth" }]));
  const { is_error, structured_output } = JSON.parse(stdout);
  assert.deepEqual([status, is_error, structured_output], [1, true, undefined]);
});

test("a schema that is not JSON is refused by the flag's name", (t) => {
  const { status, stderr } = oneShot(t, "", "{");
  assert.equal(status, 1);
  assert.match(stderr, /invalid --json-schema: /);
});

test("an interrupt ends the wait for a server of the host's that does not answer", async (t) => {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare({ name: "claude" }, "fake");
  const claude = await Claude.open(stage, { initialize: { sdkMcpServers: ["lab"] } });
  await claude.prompt([{ say: "Never said." }]);
  await claude.control("interrupt");
  assert.equal((await stage.next("system:init")).mcp_servers[0].status, "pending");
  assert.equal((await claude.turnEnd()).terminal_reason, "aborted_streaming");
});

test("servers from a file outlast mcp_set_servers, which replaces those from initialize", async (t) => {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare({ name: "claude" }, "fake");
  const { url, calls } = await stage.mcpServer();
  const servers = (name) => ({ [name]: { type: "http", url, headers: { Authorization: `Bearer ${name}` } } });
  const call = (server) => ({ call: { server, tool: "echo", args: { text: "hi" } } });
  const file = join(stage.home.root, "mcp.json");
  writeFileSync(file, JSON.stringify({ mcpServers: servers("flag") }));

  const claude = await Claude.open(stage, {
    flags: ["--mcp-config", file],
    initialize: { mcpServers: servers("first") },
  });
  await claude.turn([call("flag"), call("first")]);
  const { response } = await claude.control("mcp_set_servers", { servers: servers("later") });
  assert.deepEqual(response.response, { added: ["later"], removed: ["first"], errors: {} });
  const { errors } = await claude.turn([call("flag"), call("later"), call("first")]);
  assert.match(errors[0], /unknown MCP server `first`/);
  assert.deepEqual(
    calls.map(({ token }) => token),
    ["flag", "first", "flag", "later"],
  );
});
