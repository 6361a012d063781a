// The official ACP SDK and the real acpx drive the ACP fake.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { binary } from "../support/binary.mjs";
import { heldShell } from "../support/held-shell.mjs";
import { freshHome } from "../support/home.mjs";
import { startMcpServer } from "../support/mcp-server.mjs";
import { script } from "../support/script.mjs";
import { CREATE, PLAN, QUESTION, SUBAGENT, TODOS, USAGE } from "../fidelity/steps.mjs";
import { waitFor } from "../support/wait.mjs";
import { choose, connect } from "./acp-client.mjs";

const PAUSE = { sleep: "600s" };
const echo = (server, text) => ({ call: { server, tool: "echo", args: { text } } });
const overHttp = (url, token) => ({ type: "http", name: "web", url, headers: [{ name: "Authorization", value: `Bearer ${token}` }] });
const OVER_STDIO = { name: "local", command: process.execPath, args: [join(import.meta.dirname, "stdio-mcp-server.mjs"), "argument"], env: [{ name: "TOKEN", value: "variable" }] };

/** Homes go last, when no fake can still write to one. */
const homes = [];
after(() => homes.forEach((home) => home.remove()));
const newHome = () => homes[homes.push(freshHome()) - 1];

async function start(t, permit) {
  const home = newHome();
  const agent = await connect(t, home, permit);
  return { home, agent, session: await agent.open() };
}

function held(t, home) {
  const shell = heldShell(home.project, "job");
  t.after(shell.close);
  return shell;
}

async function mcpServer(t) {
  const server = await startMcpServer();
  t.after(server.close);
  return server;
}

test("the SDK signs in, and hears thoughts and words", async (t) => {
  const { agent, session } = await start(t);
  assert.equal(agent.hello.agentCapabilities.loadSession, true);
  await agent.request("authenticate", { methodId: agent.hello.authMethods[0].id });
  assert.equal(await agent.prompt(session, [{ think: "Let me see." }, { split: 16 }, { say: "Hello there." }, { fill: 3 }]), "end_turn");
  assert.deepEqual([agent.text("agent_thought_chunk"), agent.text()], ["Let me see.", "Hello there.xxx"]);
});

test("a shell runs only if the client allows it", async (t) => {
  const answers = [choose("reject_once"), () => ({ outcome: "cancelled" }), choose("allow_once")];
  const { home, agent, session } = await start(t, (request) => answers.shift()(request));
  const names = ["rejected", "cancelled", "allowed"];
  await agent.prompt(session, names.map((name) => ({ shell: `touch ${name}` })));
  assert.deepEqual(names.filter((name) => existsSync(join(home.project, name))), ["allowed"]);
  assert.deepEqual(agent.tools().map(({ status }) => status), ["failed", "failed", "completed"]);
});

test("only `ask` asks again after allow_always, or in the mode that allows commands", async (t) => {
  const asked = [];
  const { agent, session } = await start(t, (request) => {
    asked.push(request.toolCall.rawInput.command);
    return choose("allow_always")(request);
  });
  await agent.prompt(session, [{ shell: "true" }, { shell: "true" }]);
  await agent.request("session/set_mode", { sessionId: session, modeId: "allow" });
  await agent.prompt(session, [{ ask: "rm -r build" }, { shell: "echo no; exit 3" }]);
  assert.deepEqual(asked, ["true", "rm -r build"]);
  const { status, rawOutput } = agent.tools().at(-1);
  assert.deepEqual([status, rawOutput], ["failed", { exitCode: 3, output: "no\n" }]);
});

test("a background shell's call ends after the turn", async (t) => {
  const { home, agent, session } = await start(t, choose("allow_once"));
  const shell = held(t, home);
  await agent.prompt(session, [{ shell: { run: shell.run, background: true } }]);
  assert.equal(agent.tools()[0].status, "in_progress");
  await shell.release();
  await waitFor("the call to complete", () => agent.tools()[0].status === "completed");
  assert.equal(agent.tools()[0].content[0].content.text, "job done\n");
});

test("cancel kills the shell, ends the waiting prompt too, and spares other sessions", async (t) => {
  const { home, agent, session } = await start(t, choose("allow_once"));
  const other = await agent.open();
  const [shell, spared] = [held(t, home), heldShell(home.project, "spared")];
  t.after(spared.close);
  const prompts = [agent.prompt(session, [{ shell: shell.run }]), agent.prompt(session, [{ say: "Never said." }]), agent.prompt(other, [{ shell: spared.run }])];
  await shell.started();
  await agent.cancel(session);
  assert.equal(await shell.ended(), "killed");
  await spared.release();
  assert.deepEqual(await Promise.all(prompts), ["cancelled", "cancelled", "end_turn"]);
  assert.equal(await agent.prompt(session, [{ say: "Next." }]), "end_turn");
  assert.equal(agent.text(), "Next.");
});

