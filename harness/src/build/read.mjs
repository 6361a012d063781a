// Prints what a T3 checkout says of itself, as one line of JSON. Node runs it from standard input in the checkout's
// `apps/server`, so that packages resolve as they do for the server. It writes nothing.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** The checkout's modules have no types that are known here. @type {(name: string) => Promise<any>} */
const load = (name) => import(name);
/** @param {string} path */
const source = (path) => load(pathToFileURL(resolve(path)).href);

/** @type {{dependencies?: Record<string, string>, devDependencies?: Record<string, string>}} */
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const name = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).find((one) => /(^|[/-])contracts$/.test(one));
if (!name) throw new Error("apps/server/package.json names no contracts package");
const [contracts, Schema, Effect, Path] = await Promise.all([name, "effect/Schema", "effect/Effect", "effect/Path"].map(load));

/** @param {string} item */
function exported(item) {
  if (!contracts[item]) throw new Error(`${name} exports no ${item}`);
  return contracts[item];
}

/**
 * `part` with what each of its references stands for. One that is inside itself takes any value.
 * @param {any} part @param {Record<string, unknown>} definitions @returns {any}
 */
function whole(part, definitions) {
  if (Array.isArray(part)) return part.map((item) => whole(item, definitions));
  if (typeof part !== "object" || part === null) return part;
  const key = typeof part.$ref === "string" && part.$ref.split("/").at(-1);
  if (key) return whole(definitions[key] ?? {}, { ...definitions, [key]: {} });
  return Object.fromEntries(Object.entries(part).map(([field, value]) => [field, whole(value, definitions)]));
}

/** What cannot be put as JSON Schema takes any value too. @param {unknown} schema @returns {any} */
function json(schema) {
  try {
    const document = Schema.toJsonSchemaDocument(schema);
    return whole(document.schema, document.definitions);
  } catch {
    return {};
  }
}

/** The forms of a union, however it is nested. @param {any} schema @returns {any[]} */
const forms = (schema) => (schema.anyOf ?? schema.oneOf)?.flatMap(forms) ?? [schema];

/** @type {Record<string, {anyOf: unknown[]}>} */
const commands = {};
for (const form of forms(json(exported("OrchestrationV2Command")))) {
  for (const type of form.properties?.type?.enum ?? []) (commands[type] ??= { anyOf: [] }).anyOf.push(form);
}
if (!commands["message.dispatch"]) throw new Error("its commands do not come out as JSON Schema");

/** @type {[string, {payloadSchema: unknown, successSchema: unknown}][]} */
const requests = [...exported("WsRpcGroup").requests];

/** @type {Record<string, unknown>} */
const tools = {};
const TOOLKITS = "src/mcp/toolkits";
for (const file of (existsSync(TOOLKITS) ? readdirSync(TOOLKITS) : []).map((folder) => `${TOOLKITS}/${folder}/tools.ts`).filter(existsSync)) {
  // The tools of one that does not load are still known by their names.
  for (const toolkit of Object.values(await source(file).catch(() => ({})))) {
    for (const tool of Object.values(toolkit?.tools ?? {})) {
      if (tool?.name) tools[tool.name] = { ...json(tool.parametersSchema), description: tool.description };
    }
  }
}

const HOME = "/home";
const derive = (await source("src/config.ts")).deriveServerPaths(HOME, undefined);
/** @type {Record<string, string>} */
const paths = await Effect.runPromise(Effect.provide(derive, Path.layer));
const settings = json(exported("ServerSettings")).properties ?? {};
/** @param {any} schema */
const fields = (schema) => forms(schema ?? {}).flatMap((form) => Object.keys(form.properties ?? {}));

const layout = {
  bootstrap: fields(json(exported("DesktopBackendBootstrap"))),
  settings: Object.keys(settings),
  providers: fields(settings.providers),
  settingsPath: relative(HOME, paths.settingsPath),
  secretsPath: relative(HOME, paths.secretsDir),
};
const { isStreamSchema } = await load("effect/unstable/rpc/RpcSchema").catch(() => ({}));
const methods = Object.fromEntries(requests.map(([tag, request]) => [tag, { ...json(request.payloadSchema), stream: isStreamSchema?.(request.successSchema) || undefined }]));
const [projection, shell] = ["OrchestrationV2ThreadProjection", "OrchestrationV2ThreadShell"].map((item) => json(exported(item)));
process.stdout.write(`\n${JSON.stringify({ layout, commands, methods, tools, projection, shell })}\n`, () => process.exit());
