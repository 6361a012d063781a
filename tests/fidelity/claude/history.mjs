// The cases in which a host goes back in a session, or forks it. The Agent SDK reads the transcript, as a host would.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PROGRAMS } from "../stage.mjs";
import { Claude, clientUuid } from "./client.mjs";

const SESSION = clientUuid(200);

/** Calls a function of the SDK. That finds the transcripts by the environment, so it gets a process of its own. */
function sdk({ home }, name, id, options) {
  const given = [id, { dir: home.project, ...options }].filter(Boolean).map((each) => JSON.stringify(each));
  const module = pathToFileURL(join(PROGRAMS, "@anthropic-ai/claude-agent-sdk/sdk.mjs"));
  const call = `(await import("${module}")).${name}(${given.join()})`;
  const args = ["--input-type=module", "--eval", `console.log(JSON.stringify(await ${call}))`];
  const result = JSON.parse(execFileSync(process.execPath, args, { env: home.env }));
  // The real program may run as another user, and must be able to go on with a fork.
  execFileSync("chmod", ["-R", "a+rwX", home.home]);
  return result;
}

/** Records who said what in a session. */
function recordMessages(stage, id) {
  const said = sdk(stage, "getSessionMessages", id).map(({ type, message }) => `${type}: ${message.content[0].text}`);
  stage.fact("messages", said);
}

/** Plays two turns, and returns the uuid of the first one's reply. */
async function twoTurns(stage) {
  const claude = await Claude.open(stage, { flags: ["--session-id", SESSION] });
  await claude.turn([{ say: "One." }]);
  const { uuid } = await stage.next("assistant:text");
  await claude.turn([{ say: "Two." }]);
  await claude.quit();
  return uuid;
}

async function oneMoreTurn(stage, flags) {
  const claude = await Claude.open(stage, { flags });
  const { session_id } = await claude.turn([{ say: "Three." }]);
  await claude.quit();
  recordMessages(stage, session_id);
}

/** Records the sessions as the SDK lists them, with only the type of what depends on the clock or the disk. */
function recordList(stage) {
  const vague = (key, value) => (typeof value === "number" ? typeof value : value);
  stage.fact("sessions", JSON.parse(JSON.stringify(sdk(stage, "listSessions"), vague)));
}

export const history = {
  async "sessions listed, named and continued"(stage) {
    execFileSync("git", ["init", "--quiet", "--initial-branch=trunk", stage.home.project], { env: stage.home.env });
    await twoTurns(stage);
    recordList(stage);
    const claude = await Claude.open(stage, { flags: ["--session-id", clientUuid(201), "--name", "First name"] });
    await claude.turn([{ shell: { run: "echo hello" } }, { say: "Other." }]);
    recordList(stage);
    await claude.control("rename_session", { title: "Second name" });
    await claude.quit();
    recordList(stage);
    stage.record("read", "messages read", sdk(stage, "getSessionMessages", clientUuid(201)));
    await oneMoreTurn(stage, ["--continue"]);
  },

  "continue with nothing to continue": (stage) => oneMoreTurn(stage, ["--continue"]),

  async "fork by the SDK"(stage) {
    const { sessionId } = sdk(stage, "forkSession", SESSION, { upToMessageId: await twoTurns(stage) });
    await oneMoreTurn(stage, ["--resume", sessionId]);
    recordMessages(stage, SESSION);
  },

  async "fork by a flag"(stage) {
    await twoTurns(stage);
    await oneMoreTurn(stage, ["--resume", SESSION, "--fork-session"]);
    recordMessages(stage, SESSION);
  },

  async "resume at a message"(stage) {
    await oneMoreTurn(stage, ["--resume", SESSION, "--resume-session-at", await twoTurns(stage)]);
  },

  async "resume at a missing message, and a session's id used again"(stage) {
    await twoTurns(stage);
    for (const flags of [
      ["--resume", SESSION, "--resume-session-at", clientUuid(404)],
      ["--session-id", SESSION],
    ]) {
      new Claude(stage, { flags }).ask("initialize");
      await stage.exited();
    }
    stage.fact("standard error", stage.stderr.match(/^(No message|Error).*/gm));
  },
};
