// What only some protocols have, or each shows in its own way: subagents in the background, a full context, and odd hosts.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { Claude } from "../fidelity/claude/client.mjs";
import { Codex } from "../fidelity/codex/client.mjs";
import { OpenCode } from "../fidelity/opencode/client.mjs";
import { Stage } from "../fidelity/stage.mjs";
import { linkFake } from "../support/binary.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";
import { startHub } from "./hub.mjs";

async function stageFor(t, name) {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare({ name }, "fake");
  return stage;
}

/** An ACP session, in raw frames. */
async function openAcp(stage, args = []) {
  stage.startJsonLines(args, ({ id, method, params }) => params?.update?.sessionUpdate ?? method ?? `reply:${id}`);
  const request = (method, params) => (stage.write({ jsonrpc: "2.0", id: method, method, params }), stage.next(`reply:${method}`));
  await request("initialize", { protocolVersion: 1, clientCapabilities: { subagents: {} } });
  const { sessionId } = (await request("session/new", { cwd: stage.home.project, mcpServers: [] })).result;
  return { request, sessionId, turn: (steps) => request("session/prompt", { sessionId, prompt: [{ type: "text", text: script(steps) }] }) };
}

const OPEN = {
  claude: Claude.open,
  codex: async (stage) => Object.assign(await Codex.open(stage), { hasSubagents: true }),
  opencode: async (stage) => Object.assign(await OpenCode.open(stage), { hasSubagents: true }),
  acp: openAcp,
};
/** The frame that has a subagent's words, and whose they are. */
const SPEAKER = {
  claude: ({ agent_id, message }) => agent_id && [agent_id, message.content[0].text],
  codex: ({ method, params }) => method === "item/completed" && [params.threadId, params.item.text],
  opencode: ({ type, data }) => type === "session.text.ended" && [data.sessionID, data.text],
  acp: ({ params }) => params?.update?.content && [params.sessionId, params.update.content.text],
};
const END = { claude: "result", codex: "turn/completed", opencode: "session.execution.succeeded" };

for (const [name, open] of Object.entries(OPEN)) {
  test(`${name}: subagents in the background outlive their turn, and each keeps its own voice`, async (t) => {
    const stage = await stageFor(t, name);
    const hub = await startHub(t, stage.home);
    const session = await open(stage);
    const steps = ["a", "b"].map((own) => ({ subagent: { task: own, background: true, steps: [{ say: `${own}1` }, { gate: own }, { say: `${own}2` }] } }));
    await (name === "acp" ? session.turn(steps) : session.prompt(steps).then(() => stage.next(END[name])));
    const said = () => stage.trace.map(({ body }) => SPEAKER[name](body)).filter((pair) => /^[ab]\d$/.test(pair?.[1]));
    assert.equal(said().length, 2);
    for (const own of ["b", "a"]) await hub.release(own).then(() => waitFor(own, () => said().some(([, text]) => text === `${own}2`)));
    const [a, b] = said().map(([speaker]) => speaker);
    assert.notEqual(a, b);
    assert.deepEqual(said(), [[a, "a1"], [b, "b1"], [b, "b2"], [a, "a2"]]);
  });
}

test("a conversation that is too long stays so in the next process, until /compact", async (t) => {
  const stage = await stageFor(t, "claude");
  const first = await Claude.open(stage);
  const { session_id } = await first.turn([{ fail: "too-long" }]);
  await first.quit();
  const claude = await Claude.open(stage, { flags: ["--resume", session_id] });
  assert.equal((await claude.turn([{ say: "No." }])).terminal_reason, "prompt_too_long");
  assert.equal((await claude.turn([], { message: { role: "user", content: "/compact" } })).local_command, "compact");
  assert.equal((await claude.turn([{ say: "Yes." }])).result, "Yes.");
});

test("an empty result comes first, and the answer in a second", async (t) => {
  const stage = await stageFor(t, "claude");
  await (await Claude.open(stage)).turn(["empty_result", { say: "The answer." }]);
  assert.deepEqual(stage.trace.filter(({ kind }) => kind === "result").map(({ body }) => [body.result_index, body.result]), [[0, ""], [1, "The answer."]]);
});

const REPLIES = {
  claude: ["set_model", (it) => it.control("get_usage"), (it) => it.control("set_model", { model: "m" })],
  codex: ["model/list", (it) => it.request("account/read", {}), (it) => it.request("model/list", {})],
  opencode: ["session.get", (it) => it.request("GET", "/api/session/{session}/inbox"), (it) => it.request("GET", "/api/session/{session}")],
  acp: ["session/set_mode", (it) => it.request("authenticate", { methodId: "none" }), (it) => it.request("session/set_mode", { sessionId: it.sessionId, modeId: "allow" })],
};
for (const [name, [reply_to, other, named]] of Object.entries(REPLIES)) {
  test(`${name}: a patch for a reply alters that of the next such request, and no other frame`, async (t) => {
    const stage = await stageFor(t, name);
    const [session, steps] = [await OPEN[name](stage), [{ patch: { reply_to, set: { novel: 1 } } }, { say: "Set." }]];
    await (name === "acp" ? session.turn(steps) : session.prompt(steps).then(() => stage.next(END[name])));
    assert.deepEqual([await other(session), await named(session), await named(session)].map((reply) => reply.novel), [undefined, 1, undefined]);
    assert.equal(stage.trace.filter(({ body }) => body.novel ?? body.reply?.novel).length, 1);
  });
}

test("started as Grok is, the ACP fake waits for its plan to be approved", async (t) => {
  const stage = await stageFor(t, "acp");
  const turn = (await openAcp(stage, ["agent", "stdio"])).turn([{ plan: "Read first." }, { say: "Begun." }]);
  const { id, params } = await stage.next("_x.ai/exit_plan_mode");
  assert.deepEqual([params.planContent, stage.stdout.includes("Begun.")], ["Read first.", false]);
  stage.write({ jsonrpc: "2.0", id, result: { outcome: "approved" } });
  assert.equal((await turn).result.stopReason, "end_turn");
});

for (const [name, args] of Object.entries({ acp: [], opencode: ["acp"] })) {
  test(`${name}: an option that was never offered is the prompt's error`, async (t) => {
    const stage = await stageFor(t, name);
    const turn = (await openAcp(stage, args)).turn([{ ask: "ls" }]);
    const { id } = await stage.next("session/request_permission");
    stage.write({ jsonrpc: "2.0", id, result: { outcome: { outcome: "selected", optionId: "yes" } } });
    assert.match((await turn).error.message, /`yes`, which was never offered/);
  });
}

test("a script that may be a quoted turn is not played in silence", async (t) => {
  const { home } = await stageFor(t, "codex");
  const claude = linkFake(home.bin, "claude");
  const errors = (prompt) => spawnSync(claude, ["-p", prompt], { cwd: home.project, env: home.env, encoding: "utf8" }).stderr;
  assert.match(errors(`User: ${script([{ say: "One." }])}\nAssistant: One.\nUser: Go on.`), /quoting an earlier turn/);
  assert.equal(errors(`User: Hello.\n${script([{ say: "One." }])}\n`), "");
});

test("`codex exec --full-auto` is refused", async (t) => {
  const stage = await stageFor(t, "codex");
  await stage.command(["exec", "--full-auto", "Hello."]);
  assert.equal(stage.trace.find(({ kind }) => kind === "exit").body.code, 2);
  assert.match(stage.stderr, /--full-auto/);
});
