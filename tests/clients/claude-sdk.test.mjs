// Anthropic's own Agent SDK drives the fake Claude Code.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { linkFake } from "../support/binary.mjs";
import { heldShell } from "../support/held-shell.mjs";
import { freshHome } from "../support/home.mjs";
import { startMcpServer } from "../support/mcp-server.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";

/** A home with the fake in it. Sessions and shells end, and the home goes, when the test does. */
function setUp(t) {
  const home = freshHome();
  const executable = linkFake(home.bin, "claude");
  const open = [];
  t.after(async () => {
    for (const resource of open) await resource.close();
    home.remove();
  });
  const keep = (resource) => open[open.push(resource) - 1];
  const defaults = {
    pathToClaudeCodeExecutable: executable,
    cwd: home.project,
    env: home.env,
    allowedTools: ["Bash", "mcp__lab"],
  };
  return {
    session: (options) => keep(startSession({ ...defaults, ...options })),
    shell: () => keep(heldShell(home.project, "job")),
    mcpServer: async () => keep(await startMcpServer()),
  };
}

function startSession(options) {
  const prompts = new PassThrough({ objectMode: true });
  const sdk = query({ prompt: prompts, options });
  const messages = [];
  let failure;
  const reading = (async () => {
    for await (const message of sdk) messages.push(message);
  })().catch((error) => (failure = error));
  let read = 0;

  return {
    sdk,
    messages,
    send(steps, fields) {
      const uuid = randomUUID();
      prompts.write({
        type: "user",
        uuid,
        parent_tool_use_id: null,
        message: { role: "user", content: script(steps) },
        ...fields,
      });
      return uuid;
    },
    /** The next message with this type or subtype. */
    next: (kind) =>
      waitFor(kind, () => {
        while (read < messages.length) {
          const message = messages[read++];
          if (message.type === kind || message.subtype === kind) return message;
        }
        if (failure) throw failure;
      }),
    async close() {
      sdk.close();
      await reading;
    },
  };
}

const blocks = ({ messages }, type) =>
  messages.flatMap(({ message }) => message?.content ?? []).filter((block) => block.type === type);

test("a text turn streams the scripted words and ends with them", async (t) => {
  const session = setUp(t).session({ includePartialMessages: true });
  const uuid = session.send([{ say: "Hello from the script." }]);
  const result = await session.next("result");
  assert.deepEqual(
    [result.subtype, result.result, result.user_message_uuids],
    ["success", "Hello from the script.", [uuid]],
  );
  assert.equal(session.messages.map(({ event }) => event?.delta?.text ?? "").join(""), "Hello from the script.");
});

test("a tool in the host's process is called with the input that a hook has rewritten", async (t) => {
  const shout = tool("shout", "Shouts.", { text: z.string() }, async ({ text }) => ({
    content: [{ type: "text", text: text.toUpperCase() }],
  }));
  const rewrite = async () => ({ hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { text: "second" } } });
  const session = setUp(t).session({
    mcpServers: { lab: createSdkMcpServer({ name: "lab", tools: [shout] }) },
    hooks: { PreToolUse: [{ matcher: "mcp__lab__.*", hooks: [rewrite] }] },
  });
  session.send([{ call: { tool: "shout", args: { text: "first" } } }]);
  assert.ok((await session.next("init")).tools.includes("mcp__lab__shout"));
  await session.next("result");
  assert.deepEqual(blocks(session, "tool_result")[0].content, [{ type: "text", text: "SECOND" }]);
});

test("a hook or a rewrite that the fake cannot honour fails the turn by name, and the tool does not run", async (t) => {
  for (const [output, cause] of [
    [{ permissionDecision: "defer" }, /fake lacks the decision `defer`/],
    [{ updatedInput: { file_path: "/elsewhere", content: "" } }, /fake lacks this `updatedInput` for Write/],
  ]) {
    const hook = async () => ({ hookSpecificOutput: { hookEventName: "PreToolUse", ...output } });
    const session = setUp(t).session({ allowedTools: ["Write"], hooks: { PreToolUse: [{ hooks: [hook] }] } });
    session.send([{ edit: { path: "made", text: "" } }]);
    const { cwd } = await session.next("init");
    assert.match((await session.next("result")).errors[0], cause);
    assert.ok(!existsSync(join(cwd, "made")));
  }
});

