// Sessions as released versions stored them. Each had one turn that thought, ran a shell and spoke, and one that failed.
import assert from "node:assert/strict";
import { cpSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Codex } from "../fidelity/codex/client.mjs";
import { OpenCode } from "../fidelity/opencode/client.mjs";
import { Stage } from "../fidelity/stage.mjs";

/** A stage whose home holds this provider's session of format 1, and that session's id. */
async function restore(t, name) {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare({ name }, "fake");
  const stored = join(import.meta.dirname, "1/sessions", name);
  cpSync(stored, join(stage.home.home, ".local/state/understudy", name), { recursive: true });
  return { stage, id: basename(readdirSync(stored)[0], ".json") };
}

test("a Claude session of format 1 resumes", async (t) => {
  const { stage, id } = await restore(t, "claude");
  stage.startJsonLines(["--resume", id, "-p", "hello", "--output-format", "json"], ({ type }) => type);
  const result = await stage.next("result");
  assert.deepEqual([result.is_error, result.session_id], [false, id]);
});

test("a Codex thread of format 1 resumes with its turns", async (t) => {
  const { stage, id } = await restore(t, "codex");
  const codex = await Codex.connect(stage);
  const { turns } = (await codex.resume(id)).result.thread;
  assert.deepEqual(
    turns.map(({ status, items, error }) => [status, items.map(({ type }) => type), error?.codexErrorInfo]),
    [
      ["completed", ["userMessage", "reasoning", "commandExecution", "agentMessage"], undefined],
      ["failed", ["userMessage"], "internalServerError"],
    ],
  );
});

test("an OpenCode session of format 1 opens with its settings and messages", async (t) => {
  const { stage, id } = await restore(t, "opencode");
  const opencode = Object.assign(await OpenCode.connect(stage), { sessionId: id });
  const { title, outcome, permissions } = (await opencode.request("GET", "/api/session/{session}")).data;
  assert.deepEqual([title, outcome, permissions[0].effect], ["Fidelity", "failed", "allow"]);
  const messages = (await opencode.request("GET", "/api/session/{session}/message?order=asc")).data;
  assert.deepEqual(
    messages.map(({ type }) => type),
    ["user", "assistant", "assistant", "idle", "user", "assistant", "idle"],
  );
});

test("an ACP session of format 1 loads with its mode, and is replayed", async (t) => {
  const { stage, id } = await restore(t, "acp");
  stage.startJsonLines([], ({ method, id }) => method ?? `reply:${id}`);
  stage.write({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } });
  await stage.next("reply:1");
  const params = { sessionId: id, cwd: stage.home.project, mcpServers: [] };
  stage.write({ jsonrpc: "2.0", id: 2, method: "session/load", params });
  assert.equal((await stage.next("reply:2")).result.modes.currentModeId, "allow");
  const replayed = stage.trace.filter(({ kind }) => kind === "session/update");
  assert.deepEqual(
    replayed.map(({ body }) => body.params.update.sessionUpdate),
    [
      "user_message_chunk",
      "agent_thought_chunk",
      "tool_call",
      "tool_call_update",
      "tool_call_update",
      "agent_message_chunk",
      "user_message_chunk",
    ],
  );
});
