// The model behind a real program. It reads the script in the prompt, as the fake does, and replies accordingly.
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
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

export const OPENAI_ERRORS = {
  auth: [401, { error: { message: "Incorrect API key provided", type: "invalid_request_error", code: "invalid_api_key" } }],
  overloaded: [500, { error: { message: "The server had an error", type: "server_error", code: "server_error" } }],
  "too-long": [400, { error: { message: "Your input exceeds the context window of this model.", type: "invalid_request_error", code: "context_length_exceeded" } }],
};

/** The usage of a reply whose script gives none. */
const NOMINAL = { input: 10, output: 5 };

/** The steps of one reply: up to the first that needs the program, or the client, to act. */
function takeReply(steps) {
  const last = steps.findIndex((step) => step.shell || step.call || step.sleep || step.tool || step.last || step.retry);
  return steps.splice(0, last < 0 ? steps.length : last + 1);
}

/**
 * Serves one model API. `api` has the `path` of its endpoint, the status and body of each of its `errors`, and:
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
  /** The steps that are left for each subagent, by its task. */
  const delegated = new Map();
  let ids = 0;

  function expand(step) {
    const [name, argument] = typeof step === "string" ? [step] : Object.entries(step)[0];
    if (name === "subagent") delegated.set(argument.task, argument.steps.flatMap(expand));
    if (name === "retry") return [{ retry: true }];
    // The model has no say in a program's standard error.
    return name === "stderr" ? [] : (moves[name]?.(argument) ?? [step]);
  }

  function nextSteps(request) {
    const scripts = strings(request).flatMap(scriptsIn);
    // A subagent is given its task, and not its parent's prompt.
    const [, own] = [...delegated].find(([task, steps]) => steps.length > 0 && strings(request).some((text) => text.includes(task))) ?? [];
    if (scripts.length === 0 && own) return takeReply(own);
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
    // A subagent's pause is the time that its model takes to answer.
    if (steps[0].sleep && steps[0].sleep !== "600s") {
      await setTimeout(parseFloat(steps[0].sleep) * 1000);
      steps.splice(0, 1, ...nextSteps(request));
    }
    const [status, error] = api.errors[steps[0].retry ? "overloaded" : steps[0].fail] ?? [];
    if (error) return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(error));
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
