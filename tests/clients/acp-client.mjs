// The official ACP SDK, connected to the fake.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { PassThrough, Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";
import { binary } from "../support/binary.mjs";
import { eachLine } from "../support/lines.mjs";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false, inlineRefs: false }).addSchema(schema, "acp");

/** The SDK forgives some mistakes, so what it is given is also held against the schema. */
function check(method, suffix, value) {
  const [name] = Object.entries(schema.$defs).find(([name, type]) => type["x-method"] === method && name.endsWith(suffix));
  assert.ok(ajv.validate(`acp#/$defs/${name}`, value), `${name}: ${ajv.errorsText()}`);
  return value;
}

/** Starts the fake in `home` and initializes it. `permit` answers each request for permission, and each question. */
export async function connect(t, home, permit = () => assert.fail("the fake asked for permission"), clientCapabilities = {}) {
  const child = spawn(binary(), ["provider", "acp"], { cwd: home.root, env: home.env, stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  const frames = [];
  eachLine(child.stdout.pipe(new PassThrough()), (line) => frames.push(JSON.parse(line)));
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout.pipe(new PassThrough())));
  const updates = [];
  const connection = acp
    .client({ name: "tests" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params }) => ({ outcome: await permit(params) }))
    .onRequest("elicitation/create", ({ params }) => permit(params))
    .connect(stream);
  t.after(async () => {
    child.kill();
    await closed;
    for (const frame of frames.filter(({ method }) => method)) check(frame.method, "id" in frame ? "Request" : "Notification", frame.params);
  });

  const request = async (method, params) => check(method, "Response", await connection.agent.request(method, params));
  const agent = {
    child,
    closed,
    frames,
    updates,
    request,
    hello: await request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities }),
    open: async (mcpServers = []) => (await request("session/new", { cwd: home.project, mcpServers })).sessionId,
    load: (sessionId, mcpServers = []) => request("session/load", { sessionId, cwd: home.project, mcpServers }),
    prompt: async (sessionId, steps) => (await request("session/prompt", { sessionId, prompt: [{ type: "text", text: script(steps) }] })).stopReason,
    cancel: (sessionId) => connection.agent.notify("session/cancel", { sessionId }),
    /** The joined text of the chunks of one kind. */
    text: (kind = "agent_message_chunk") => updates.filter(({ sessionUpdate }) => sessionUpdate === kind).map(({ content }) => content.text).join(""),
    hears: (text) => waitFor(`the agent to say ${text}`, () => agent.text().includes(text)),
    /** Each tool call, with its updates applied. */
    tools() {
      const tools = {};
      for (const update of updates.filter(({ toolCallId }) => toolCallId)) Object.assign((tools[update.toolCallId] ??= {}), update);
      return Object.values(tools);
    },
  };
  return agent;
}

/** Answers a request for permission with the option of this kind. */
export const choose = (kind) => ({ options }) => ({ outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId });
