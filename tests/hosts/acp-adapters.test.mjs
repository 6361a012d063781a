// The adapters that put Claude Code and Codex behind the Agent Client Protocol.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";
import { place } from "./place.mjs";

/** Starts an adapter. Its requests for permission get the options of the `choices`' kinds, in turn. */
async function connect(home, adapter, env, choices = []) {
  const main = join(import.meta.dirname, "node_modules/@agentclientprotocol", adapter, "dist/index.js");
  const child = spawn(process.execPath, [main], { cwd: home.project, env: { ...home.env, ...env } });
  const [closed, frames] = [once(child, "close"), []];
  let [errors, count] = ["", 0];
  const write = (frame) => child.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...frame }) + "\n");
  child.stderr.on("data", (text) => (errors += text));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params } = frames[frames.push(JSON.parse(line)) - 1];
    if (method !== "session/request_permission") return;
    const wanted = choices.shift();
    const { optionId } = params.options.find(({ kind }) => kind === wanted);
    write({ id, result: { outcome: { outcome: "selected", optionId } } });
  });
  async function request(method, params) {
    const id = `client-${++count}`;
    write({ id, method, params });
    const reply = await waitFor(`the reply to ${method}`, () => {
      assert.equal(child.exitCode, null, errors);
      return frames.find((frame) => frame.id === id);
    });
    assert.equal(reply.error, undefined, `${JSON.stringify(reply.error)} ${errors}`);
    return reply.result;
  }
  const close = () => (child.stdin.end(), child.kill(), closed);
  home.open.push(close);
  await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  return {
    request,
    close,
    prompt: (sessionId, steps) => request("session/prompt", { sessionId, prompt: [{ type: "text", text: script(steps) }] }),
    said: () =>
      frames
        .filter(({ params }) => params?.update?.sessionUpdate === "agent_message_chunk")
        .map(({ params }) => params.update.content.text)
        .join(""),
  };
}

for (const [adapter, program, variable, more] of [
  ["claude-agent-acp", "claude", "CLAUDE_CODE_EXECUTABLE", {}],
  ["codex-acp", "codex", "CODEX_PATH", { INITIAL_AGENT_MODE: "read-only" }],
]) {
  test(`${adapter} plays a turn, asks before an edit, and loads the session again`, async (t) => {
    const home = place(t, program);
    const [env, where] = [{ [variable]: home.fake, ...more }, { cwd: home.project, mcpServers: [] }];
    const choices = ["allow_once", "reject_once"];
    const first = await connect(home, adapter, env, choices);
    const { sessionId } = await first.request("session/new", where);
    const edit = (path) => ({ edit: { path, text: "one\n" } });
    assert.equal((await first.prompt(sessionId, [edit("allowed"), { say: "The first." }])).stopReason, "end_turn");
    assert.equal(first.said(), "The first.");
    await first.prompt(sessionId, [edit("denied")]);
    assert.deepEqual([choices, home.has("allowed"), home.has("denied")], [[], true, false]);
    await first.close();

    const later = await connect(home, adapter, env);
    const { sessions } = await later.request("session/list", { cwd: home.project });
    assert.deepEqual(sessions.map((session) => session.sessionId), [sessionId]);
    await later.request("session/load", { sessionId, ...where });
    assert.equal((await later.prompt(sessionId, [{ say: "The next." }])).stopReason, "end_turn");
    assert.match(later.said(), /^The first\..*The next\.$/s);
  });
}