test("cancel ends a turn that waits for permission", async (t) => {
  const { agent, session } = await start(t, async ({ sessionId }) => {
    await agent.cancel(sessionId);
    return { outcome: "cancelled" };
  });
  assert.equal(await agent.prompt(session, [{ shell: "true" }, PAUSE]), "cancelled");
  assert.equal(agent.tools()[0].status, "failed");
});

test("each session calls its own MCP servers, over HTTP and stdio", async (t) => {
  const { url, calls } = await mcpServer(t);
  const agent = await connect(t, newHome());
  const [first, second] = [await agent.open([overHttp(url, "first"), OVER_STDIO]), await agent.open([overHttp(url, "second")])];
  await agent.prompt(first, [echo("web", "one"), echo("local", "two")]);
  await agent.prompt(second, [echo("web", "three")]);
  assert.deepEqual(calls.map(({ token }) => token), ["first", "second"]);
  assert.deepEqual(agent.tools().map(({ content }) => content[0].content.text), ["echo: one", "two variable argument", "echo: three"]);
});

test("a new process loads a session, replays it, and uses the new credential", async (t) => {
  const { url, calls } = await mcpServer(t);
  const { home, agent: first, session } = await start(t, choose("allow_once"));
  const steps = [{ shell: "echo hi" }, { say: "Before." }];
  await first.prompt(session, steps);
  await assert.rejects(first.prompt(session, [{ exit: 7 }]));
  assert.deepEqual(await first.closed, [7, null]);

  const second = await connect(t, home);
  await second.load(session, [overHttp(url, "new")]);
  assert.equal(second.text("user_message_chunk"), script(steps) + script([{ exit: 7 }]));
  assert.deepEqual([second.text(), second.tools()], ["Before.", first.tools()]);
  await second.prompt(session, [echo("web", "after")]);
  assert.equal(calls[0].token, "new");
});

test("a forgotten session stays forgotten through later turns", async (t) => {
  const { agent, session } = await start(t);
  await agent.prompt(session, ["forget"]);
  await agent.prompt(session, [{ say: "Still here." }]);
  await assert.rejects(agent.load(session), { code: -32002 });
});

test("a failure or a bad script is the prompt's error, and the session lives on", async (t) => {
  const { agent, session } = await start(t);
  await assert.rejects(agent.prompt(session, [{ fail: "auth" }]), { code: -32000 });
  await assert.rejects(agent.prompt(session, [{ fail: "usage-limit" }]), { code: -32603, message: /429/ });
  await assert.rejects(agent.prompt(session, [{ fail: "server" }]), { code: -32603, message: /500/ });
  await assert.rejects(agent.prompt(session, [{ shel: "ls" }]), { code: -32603, message: /did you mean `shell`/ });
  assert.equal(await agent.prompt(session, []), "end_turn");
});

test("faults refuse a prompt, patch a response and ignore a cancel", async (t) => {
  const { home, agent, session } = await start(t, choose("allow_once"));
  await agent.prompt(session, [{ reply: { to: "prompt", error: "Not now." } }]);
  await assert.rejects(agent.prompt(session, []), { message: "Not now." });
  assert.equal(await agent.prompt(session, [{ patch: { set: { result: { stopReason: "refusal" } } } }]), "refusal");

  const shell = held(t, home);
  const prompt = agent.prompt(session, [{ policy: { interrupt: "ignore" } }, { shell: shell.run }]);
  await shell.started();
  await agent.cancel(session);
  // Its answer shows that the cancel has been read.
  await agent.open();
  await shell.release();
  assert.equal(await prompt, "end_turn");
});

test("bad requests are refused with their cause, and the end of input ends the process", async (t) => {
  const { home, agent, session } = await start(t);
  await assert.rejects(agent.request("_new/method", {}), { code: -32601, message: /_new\/method/ });
  await assert.rejects(agent.request("authenticate", { methodId: "oauth" }), { code: -32602, message: /oauth/ });
  await assert.rejects(agent.request("session/new", { cwd: "here", mcpServers: [] }), { message: /absolute path/ });
  await assert.rejects(agent.request("session/set_mode", { sessionId: session, modeId: "plan" }), { message: /no mode `plan`/ });
  await assert.rejects(agent.open([{ type: "sse", name: "old", url: "", headers: [] }]), { message: /HTTP or stdio/ });
  await assert.rejects(agent.prompt(`${home.root}/none`, []), { code: -32002 });
  agent.child.stdin.end("{\n[]\n");
  assert.deepEqual(await agent.closed, [0, null]);
  assert.deepEqual(agent.frames.slice(-2).map(({ id, error }) => [id, error.code]), [[null, -32700], [null, -32600]]);
});

