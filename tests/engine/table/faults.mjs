// Misbehaviour on cue.
import { waitFor } from "../../support/wait.mjs";
import { inTurn } from "./scripts.mjs";
import { begin, NO_STEER } from "./turns.mjs";

const NEXT = ["say: next", "completed"];
const EXIT = /^exit \d+$/;

function fails(kind, untyped) {
  const expect = (failure) => ["say: before", failure, `journal: ${kind}`, ...NEXT];
  return {
    hub: true,
    async play(agent) {
      await agent.turn([{ say: "before" }, { fail: kind }, { say: "rest" }]);
      agent.note(`journal: ${(await agent.hub.first("turn_ended")).error}`);
      await agent.turn("next");
    },
    expect: expect(`failed: ${kind}`),
    except: untyped && { acp: { because: "the protocol has no code for it", expect: expect(untyped) } },
  };
}

/** Adopts a policy, sends something while the turn waits at a gate, and then releases it. */
const sendsUnder = (policy, send) => async (agent) => {
  await begin(agent, { gate: "g" }, { policy });
  await agent.hub.wait("g");
  await agent.deliver(() => send(agent));
  await agent.hub.release("g");
  await agent.ended();
};
const steer = (agent) => agent.steer("steered");
const QUEUED = { because: NO_STEER, expect: ["say: started", "say: rest", "completed", "say: steered", "completed"] };

function breaksStream(stream, state, isSo) {
  const none = {
    because: "it has no event stream",
    play: inTurn([{ stream }]),
    expect: ["error: `stream` needs an event stream, which only OpenCode has"],
  };
  return {
    hub: true,
    async play(agent) {
      await begin(agent, { stream });
      agent.note(`journal: ${(await agent.hub.first("turn_ended")).outcome}`);
      await agent.watch();
      await waitFor(`the stream to be ${state}`, () => isSo(agent.wire.streamIsClosed()));
    },
    expect: ["say: started", "journal: completed", "still running"],
    except: { claude: none, codex: none, acp: none },
  };
}

