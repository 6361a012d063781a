// Shells, MCP calls and permission.
import { existsSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { inTurn } from "./scripts.mjs";

const CALL = { call: { tool: "echo", args: { text: "hi" } } };
const AFTER = ["say: after", "completed"];

const outputFolder = ({ stage }) =>
  join(stage.home.home, ".local/state/understudy", basename(stage.child.spawnfile), "shells");

/** Plays a step about `touch made`, answers the request, and notes whether the command ran. */
const answering = (verb, allowed) => async (agent) => {
  agent.prompt([{ [verb]: "touch made" }, { say: "after" }]);
  await agent.permit(allowed);
  await agent.ended();
  agent.note(existsSync(join(agent.stage.home.project, "made")) ? "ran" : "did not run");
};

const noWake = (because) => ({
  because,
  async play(agent) {
    await startAndRelease(agent);
    await agent.turn("next");
  },
  expect: [...AFTER, "shell 3: job done", "say: next", "completed"],
});

async function startAndRelease(agent) {
  const job = agent.stage.shell("job", 3);
  await agent.turn([{ shell: { run: job.run, background: true } }, { say: "after" }]);
  await job.release();
  await agent.until(/^shell/);
}

const callsUnasked = (because) => ({
  because,
  play: inTurn([CALL, { say: "after" }]),
  expect: ["tool: echo: hi", ...AFTER],
});

export const tools = {
  "a shell runs in the session's folder, and gives both its streams": {
    play: inTurn([{ shell: 'basename "$PWD"; echo two >&2' }, { say: "after" }]),
    expect: ["shell 0: project\ntwo", ...AFTER],
  },
  "the script goes on after a failing shell": {
    play: inTurn([{ shell: "echo oops; exit 3" }, { say: "after" }]),
    expect: ["shell 3: oops", ...AFTER],
  },
  "a background shell outlives its turn, and its end starts another": {
    play: startAndRelease,
    expect: [...AFTER, "shell 3: job done", "say: A background shell has ended.", "completed"],
    except: { codex: noWake("Codex does not wake"), acp: noWake("only a prompt starts a turn") },
  },
  "shells' output goes with the process, and so does what a killed one left long ago": {
    async play(agent) {
      const [folder, job] = [outputFolder(agent), agent.stage.shell("job")];
      mkdirSync(folder, { recursive: true });
      for (const name of ["old.out", "recent.out"]) writeFileSync(join(folder, name), "");
      utimesSync(join(folder, "old.out"), 0, 0);
      await agent.turn([{ shell: "true" }, { shell: { run: job.run, background: true } }]);
      await job.started();
      agent.note(readdirSync(folder).sort().join());
      await agent.terminate();
      agent.note(`${await job.ended()}, leaving ${readdirSync(folder)}`);
    },
    expect: ["shell 0: ", "completed", /^recent\.out,sh_\w+\.out$/, /^exit \d+$/, "killed, leaving recent.out"],
  },

  "a call carries the session's credential": {
    mcp: true,
    async play(agent, server) {
      await agent.turn([CALL, { say: "after" }]);
      agent.note(JSON.stringify(server.calls));
    },
    expect: ["tool: echo: hi", ...AFTER, '[{"tool":"echo","args":{"text":"hi"},"token":"own-token"}]'],
  },
  "a call with no server fails the turn": { play: inTurn([CALL]), expect: [/^error: `call` needs an MCP server/] },
  "a call asks in a mode that asks": {
    mcp: true,
    asks: true,
    async play(agent, server) {
      agent.prompt([CALL, { say: "after" }]);
      await agent.permit(false);
      await agent.ended();
      agent.note(`${server.calls.length} calls`);
    },
    expect: ["asked: a tool", "denied", ...AFTER, "0 calls"],
    except: {
      codex: callsUnasked("the fake asks only about commands"),
      acp: callsUnasked("the fake asks only about commands"),
    },
  },

  "a shell that is allowed runs": {
    asks: true,
    play: answering("shell", true),
    expect: ["asked: touch made", "shell 0: ", ...AFTER, "ran"],
  },
  "a shell that is denied does not run": {
    asks: true,
    play: answering("shell", false),
    expect: ["asked: touch made", "denied", ...AFTER, "did not run"],
  },
  "ask asks in any mode, and runs nothing when allowed": {
    play: answering("ask", true),
    expect: ["asked: touch made", "shell 0: ", ...AFTER, "did not run"],
  },
  "the script goes on after an ask that is denied": {
    play: answering("ask", false),
    expect: ["asked: touch made", "denied", ...AFTER, "did not run"],
  },
  "an ask that is abandoned holds up no turn": {
    play: inTurn([{ ask: { command: "true", abandon: true } }, { say: "after" }], "next"),
    expect: ["asked: true", ...AFTER, "say: next", "completed"],
  },
};
