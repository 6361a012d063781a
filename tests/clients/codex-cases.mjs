// What the Codex fake does beyond the fidelity cases: the other steps, the other methods, and bad input.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Codex } from "../fidelity/codex/client.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";

const PAUSE = { sleep: "600s" };
const input = (steps) => [{ type: "text", text: script(steps) }];
const endOf = async (codex) => (await codex.turnEnd()).params.turn;
const itemOf = async (stage, type) => (await stage.next(`item/completed:${type}`)).params.item;
const kinds = (stage) => stage.trace.map(({ kind }) => kind);

/** Opens a thread, and returns once its turn has played `steps` and pauses. */
async function paused(stage, steps = []) {
  const codex = await Codex.open(stage);
  await codex.prompt([...steps, { say: "Pausing." }, PAUSE]);
  await itemOf(stage, "agentMessage");
  return codex;
}

const failure = (steps, info, message) => async (stage) => {
  const codex = await Codex.open(stage);
  await codex.prompt(steps);
  const { status, error } = await endOf(codex);
  assert.deepEqual([status, error.codexErrorInfo], ["failed", info]);
  assert.match(error.message, message);
  await codex.prompt([{ say: "Alive." }]);
  assert.equal((await endOf(codex)).items[0].text, "Alive.");
};

export const cases = {
  async "the probes show a signed-in account and one model"(stage) {
    const codex = await Codex.connect(stage);
    assert.equal((await codex.request("account/read", {})).result.account.type, "apiKey");
    assert.equal((await codex.request("account/rateLimits/read")).result.rateLimits.limitId, "codex");
    assert.deepEqual((await codex.request("model/list", {})).result.data.map(({ model }) => model), ["gpt-5.5"]);
    assert.equal((await codex.request("skills/list", {})).result.data[0].cwd, stage.home.project);
    assert.deepEqual((await codex.request("config/mcpServer/reload")).result, {});
  },

  "a usage limit fails the turn": failure([{ fail: "usage-limit" }], "usageLimitExceeded", /usage limit/),
  "a server error fails the turn": failure([{ fail: "server" }], "internalServerError", /high demand/),
  "a script that does not parse fails the turn": failure([{ shel: "ls" }], "other", /line 1.*did you mean `shell`/s),
  "a gate with no hub fails the turn": failure([{ gate: "g" }], "other", /hub/),
  "a stream fault fails the turn": failure([{ stream: "drop" }], "other", /only OpenCode/),
  "a command that cannot start fails the turn": failure([{ shell: "a\0b" }], "other", /cannot start bash/),

  async "a thread's own credential wins over that of the command line"(stage) {
    const { url, calls } = await stage.mcpServer();
    const args = ["-c", `mcp_servers.lab.url=${url}`, "-c", 'mcp_servers.lab.bearer_token_env_var="TOKEN"'];
    const codex = await Codex.connect(stage, { args, env: { TOKEN: "shared", OTHER: "own" } });
    for (const config of [undefined, { "mcp_servers.lab.bearer_token_env_var": "OTHER" }]) {
      await codex.startThread({ config });
      await codex.turn([{ call: { tool: "echo", args: { text: "hi" } } }]);
    }
    assert.deepEqual(calls.map(({ token }) => token), ["shared", "own"]);
  },

  async "two threads that are live at once call with their own credentials"(stage) {
    const { url, calls } = await stage.mcpServer();
    const codex = await Codex.connect(stage);
    const turns = [];
    for (const token of ["first", "second"]) {
      await codex.startThread({ config: { mcp_servers: { lab: { url, http_headers: { Authorization: `Bearer ${token}` } } } } });
      await codex.prompt([PAUSE]);
      turns.push({ token, threadId: codex.threadId, expectedTurnId: codex.turnId });
    }
    for (const { token, ...turn } of turns) {
      await codex.request("turn/steer", { ...turn, input: input([{ call: { tool: "echo", args: { text: token } } }]) });
      assert.equal((await endOf(codex)).id, turn.expectedTurnId);
    }
    assert.deepEqual(calls.map(({ args, token }) => [args.text, token]), [["first", "first"], ["second", "second"]]);
  },

  async "a call that fails is a failed item, and the turn goes on"(stage) {
    const { url } = await stage.mcpServer();
    const codex = await Codex.open(stage, { config: { mcp_servers: { lab: { url: `${url}/missing` } } } });
    await codex.prompt([{ call: { tool: "echo" } }]);
    assert.equal((await itemOf(stage, "mcpToolCall")).status, "failed");
    assert.equal((await endOf(codex)).status, "completed");
  },

  async "turn/start during a turn joins it"(stage) {
    const codex = await paused(stage);
    const running = codex.turnId;
    await codex.prompt([{ say: "Joined." }]);
    const { id, items } = await endOf(codex);
    assert.deepEqual([codex.turnId, id, items[0].text], [running, running, "Joined."]);
  },

  async "turn/start during a turn is a steer to a reply fault"(stage) {
    const codex = await paused(stage, [{ reply: { to: "steer", error: "Not now." } }]);
    assert.equal((await codex.request("turn/start", { threadId: codex.threadId, input: [] })).error.message, "Not now.");
  },

  async "an unknown method is journalled, and no credential is"(stage) {
    const reports = [];
    const path = join(stage.home.root, "hub");
    const hub = createServer((socket) => createInterface({ input: socket }).on("line", (line) => reports.push(JSON.parse(line))));
    await once(hub.listen(path).unref(), "listening");
    const codex = await Codex.connect(stage, { env: { UNDERSTUDY_HUB: path } });
    await codex.startThread({ config: { "mcp_servers.lab.url": "unused", "mcp_servers.lab.http_headers.Authorization": "Bearer top-secret" } });
    await codex.request("thread/teleport", {});
    const journal = () => reports.filter(({ event }) => event).map(({ event }) => event.event);
    const { request } = await waitFor("the journal's entry", () => journal().find(({ kind }) => kind === "unknown_request"));
    await codex.quit();
    hub.close();
    assert.equal(request, "thread/teleport");
    assert.doesNotMatch(JSON.stringify(journal()), /top-secret/);
  },

  async "turn/start straight after an interrupt starts a new turn"(stage) {
    const codex = await paused(stage);
    await Promise.all([codex.interrupt(), codex.prompt([{ say: "Next." }])]);
    assert.equal((await endOf(codex)).status, "interrupted");
    const { id, items } = await endOf(codex);
    assert.deepEqual([id, items[0].text], [codex.turnId, "Next."]);
  },

  async "a late steer is refused, and a late turn/start gets a turn of its own"(stage) {
    const codex = await paused(stage, [{ policy: { steer: "late" } }]);
    assert.equal((await codex.steer([{ say: "Lost." }])).error.message, "no active turn to steer");
    assert.equal((await endOf(codex)).status, "completed");
    await codex.prompt([PAUSE]);
    const overtaken = codex.turnId;
    await codex.prompt([{ say: "Kept." }]);
    assert.equal((await endOf(codex)).id, overtaken);
    assert.equal((await endOf(codex)).items[0].text, "Kept.");
  },

  async "a reply fault refuses one request, and a policy leaves one unanswered"(stage) {
    const codex = await paused(stage, [{ reply: { to: "steer", error: "Not now." } }, { policy: { interrupt: "ignore" } }]);
    stage.write({ id: 99, method: "turn/interrupt", params: { threadId: codex.threadId, turnId: codex.turnId } });
    assert.equal((await codex.steer([{ say: "First." }])).error.message, "Not now.");
    await codex.steer([{ say: "Second." }]);
    assert.equal((await endOf(codex)).items[0].text, "Second.");
    assert.ok(!stage.trace.some(({ body }) => body.id === 99));
  },

  async "fill, split, patch and raw shape the frames"(stage) {
    const codex = await Codex.open(stage);
    const patch = { when: { method: "turn/completed" }, set: { params: { turn: { status: "interrupted" } } } };
    const raw = JSON.stringify({ method: "skills/changed", params: {} });
    await codex.prompt([{ patch }, { raw }, { split: 512 }, { fill: 100_000 }]);
    const { status, items } = await endOf(codex);
    assert.deepEqual([status, items[0].text.length], ["interrupted", 100_000]);
    assert.ok(kinds(stage).includes("skills/changed"));
  },

  async "exit ends the process in mid-turn, and the turn resumes as interrupted"(stage) {
    const first = await Codex.open(stage);
    await first.prompt([{ exit: 7 }]);
    await stage.exited();
    assert.equal(stage.trace.at(-1).body.code, 7);
    const { result } = await (await Codex.connect(stage)).resume(first.threadId);
    assert.deepEqual(result.thread.turns.map(({ status }) => status), ["interrupted"]);
  },

  async "after hang nothing is answered"(stage) {
    const codex = await Codex.open(stage);
    await codex.prompt([{ say: "Last words." }, "hang"]);
    await itemOf(stage, "agentMessage");
    stage.write({ id: 99, method: "model/list", params: {} });
    stage.signal("SIGTERM");
    await stage.exited();
    assert.equal(kinds(stage).at(-2), "item/completed:agentMessage");
  },

  async "a forgotten thread stays forgotten through later turns"(stage) {
    const codex = await Codex.open(stage);
    await codex.turn(["forget"]);
    await codex.turn([{ say: "Still here." }]);
    assert.match((await codex.resume(codex.threadId)).error.message, /^no rollout found/);
  },

  async "an ephemeral thread cannot be resumed"(stage) {
    const codex = await Codex.open(stage, { ephemeral: true });
    await codex.turn([{ say: "Briefly." }]);
    assert.match((await codex.resume(codex.threadId)).error.message, /^no rollout found/);
  },

  async "ask asks under any policy, and cancel interrupts the turn"(stage) {
    const codex = await Codex.open(stage);
    await codex.prompt([{ ask: "rm -r build" }, { say: "Never said." }]);
    await codex.approve("cancel");
    assert.equal((await itemOf(stage, "commandExecution")).status, "declined");
    assert.equal((await endOf(codex)).status, "interrupted");
  },

  async "a command allowed for the session is asked about once"(stage) {
    const codex = await Codex.open(stage, { approvalPolicy: "untrusted", sandbox: "workspace-write" });
    await codex.prompt([{ shell: "echo hi" }, { shell: "echo hi" }]);
    await codex.approve("acceptForSession");
    await codex.turnEnd();
    const commands = stage.trace.filter(({ kind }) => kind === "item/completed:commandExecution");
    assert.deepEqual(commands.map(({ body }) => body.params.item.aggregatedOutput), ["hi\n", "hi\n"]);
  },

  async "an interrupt withdraws an open approval, and the turn's end does not"(stage) {
    const codex = await Codex.open(stage);
    await codex.prompt([{ ask: "first" }]);
    const { id } = await stage.next("item/commandExecution/requestApproval");
    await codex.interrupt();
    assert.equal((await stage.next("serverRequest/resolved")).params.requestId, id);
    await codex.turnEnd();
    await codex.turn([{ ask: { command: "second", abandon: true } }]);
    await codex.quit();
    assert.equal(kinds(stage).filter((kind) => kind === "serverRequest/resolved").length, 1);
  },

  async "the host lists and ends background commands"(stage) {
    const codex = await Codex.open(stage);
    const { threadId } = codex;
    const shells = ["one", "two"].map((name) => stage.shell(name));
    await codex.turn(shells.map(({ run }) => ({ shell: { run, background: true } })));
    await Promise.all(shells.map((shell) => shell.started()));
    const listed = async () => (await codex.request("thread/backgroundTerminals/list", { threadId })).result.data;
    const { processId } = (await listed()).find(({ command }) => command === shells[0].run);
    const terminate = async () => (await codex.request("thread/backgroundTerminals/terminate", { threadId, processId })).result.terminated;

    assert.equal(await terminate(), true);
    assert.equal((await itemOf(stage, "commandExecution")).exitCode, -1);
    assert.equal(await terminate(), false);
    assert.deepEqual((await listed()).map(({ command }) => command), [shells[1].run]);
    await codex.request("thread/backgroundTerminals/clean", { threadId });
    assert.deepEqual(await Promise.all(shells.map((shell) => shell.ended())), ["killed", "killed"]);
  },

  async "a thread's turns are read, paged, forked and reverted"(stage) {
    const codex = await Codex.open(stage);
    const { threadId } = codex;
    const ids = [];
    for (const say of ["One.", "Two.", "Three."]) {
      await codex.turn([{ say }]);
      ids.push(codex.turnId);
    }
    const result = async (method, params) => (await codex.request(method, { threadId, ...params })).result;
    const idsOf = (turns) => turns.map(({ id }) => id);

    const page = await result("thread/turns/list", { limit: 2 });
    const rest = await result("thread/turns/list", { cursor: page.nextCursor });
    assert.deepEqual([idsOf(page.data), idsOf(rest.data), rest.nextCursor], [[ids[2], ids[1]], [ids[0]], null]);
    assert.deepEqual(idsOf((await result("thread/turns/list", { sortDirection: "asc" })).data), ids);
    const { thread: fork } = await result("thread/fork", { lastTurnId: ids[1] });
    await result("thread/revert", { beforeTurnId: ids[1] });
    await codex.quit();

    const later = await Codex.connect(stage);
    const read = async (id) => (await later.request("thread/read", { threadId: id, includeTurns: true })).result.thread;
    assert.deepEqual(idsOf((await read(threadId)).turns), ids.slice(0, 1));
    assert.deepEqual([idsOf((await read(fork.id)).turns), fork.forkedFromId], [ids.slice(0, 2), threadId]);
  },

  async "bad requests are refused with their cause, and the process lives on"(stage) {
    const codex = await Codex.open(stage);
    const { threadId } = codex;
    for (const frame of [null, 7, [], {}, { id: {}, method: "model/list" }, { id: 0, result: null }, { method: "new/notice" }]) stage.write(frame);
    for (const [method, params, message] of [
      ["thread/teleport", {}, /unknown variant `thread\/teleport`/],
      ["initialize", {}, /Already initialized/],
      ["turn/start", { threadId }, /missing field `input`/],
      ["turn/start", { threadId, input: ["text"] }, /invalid type/],
      ["turn/start", { threadId: "../other", input: [] }, /thread not found/],
      ["turn/steer", [], /Invalid request/],
      ["thread/read", { threadId: "" }, /thread not loaded/],
      ["thread/revert", { threadId, beforeTurnId: "none" }, /turn not found/],
      ["thread/start", { approvalPolicy: "sometimes" }, /unknown variant `sometimes`/],
      ["thread/start", { config: { mcp_servers: { lab: { url: "x", bearer_token_env_var: "UNSET" } } } }, /mcp_servers.lab.*UNSET/],
    ]) {
      assert.match((await codex.request(method, params)).error.message, message);
    }
    await codex.prompt([{ say: "Alive." }]);
    assert.equal((await endOf(codex)).status, "completed");
  },
};
