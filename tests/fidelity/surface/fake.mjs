// Tries entries on a fake. Each function opens what it needs, and gives a way to try one entry and hear the answer.
import { Claude } from "../claude/client.mjs";
import { Codex } from "../codex/client.mjs";
import { OpenCode } from "../opencode/client.mjs";
import { namesIn } from "./files.mjs";

const commandLine = (words) => (stage) => async (entry) => {
  await stage.command(words(entry));
  return stage.trace.at(-1).body.errors.join("\n");
};
// With `--help` a flag or a command that is taken ends at once.
const Flags = commandLine((entry) => ["--help", namesIn(entry).at(-1), ...(entry.endsWith(">") ? ["1"] : [])]);
const Commands = commandLine((entry) => entry.split(" "));

const initializing = (fields) => async (stage) => {
  const claude = new Claude(stage);
  return (entry) => claude.control("initialize", fields(entry));
};

export const probes = {
  claude: {
    Flags,
    Commands,
    async "Control requests"(stage) {
      const claude = await Claude.open(stage);
      return (entry) => claude.control(entry);
    },
    "Fields of `initialize`": initializing((entry) => ({ [entry]: { a: "b" } })),
    Hooks: initializing((entry) => ({ hooks: { [entry]: [{ hookCallbackIds: ["a"] }] } })),
  },
  codex: {
    Flags,
    Commands,
    async Methods(stage) {
      const codex = await Codex.connect(stage);
      return (entry) => codex.request(entry, {});
    },
    async Parameters(stage) {
      const codex = await Codex.connect(stage);
      return (entry) => codex.request("thread/read", { [entry]: true });
    },
  },
  opencode: {
    Flags,
    Commands,
    "Methods of `acp`"(stage) {
      stage.startJsonLines(["acp"], ({ id }) => id);
      return (entry) => {
        stage.write({ jsonrpc: "2.0", id: entry, method: entry, params: {} });
        return stage.next(entry);
      };
    },
    async Routes(stage) {
      const opencode = await OpenCode.connect(stage);
      return async (entry) => {
        const [method, path] = entry.replace("{rpcID}/{method}", "opencode.goal/get").split(" ");
        // The client has subscribed already, and the reply would never end.
        return path === "/api/event" ? "" : opencode.request(method, path.replaceAll(/\{\w+\}|\*/g, "x"));
      };
    },
  },
};