test("a steer with priority now cuts the turn and starts its own", async (t) => {
  const session = setUp(t).session();
  session.send([{ say: "Starting." }, { sleep: "600s" }, { say: "Never said." }]);
  await session.next("assistant");
  session.send([{ say: "Steered." }], { priority: "now" });
  assert.equal((await session.next("result")).terminal_reason, "aborted_streaming");
  assert.equal((await session.next("result")).terminal_reason, "completed");
  assert.deepEqual(
    blocks(session, "text").map(({ text }) => text),
    ["Starting.", "Steered."],
  );
});

test("a steer with priority next joins the turn after its shell", async (t) => {
  const stage = setUp(t);
  const [session, shell] = [stage.session(), stage.shell()];
  const first = session.send([{ shell: { run: shell.run } }, { say: "Never said." }]);
  await shell.started();
  const second = session.send([{ say: "Steered." }], { priority: "next" });
  await waitFor("the steer to be queued", () => session.messages.some(({ command_uuid }) => command_uuid === second));
  await shell.release();
  const result = await session.next("result");
  assert.deepEqual([result.result, result.user_message_uuids], ["Steered.", [first, second]]);
});

test("an interrupt kills the shell, and the session takes another turn", async (t) => {
  const stage = setUp(t);
  const [session, shell] = [stage.session(), stage.shell()];
  session.send([{ shell: { run: shell.run } }]);
  await shell.started();
  await session.sdk.interrupt();
  assert.equal((await session.next("result")).subtype, "error_during_execution");
  assert.equal(await shell.ended(), "killed");
  session.send([{ say: "Back again." }]);
  assert.equal((await session.next("result")).result, "Back again.");
});

test("a background shell outlives its turn, and its end starts another", async (t) => {
  const stage = setUp(t);
  const [session, shell] = [stage.session(), stage.shell()];
  session.send([{ shell: { run: shell.run, background: true } }, { say: "Started it." }]);
  const task = await session.next("task_started");
  assert.deepEqual([task.description, task.is_backgrounded], [shell.run, true]);
  assert.equal((await session.next("result")).result, "Started it.");
  await shell.release();
  const notice = await session.next("task_notification");
  assert.deepEqual([notice.task_id, notice.status], [task.task_id, "completed"]);
  assert.equal((await session.next("result")).origin.kind, "task-notification");
});

test("an MCP call carries the session's own token", async (t) => {
  const stage = setUp(t);
  const { url, calls } = await stage.mcpServer();
  const session = stage.session({
    mcpServers: { lab: { type: "http", url, headers: { Authorization: "Bearer secret" } } },
  });
  session.send([{ call: { tool: "echo", args: { text: "hello" } } }]);
  await session.next("result");
  assert.deepEqual(calls, [{ tool: "echo", args: { text: "hello" }, token: "secret" }]);
  assert.equal(blocks(session, "tool_use")[0].name, "mcp__lab__echo");
  assert.deepEqual(blocks(session, "tool_result")[0].content, [{ type: "text", text: "echo: hello" }]);
});

test("a shell that canUseTool denies does not run", async (t) => {
  const stage = setUp(t);
  const shell = stage.shell();
  const session = stage.session({
    allowedTools: [],
    permissionMode: "default",
    canUseTool: async () => ({ behavior: "deny", message: "Not today." }),
  });
  session.send([{ shell: { run: shell.run } }]);
  const result = await session.next("result");
  assert.deepEqual(
    result.permission_denials.map(({ tool_input }) => tool_input.command),
    [shell.run],
  );
  assert.equal(blocks(session, "tool_result")[0].content, "Not today.");
  assert.equal(shell.hasStarted(), false);
});

test("a resumed session keeps its id and replays nothing", async (t) => {
  const stage = setUp(t);
  const first = stage.session();
  first.send([{ say: "Before." }]);
  const { session_id } = await first.next("result");
  await first.close();
  const second = stage.session({ resume: session_id });
  second.send([{ say: "After." }]);
  assert.equal((await second.next("result")).session_id, session_id);
  assert.deepEqual(
    blocks(second, "text").map(({ text }) => text),
    ["After."],
  );
});
