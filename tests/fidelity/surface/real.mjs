// What each real program offers, by the sections of its file. All of it is read from the program or its SDK.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { generateSchema } from "../codex/real.mjs";
import { OpenCode } from "../opencode/client.mjs";
import { PROGRAMS } from "../stage.mjs";

const found = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** The flags and the commands in the help of each of `commands`. */
async function help(stage, commands) {
  const [Flags, Commands] = [[], []];
  for (const command of commands) {
    const lines = [];
    stage.start([...command, "--help"], (line) => lines.push(line));
    await stage.exited();
    const text = lines.join("\n");
    Flags.push(...found(text, /^ {2,6}(--?[\w-]+(?:, --?[\w-]+)*)/gm).flatMap((names) => names.split(", ")));
    const listed = text.match(/^(?:Commands:|SUBCOMMANDS)\n((?: .*\n?)+)/m)?.[1] ?? "";
    const names = found(listed, /^ {2}([a-z][\w-]*(?:(?:\||, )[\w-]+)*)/gm).flatMap((names) => names.split(/\||, /));
    Commands.push(...names.map((name) => [...command, name].join(" ")));
  }
  return { Flags, Commands };
}

export const offered = {
  async claude(stage) {
    const read = (name) => readFileSync(join(PROGRAMS, "@anthropic-ai/claude-agent-sdk", name), "utf8");
    const types = read("sdk.d.ts").replaceAll(/\/\*\*.*?\*\//gs, "");
    const body = (name) => types.match(new RegExp(`type ${name} = (.*?)^(?:export )?declare `, "ms"))[1];
    const requests = body("SDKControlRequestInner").match(/SDK\w+/g);
    return {
      ...(await help(stage, [[]])),
      "Control requests": [
        ...requests.map((name) => body(name).match(/subtype: '(\w+)'/)[1]),
        // The SDK sends more than its types tell of.
        ...found(read("sdk.mjs"), /\.request\(\{subtype:"(\w+)"/g),
      ],
      "Fields of `initialize`": found(body("SDKControlInitializeRequest"), /^ {4}(\w+)\?:/gm),
      Hooks: found(body("HookEvent"), /'(\w+)'/g),
    };
  },

  async codex(stage) {
    const { definitions } = generateSchema();
    const methods = (union) => definitions[union].oneOf.map(({ properties }) => properties.method.enum[0]);
    const parameters = (name) => Object.keys(definitions.v2[`${name}Params`].properties);
    return {
      ...(await help(stage, [[], ["exec"], ["exec", "resume"], ["app-server"]])),
      Methods: ["ClientRequest", "ClientNotification", "ServerRequest"].flatMap(methods),
      Parameters: ["ThreadStart", "ThreadResume", "ThreadFork", "ThreadList", "TurnStart", "TurnSteer"].flatMap(parameters),
    };
  },

  async opencode(stage) {
    const commandLine = await help(stage, [[], ["serve"], ["run"], ["models"], ["acp"]]);
    const opencode = await OpenCode.connect(stage);
    const { paths } = await opencode.request("GET", "/openapi.json");
    await opencode.quit();
    const routes = ([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`);
    return { ...commandLine, Routes: Object.entries(paths).flatMap(routes) };
  },
};
