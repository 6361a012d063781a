// Holding, steering, interrupting and resuming.
import { inTurn } from "./scripts.mjs";

export const NO_STEER = "a second prompt waits for the turn's end";

/** Starts a turn that says `started`, waits in `hold`, and would then say `rest`. */
export async function begin(agent, hold, ...before) {
  agent.prompt([...before, { say: "started" }, hold, { say: "rest" }]);
  await agent.until("say: started");
}

async function steerAtGate(agent) {
  await begin(agent, { gate: "g" });
  await agent.hub.wait("g");
  await agent.deliver(() => agent.steer("steered"));
}

async function steerInSleep(agent) {
  await begin(agent, { sleep: "1h" });
  await agent.deliver(() => agent.steer("steered"));
}

async function interruptShell(agent) {
  const job = agent.stage.shell("job");
  await begin(agent, { shell: job.run });
  await job.started();
  agent.wire.interrupt();
  await agent.ended();
  return job;
}

const exits = (how) => ({
  async play(agent) {
    await begin(agent, { exit: how });
    await agent.stage.exited();
  },
  expect: ["say: started", `exit ${how}`],
});

export const turns = {
  "a sleep ends by itself": { play: inTurn([{ sleep: "5ms" }, { say: "rest" }]), expect: ["say: rest", "completed"] },
  "a gate holds the turn until the hub releases it": {
    hub: true,
    async play(agent) {
      await begin(agent, { gate: "g" });
      await agent.hub.wait("g");
      agent.note("held");
      await agent.hub.release("g");
    },
    expect: ["say: started", "held", "say: rest", "completed"],
  },
  "a gate with no hub fails the turn": {
    play: inTurn([{ gate: "g" }, { say: "rest" }], "next"),
    expect: ["error: the gate `g` needs a hub: UNDERSTUDY_HUB is not set", "say: next", "completed"],
  },

  "a steer cuts a sleep": {
    hub: true,
    play: steerInSleep,
    expect: ["say: started", "say: steered", "completed"],
    except: {
      acp: {
        because: NO_STEER,
        play: (agent) => steerInSleep(agent).then(agent.wire.interrupt),
        expect: ["say: started", "interrupted", "interrupted"],
      },
    },
  },
  "a steer cuts a gate": {
    hub: true,
    play: steerAtGate,
    expect: ["say: started", "say: steered", "completed"],
    except: {
      acp: {
        because: NO_STEER,
        play: (agent) => steerAtGate(agent).then(() => agent.hub.release("g")),
        expect: ["say: started", "say: rest", "completed", "say: steered", "completed"],
      },
    },
  },
  "a steer's own script waits for the shell, and replaces the rest": {
    hub: true,
    async play(agent) {
      const job = agent.stage.shell("job");
      await begin(agent, { shell: job.run });
      await job.started();
      await agent.deliver(() => agent.steer([{ shell: "echo own" }]));
      await job.release();
    },
    expect: ["say: started", "shell 0: job done", "shell 0: own", "completed"],
    except: {
      acp: {
        because: NO_STEER,
        expect: ["say: started", "shell 0: job done", "say: rest", "completed", "shell 0: own", "completed"],
      },
    },
  },

  "an interrupt ends the turn, and the next one works": {
    async play(agent) {
      await begin(agent, { sleep: "1h" });
      agent.wire.interrupt();
      await agent.ended();
      await agent.turn("next");
    },
    expect: ["say: started", "interrupted", "say: next", "completed"],
  },
  "an interrupt kills the shell": {
    play: async (agent) => agent.note(await (await interruptShell(agent)).ended()),
    expect: ["say: started", "interrupted", "killed"],
    except: {
      codex: {
        because: "Codex leaves it running",
        play: async (agent) => (await interruptShell(agent)).release(),
        expect: ["say: started", "interrupted", "shell 0: job done"],
      },
    },
  },

  "a new process resumes the session of one that was killed": {
    async play(agent) {
      await agent.turn("first");
      agent.stage.signal("SIGKILL");
      await agent.stage.exited();
      await agent.wire.resume();
      await agent.turn("second");
    },
    expect: ["say: first", "completed", "exit SIGKILL", "say: second", "completed"],
    except: {
      acp: {
        because: "loading a session also replays it",
        expect: ["say: first", "completed", "exit SIGKILL", "say: first", "say: second", "completed"],
      },
    },
  },
  "exit ends the process with a code, after what was said": exits(7),
  "exit ends the process by SIGKILL": exits("SIGKILL"),
  "exit ends the process by a signal that it otherwise handles": exits("SIGTERM"),
  "the end of the input ends the process": {
    play: ({ stage }) => (stage.endInput(), stage.exited()),
    expect: ["exit 0"],
    except: {
      opencode: {
        because: "a server reads no input",
        play: (agent) => (agent.stage.endInput(), agent.watch()),
        expect: ["still running"],
      },
    },
  },
};