export const faults = {
  "fail: auth ends the turn as a refused key": fails("auth"),
  "fail: usage-limit ends the turn as a spent quota": fails("usage-limit", /^error: .*429/),
  "fail: server ends the turn as an outage": fails("server", /^error: .*500/),
  "hang answers nothing, and only a signal ends it": {
    hub: true,
    async play(agent) {
      await begin(agent, "hang");
      await agent.hub.first("hung");
      agent.wire.interrupt();
      agent.prompt("next");
      agent.stage.endInput();
      await agent.watch();
      await agent.terminate();
    },
    expect: ["say: started", "still running", EXIT],
  },

  "raw writes its line between two frames": {
    play: inTurn([{ say: "before" }, { raw: "{not json" }, { say: "after" }]),
    expect: ["say: before", "raw: {not json", "say: after", "completed"],
  },
  "patch alters the next frame and no other": {
    play: inTurn([{ say: "before" }, { patch: { set: { patched: true } } }, { say: "after" }]),
    expect: ["say: before", "patched", "say: after", "completed"],
  },
  "patch passes over frames that do not match": {
    play: inTurn([{ patch: { when: { no: "such" }, set: { patched: true } } }, { say: "after" }]),
    expect: ["say: after", "completed"],
  },
  "fill says that many bytes": { play: inTurn([{ fill: 1_000_000 }]), expect: [/^say: x{1000000}$/, "completed"] },
  "fill past the limit of a line fails the turn": {
    play: inTurn([{ fill: 2 ** 26 + 1 }]),
    expect: [/^error: .*limit of 64 MiB/],
  },
  "split cuts one turn's frames into pieces, even inside a character": {
    async play(agent) {
      const before = agent.pieces();
      await agent.turn([{ split: 1 }, { say: "é".repeat(500) }]);
      await waitFor("a piece for each byte", () => agent.pieces() - before > 1000);
      await agent.turn("next");
    },
    expect: [/^say: é{500}$/, "completed", ...NEXT],
  },

  "a policy ignores a steer": {
    hub: true,
    play: sendsUnder({ steer: "ignore" }, steer),
    expect: ["say: started", "say: rest", "completed"],
    except: { acp: QUEUED },
  },
  "a policy ends the turn just before a steer, which gets its own": {
    hub: true,
    play: (agent) => begin(agent, { sleep: "1h" }, { policy: { steer: "late" } }).then(() => steer(agent)),
    expect: ["say: started", "completed", "say: steered", "completed"],
    except: {
      codex: {
        because: "a steer that finds no turn is refused",
        expect: ["say: started", "error: no active turn to steer", "completed"],
      },
      acp: { ...QUEUED, play: sendsUnder({ steer: "late" }, steer) },
    },
  },
  "a policy ignores an interrupt": {
    hub: true,
    play: sendsUnder({ interrupt: "ignore" }, (agent) => agent.wire.interrupt()),
    expect: ["say: started", "say: rest", "completed"],
  },
  "a policy ignores the end of the input": {
    async play(agent) {
      await agent.turn([{ policy: { eof: "ignore" } }]);
      agent.stage.endInput();
      await agent.watch();
      await agent.terminate();
    },
    expect: ["completed", "still running", EXIT],
  },
  "a policy ignores SIGTERM, until another obeys it": {
    async play(agent) {
      await agent.turn([{ policy: { sigterm: "ignore" } }]);
      agent.stage.signal("SIGTERM");
      await agent.watch();
      await agent.turn("next");
      await agent.turn([{ policy: { sigterm: "obey" } }]);
      await agent.terminate();
    },
    expect: ["completed", "still running", ...NEXT, "completed", EXIT],
  },

  "reply holds a prompt until its gate is released": {
    hub: true,
    async play(agent) {
      await agent.turn([{ reply: { to: "prompt", gate: "g" } }]);
      agent.prompt("next");
      await agent.hub.wait("g");
      agent.note("held");
      await agent.hub.release("g");
    },
    expect: ["completed", "held", ...NEXT],
  },
  "reply refuses one prompt": {
    play: inTurn([{ reply: { to: "prompt", error: "Not now" } }], "refused", "next"),
    expect: ["completed", "error: Not now", ...NEXT],
  },
  "reply refuses so many prompts": {
    play: inTurn([{ reply: { to: "prompt", error: "Not now", times: 2 } }], "refused", "refused", "next"),
    expect: ["completed", "error: Not now", "error: Not now", ...NEXT],
  },
  "reply never answers one prompt": {
    hub: true,
    async play(agent) {
      await agent.turn([{ reply: { to: "prompt" } }]);
      await agent.deliver(() => agent.prompt("lost"));
      await agent.turn("next");
    },
    expect: ["completed", ...NEXT],
  },

  "forget lets the session go on, but not resume": {
    async play(agent) {
      await inTurn(["forget"], "next")(agent);
      await agent.terminate();
      await agent.wire.resume();
    },
    expect: ["completed", ...NEXT, EXIT, /^error: (No conversation|no rollout|Session not|Resource not) found/],
  },
  "after_turn plays its steps once the turn has ended": {
    play: inTurn([{ after_turn: [{ sleep: "1ms" }, { raw: "late" }] }, { say: "first" }]),
    expect: ["say: first", "completed", "raw: late"],
  },
  "a new turn drops what is left of after_turn": {
    hub: true,
    async play(agent) {
      await agent.turn([{ after_turn: [{ gate: "g" }, { raw: "late" }] }]);
      await agent.hub.wait("g");
      await agent.turn("next");
      await agent.hub.first("gate_left");
      await agent.turn("next");
    },
    expect: ["completed", ...NEXT, ...NEXT],
  },
  "next_process reaches the process that takes up the session, and only that one": {
    async play(agent) {
      await inTurn([{ next_process: { steps: [{ stderr: "left behind" }] } }], [])(agent);
      for (let process = 0; process < 2; process++) {
        await agent.terminate();
        agent.note(`heard ${agent.stage.stderr.split("left behind").length - 1}`);
        await agent.wire.resume();
        await agent.turn([]);
      }
      await agent.terminate();
      agent.note(`heard ${agent.stage.stderr.split("left behind").length - 1}`);
    },
    expect: ["completed", ...["heard 0", "heard 1", "heard 1"].flatMap((heard) => ["completed", EXIT, heard])],
  },
  "disown needs a background shell": { play: inTurn(["disown"]), expect: [/^error: `disown` needs a background shell/] },
  "an id that was never sent fails the turn": {
    play: inTurn([{ say: "before" }, { raw: "{{sent.nothing_id}}" }]),
    expect: ["say: before", /^error: unknown field of a sent id `nothing_id`/],
  },
  "stream: drop closes the event stream, and the turn goes on": breaksStream("drop", "closed", (closed) => closed),
  "stream: stall silences the event stream, and the turn goes on": breaksStream("stall", "open", (closed) => !closed),
};
