// Every frame that the Codex fake sends must satisfy the schema that the real Codex generates.
import assert from "node:assert/strict";
import { test } from "node:test";
import Ajv from "ajv";
import { cases as fidelityCases } from "../fidelity/codex/cases.mjs";
import { exec } from "../fidelity/codex/exec.mjs";
import { generateSchema } from "../fidelity/codex/real.mjs";
import { play } from "../fidelity/stage.mjs";
import { cases } from "./codex-cases.mjs";

const schema = generateSchema();
const ajv = new Ajv({ strict: false, validateFormats: false, inlineRefs: false }).addSchema(schema, "codex");
const variant = (union, method) => schema.definitions[union].oneOf.findIndex(({ properties }) => properties.method.enum[0] === method);

/** The schema ties no result to its method, but names it after the parameters, where there are any. */
function resultOf(method) {
  const irregular = {
    "account/rateLimits/read": "GetAccountRateLimitsResponse",
    "config/mcpServer/reload": "McpServerRefreshResponse",
    "configRequirements/read": "ConfigRequirementsReadResponse",
  };
  if (irregular[method]) return `#/definitions/v2/${irregular[method]}`;
  return schema.definitions.ClientRequest.oneOf[variant("ClientRequest", method)].properties.params.$ref.replace(/Params$/, "Response");
}

/** What is wrong with a frame, if anything. */
function fault({ kind, body }) {
  const check = (pointer, value) => (ajv.validate(`codex${pointer}`, value) ? [] : [`${kind}: ${ajv.errorsText()}`]);
  if (body.error) return check("#/definitions/JSONRPCError", body);
  if (kind.startsWith("reply:")) return [...check("#/definitions/JSONRPCResponse", body), ...check(resultOf(kind.slice("reply:".length)), body.result)];
  const union = "id" in body ? "ServerRequest" : "ServerNotification";
  const index = variant(union, body.method);
  return index < 0 ? [`${kind}: not a ${union}`] : check(`#/definitions/${union}/oneOf/${index}`, body);
}

test("the schema refuses frames that are wrong", () => {
  const delta = { method: "item/agentMessage/delta", params: { threadId: "t", turnId: "t", itemId: "i" } };
  assert.match(fault({ kind: "delta", body: delta })[0], /required property 'delta'/);
  assert.match(fault({ kind: "reply:turn/steer", body: { id: 1, result: {} } })[0], /required property 'turnId'/);
  assert.match(fault({ kind: "news", body: { method: "news" } })[0], /not a ServerNotification/);
});

for (const [name, run] of Object.entries({ ...fidelityCases, ...cases }).filter(([name]) => name !== "version" && !(name in exec))) {
  test(`codex frames are valid: ${name}`, async () => {
    const { trace, failure } = await play({ name: "codex" }, "fake", run);
    assert.ifError(failure);
    const frames = trace.filter(({ lane }) => lane === "frames");
    assert.notEqual(frames.length, 0);
    assert.deepEqual(frames.flatMap(fault), []);
  });
}
