// The model behind a real program. It reads the script in the prompt, as the fake does, and replies accordingly.
import { json } from "node:stream/consumers";
import { serveLoopback } from "../support/loopback.mjs";
import { scriptsIn } from "../support/script.mjs";

/** The reply to a turn with no script, such as the one after a background shell ends. */
export const UNSCRIPTED = [{ say: "Noted." }];

function strings(value) {
  if (typeof value === "string") return [value];
  return Object.values(value ?? {}).flatMap(strings);
}

/** Splits text so that it streams as several deltas. */
export const words = (text) => text.split(/(?<= )/);

/**
 * Serves one model API. `api` has the `path` of its endpoint, the `unauthorized` body, and
 * `reply({steps, request, send, id})`, which streams the steps and leaves the reply unfinished at a `sleep`.
 */
export function startModel(api) {
  const played = new Set();
  let rest = [];
  let ids = 0;

  // One reply runs up to the first step that needs the program, or the client, to act.
  function nextSteps(request) {
    // Every request repeats the history, so only a script not seen before replaces the running one.
    for (const steps of strings(request).flatMap(scriptsIn)) {
      if (!played.has(JSON.stringify(steps))) rest = steps;
      played.add(JSON.stringify(steps));
    }
    if (rest.length === 0) return UNSCRIPTED;
    // A bad key stays bad however often the program retries.
    if (rest[0].fail) return rest;
    const last = rest.findIndex((step) => step.shell || step.call || step.sleep);
    return rest.splice(0, last < 0 ? rest.length : last + 1);
  }

  return serveLoopback(async (incoming, response) => {
    if (incoming.method !== "POST" || incoming.url.split("?")[0] !== api.path) return response.writeHead(404).end();
    // A program that is stopped may hang up halfway through its request.
    const request = await json(incoming).catch(() => null);
    if (!request) return response.writeHead(400).end();
    const steps = nextSteps(request);
    if (steps[0].fail) {
      return response.writeHead(401, { "content-type": "application/json" }).end(JSON.stringify(api.unauthorized));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (data) =>
      response.write(`${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
    api.reply({ steps, request, send, id: (prefix) => `${prefix}_stub${String(++ids).padStart(4, "0")}` });
    // A pause lasts until the program hangs up: cases only use one to steer or interrupt in.
    if (!steps.at(-1).sleep) response.end(api.trailer);
  });
}
