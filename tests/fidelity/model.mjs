// The model behind a real program. It reads the script in the prompt, as the fake does, and replies accordingly.
import { json } from "node:stream/consumers";
import { serveLoopback } from "../support/loopback.mjs";
import { scriptsIn } from "../support/script.mjs";

/** The reply to a turn with no script, such as the one after a background shell ends. */
export const UNSCRIPTED = [{ say: "Noted." }];

export function strings(value) {
  if (typeof value === "string") return [value];
  return Object.values(value ?? {}).flatMap(strings);
}

/** A question as all three programs' tools take it. */
export const asked = ({ text, options }) => ({
  question: text,
  header: "Question",
  options: options.map((label) => ({ label, description: label })),
});

/** The command of a model that has no tool for searching. */
export const grep = ({ pattern, path = "." }) => `grep -rnHIE --exclude-dir=.git -- ${pattern} ${path}`;

/** Splits text so that it streams as several deltas. */
export const words = (text) => text.split(/(?<= )/);

/** The usage of a reply whose script gives none. */
const NOMINAL = { input: 10, output: 5 };

/** The steps of one reply: up to the first that needs the program, or the client, to act. */
function takeReply(steps) {
  const last = steps.findIndex((step) => step.shell || step.call || step.sleep || step.tool || step.last);
  return steps.splice(0, last < 0 ? steps.length : last + 1);
}

/**
 * Serves one model API. `api` has the `path` of its endpoint, the `unauthorized` body, and:
 * - `moves`: for each further kind of step, what a model does to play it. `{tool(request)}` is a call of one of the
 *   program's own tools, and `{say, last: true}` a text that ends its reply.
 * - `wantsTitle(request)`: whether it asks for a session's title, which is no part of the script.
 * - `limitHeaders(percent)`: how the API says that so much of a rate limit is used.
 * - `reply({steps, usage, request, send, id})`, which streams the steps and leaves the reply unfinished at a `sleep`.
 */
export function startModel(api, home) {
  const played = new Set();
  const moves = api.moves(home);
  let rest = [];
  let delegated = [];
  let ids = 0;

  function expand(step) {
    const [name, argument] = typeof step === "string" ? [step] : Object.entries(step)[0];
    if (name === "subagent") delegated = argument.steps.flatMap(expand);
    // The model has no say in a program's standard error.
    return name === "stderr" ? [] : (moves[name]?.(argument) ?? [step]);
  }

  function nextSteps(request) {
    const scripts = strings(request).flatMap(scriptsIn);
    // A subagent is given its task, and not its parent's prompt.
    if (scripts.length === 0 && delegated.length > 0) return takeReply(delegated);
    // Every request repeats the history, so only a script not seen before replaces the running one.
    for (const steps of scripts) {
      if (!played.has(JSON.stringify(steps))) rest = steps.flatMap(expand);
      played.add(JSON.stringify(steps));
    }
    if (rest.length === 0) return UNSCRIPTED;
    // A bad key stays bad however often the program retries.
    return rest[0].fail ? rest : takeReply(rest);
  }

  return serveLoopback(async (incoming, response) => {
    if (incoming.method !== "POST" || incoming.url.split("?")[0] !== api.path) return response.writeHead(404).end();
    // A program that is stopped may hang up halfway through its request.
    const request = await json(incoming).catch(() => null);
    if (!request) return response.writeHead(400).end();
    const steps = api.wantsTitle?.(request) ? UNSCRIPTED : nextSteps(request);
    if (steps[0].fail) {
      return response.writeHead(401, { "content-type": "application/json" }).end(JSON.stringify(api.unauthorized));
    }
    const usage = steps.find((step) => step.usage)?.usage ?? NOMINAL;
    const limit = steps.find((step) => step.rate_limit)?.rate_limit;
    response.writeHead(200, { "content-type": "text/event-stream", ...(limit && api.limitHeaders(limit)) });
    const send = (data) =>
      response.write(`${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
    const id = (prefix) => `${prefix}_stub${String(++ids).padStart(4, "0")}`;
    api.reply({ steps: steps.filter((step) => !step.usage && !step.rate_limit), usage, request, send, id });
    // A pause lasts until the program hangs up: cases only use one to steer or interrupt in.
    if (!steps.at(-1).sleep) response.end(api.trailer);
  });
}