/** Returns a function that runs acpx on the fake, and gives the frames that acpx reports. */
function acpx({ project, env }) {
  const cli = join(import.meta.dirname, "../node_modules/acpx/dist/cli.js");
  // Without --agent, acpx would download and start a real one.
  const flags = ["--agent", `${JSON.stringify(binary())} provider acp`, "--format", "json", "--ttl", "1"];
  return async (...args) => {
    const { stdout } = await promisify(execFile)(process.execPath, [cli, ...flags, ...args], { cwd: project, env });
    return stdout.trim().split("\n").map((line) => JSON.parse(line));
  };
}

const stopReason = (frames) => frames.findLast(({ result }) => result?.stopReason)?.result.stopReason;

test("acpx allows a shell, and passes on MCP servers of both kinds", async (t) => {
  const { url, calls } = await mcpServer(t);
  const home = newHome();
  writeFileSync(join(home.project, ".acpxrc.json"), JSON.stringify({ mcpServers: [overHttp(url, "acpx"), OVER_STDIO] }));
  const frames = await acpx(home)("--approve-all", "exec", script([{ shell: "echo hi" }, echo("web", "one"), echo("local", "two")]));
  const ended = frames.map(({ params }) => params?.update).filter((update) => update?.status === "completed");
  assert.deepEqual(ended.map(({ content }) => content[0].content.text), ["hi\n", "echo: one", "two variable argument"]);
  assert.deepEqual([calls[0].token, stopReason(frames)], ["acpx", "end_turn"]);
});

test("acpx denies a shell", async () => {
  const home = newHome();
  // 5 is its exit code for a denied permission.
  await assert.rejects(acpx(home)("--deny-all", "exec", script([{ shell: "touch made" }])), { code: 5, stdout: /Permission was denied/ });
  assert.equal(existsSync(join(home.project, "made")), false);
});

test("acpx loads its saved session, and cancels a turn", async (t) => {
  const home = newHome();
  const run = acpx(home);
  const shell = held(t, home);
  await run("sessions", "new");
  const prompt = run("--approve-all", "prompt", script([{ shell: shell.run }]));
  await shell.started();
  await run("cancel");
  const frames = await prompt;
  await run("sessions", "close");
  assert.deepEqual(frames.map(({ method }) => method).filter((method) => /^session\/(new|load)$/.test(method)), ["session/load"]);
  assert.deepEqual([stopReason(frames), await shell.ended()], ["cancelled", "killed"]);
});

test("a client with every capability is shown an agent's work in valid frames, and the same again on load", async (t) => {
  const home = newHome();
  const capabilities = { plan: {}, subagents: {}, elicitation: { form: {} }, session: { compaction: {}, notices: {} } };
  const permit = (params) => (params.options ? choose("allow_once")(params) : { action: "accept", content: { answer: "Red" } });
  const agent = await connect(t, home, permit, capabilities);
  const session = await agent.open();
  const steps = [CREATE, { search: { pattern: "f" } }, TODOS[0], PLAN, QUESTION, SUBAGENT, "compact", USAGE, { rate_limit: 90 }];
  assert.equal(await agent.prompt(session, steps), "end_turn");
  const updates = () => agent.frames.filter(({ method }) => method === "session/update").map(({ params }) => params);
  const live = updates();
  const kinds = (own) => [...new Set(live.filter(({ sessionId }) => (sessionId === session) === own).map(({ update }) => update.sessionUpdate))];
  assert.deepEqual(kinds(true), ["tool_call", "tool_call_update", "plan", "plan_update", "subagent_update", "compaction_update", "usage_update", "notice"]);
  assert.deepEqual(kinds(false), ["tool_call", "tool_call_update", "agent_message_chunk"]);

  await agent.load(session);
  // A replay begins with the prompt, and has no notice.
  assert.deepEqual(updates().slice(live.length + 1), live.slice(0, -1));
});

test("a step that needs a capability which the client lacks is refused by name", async (t) => {
  const { agent, session } = await start(t);
  for (const [step, name, capability] of [
    [PLAN, "plan", "plan"],
    [QUESTION, "question", "elicitation.form"],
    [SUBAGENT, "subagent", "subagents"],
    ["compact", "compact", "session.compaction"],
    [{ rate_limit: 90 }, "rate_limit", "session.notices"],
  ]) {
    const message = `\`${name}\` cannot be played on acp: the client has not advertised the capability \`${capability}\``;
    await assert.rejects(agent.prompt(session, [step]), { message });
  }
  assert.deepEqual(agent.updates, []);
});
