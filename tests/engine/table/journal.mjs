// What the journal says of the host's requests, and of each fault's effect.
import { waitFor } from "../../support/wait.mjs";
import { begin } from "./turns.mjs";

/** Notes which faults have been set and have not fired, once `count` have been set. */
async function noteUnfired(agent, count) {
  const names = async (kind) => (await agent.hub.entries(kind)).map(({ session, fault }) => `${session} ${fault}`);
  await waitFor(`${count} faults`, async () => (await names("fault_set")).length === count);
  const fired = await names("fault_fired");
  const unfired = (await names("fault_set")).filter((name) => !fired.includes(name));
  agent.note(`unfired: ${unfired.map((name) => name.match(/ ([a-z_: ]+)/)[1].replace(/: $/, "")).join(", ")}`);
}

const asked = (...methods) => ["asked: ls", /^shell 0/, "completed", `asked for ${methods.join(" ")}`];

const fired = (...replayed) => [
  ...["raw: odd", "completed", "error: Not now", "say: started", "say: rest", "completed", /^exit \d+$/],
  ...[...replayed, "error: Nor now", "unfired: "],
];

export const journal = {
  "the journal has each request and answer under its session, after those to the whole process": {
    hub: true,
    asks: true,
    async play(agent) {
      agent.prompt([{ ask: "ls" }]);
      await agent.permit(true);
      await agent.ended();
      const { session } = await agent.hub.first("turn_ended");
      const requests = await agent.hub.entries("requested");
      const name = (entry) => ({ [session]: entry.method, undefined: `(${entry.method})` })[entry.session];
      agent.note(`asked for ${requests.map(name).join(" ")}`);
    },
    expect: asked("(spawn)", "initialize", "user", "answer:can_use_tool"),
    except: {
      codex: {
        expect: asked(
          "(spawn) (initialize) (initialized) thread/start turn/start",
          "answer:item/commandExecution/requestApproval",
        ),
      },
      opencode: { expect: asked("(spawn) session.create session.prompt session.permission.reply") },
      acp: { expect: asked("(spawn) (initialize) session/new session/prompt answer:session/request_permission") },
    },
  },
  "a fault whose moment never comes is set and does not fire": {
    hub: true,
    async play(agent) {
      await agent.turn([
        { patch: { when: { no: "such" }, set: {} } },
        { reply: { to: "interrupt" } },
        { policy: { interrupt: "ignore", eof: "ignore" } },
        { split: 1_000_000 },
        { after_turn: [{ gate: "g" }, "forget"] },
        { next_process: { steps: [{ exit: 1 }] } },
      ]);
      await agent.hub.wait("g");
      await noteUnfired(agent, 7);
    },
    expect: ["completed", "unfired: patch, reply, policy, split, after_turn: forget, next_process: exit"],
  },
  "a fault that takes effect fires, under the session that set it even in the next process": {
    hub: true,
    async play(agent) {
      await agent.turn([
        { split: 20 },
        { patch: { set: { unheard: true } } },
        { raw: "odd" },
        { reply: { to: "prompt", error: "Not now" } },
        { next_process: { steps: [{ reply: { to: "prompt", error: "Nor now" } }] } },
      ]);
      await agent.turn("refused");
      await begin(agent, { gate: "g" }, { policy: { interrupt: "ignore" } });
      await agent.hub.wait("g");
      await agent.deliver(() => agent.wire.interrupt());
      await agent.hub.release("g");
      await agent.ended();
      await agent.terminate();
      await agent.wire.resume();
      await agent.turn("refused");
      await waitFor("six to fire", async () => (await agent.hub.entries("fault_fired")).length === 6);
      await noteUnfired(agent, 6);
    },
    expect: fired(),
    except: { acp: { because: "a session is replayed when it is loaded", expect: fired("say: started", "say: rest") } },
  },
};
