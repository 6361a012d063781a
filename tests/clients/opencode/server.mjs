// The OpenCode fake, with the real client attached. That client decodes every reply, and here every event is decoded too.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { OpenCode } from "@opencode/client/effect";
import { OpenCodeEvent } from "@opencode/protocol/groups/event";
import { Effect, Schema } from "effect";
import { FetchHttpClient, HttpClient, HttpClientRequest } from "effect/http";
import { binary } from "../../support/binary.mjs";
import { freshHome } from "../../support/home.mjs";
import { script } from "../../support/script.mjs";
import { waitFor } from "../../support/wait.mjs";

export const PASSWORD = "a-password-for-tests";
export const rule = (action, effect, resource = "*") => ({ action, resource, effect });

// The client's subscription needs this, and Node has it only from 22 on.
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};

const decodeEvent = Schema.decodeUnknownSync(OpenCodeEvent);

/** Makes each call of the client return a promise. A stream is returned as it is. */
function promised(part) {
  if (typeof part !== "function") return Object.fromEntries(Object.entries(part).map(([name, inner]) => [name, promised(inner)]));
  const call = (...input) => {
    const result = part(...input);
    return Effect.isEffect(result) ? Effect.runPromise(result) : result;
  };
  return Object.assign(call, promised({ ...part }));
}

export async function connect(baseUrl, password) {
  const http = await Effect.runPromise(Effect.provide(HttpClient.HttpClient, FetchHttpClient.layer));
  const signed = HttpClient.mapRequest(http, HttpClientRequest.basicAuth("opencode", password));
  return promised(await Effect.runPromise(Effect.provideService(OpenCode.make({ baseUrl }), HttpClient.HttpClient, signed)));
}

/** Stands in for the hub: it keeps the journal, holds no turn, and holds each gate until `release`. */
async function startHub(path) {
  const hub = { journal: [], secrets: [] };
  const gates = new Map();
  const listener = createServer((socket) => {
    const onLine = (line) => {
      const { event: report, secret } = JSON.parse(line);
      if (secret) hub.secrets.push(secret);
      if (!report) return;
      const proceed = () => socket.write(JSON.stringify({ proceed: { ticket: report.ticket } }) + "\n");
      hub.journal.push(report.event);
      if (report.event.kind === "turn_started") proceed();
      if (report.event.kind === "gate_reached") gates.set(report.event.gate, proceed);
    };
    // A provider that is killed resets its connection.
    createInterface({ input: socket }).on("line", onLine).on("error", () => socket.destroy());
  });
  await once(listener.listen(path).unref(), "listening");
  hub.reached = (gate) => waitFor(`the gate ${gate}`, () => gates.get(gate));
  hub.release = async (gate) => (await hub.reached(gate))();
  hub.entry = (kind) => waitFor(`${kind} in the journal`, () => hub.journal.find((entry) => entry.kind === kind));
  return hub;
}

/** One subscription. A line that the schema refuses goes to `refused`, and fails the test unless that takes it out. */
class Events {
  seen = [];
  refused = [];
  comments = [];
  ended = false;
  #taken = new Set();

  constructor(response) {
    const end = () => (this.ended = true);
    const lines = createInterface({ input: Readable.fromWeb(response.body) });
    lines.on("close", end).on("error", end);
    lines.on("line", (line) => {
      if (line.startsWith(":")) this.comments.push(line);
      if (!line.startsWith("data: ")) return;
      try {
        this.seen.push(decodeEvent(JSON.parse(line.slice("data: ".length))));
      } catch (error) {
        this.refused.push({ line, why: error.message });
      }
    });
  }

  /** The data of an event of this type that no earlier wait has taken. */
  async next(type, test = () => true) {
    const event = await waitFor(type, () => this.seen.find((each) => each.type === type && !this.#taken.has(each) && test(each.data)));
    this.#taken.add(event);
    return event.data;
  }

  all(type) {
    return this.seen.filter((event) => event.type === type).map((event) => event.data);
  }

  get texts() {
    return this.all("session.text.ended").map(({ text }) => text);
  }
}

class Fake {
  subscriptions = [];
  #children = [];

  /** Starts the server, in the same home as any earlier one, and subscribes. With `password` null, none is set. */
  async start(password = PASSWORD) {
    const env = { ...this.home.env, UNDERSTUDY_HUB: join(this.home.root, "hub"), ...(password && { OPENCODE_PASSWORD: password }) };
    const args = ["provider", "opencode", "serve", "--hostname=127.0.0.1", "--port=0"];
    this.child = spawn(binary(), args, { cwd: this.home.project, env, stdio: ["ignore", "pipe", "inherit"] });
    this.exited = once(this.child, "close");
    this.#children.push([this.child, this.exited]);
    const lines = [];
    createInterface({ input: this.child.stdout }).on("line", (line) => lines.push(line));
    const said = (start) => waitFor(start, () => lines.find((line) => line.startsWith(start))?.slice(start.length));
    this.url = await said("server listening on ");
    this.password = password ?? (await said("server password "));
    this.client = await connect(this.url, this.password);
    this.events = await this.subscribe();
  }

  get location() {
    return { directory: this.home.project };
  }

  /** A request that the client would not make. */
  fetch(path, options) {
    return fetch(this.url + path, { ...options, headers: { authorization: `Basic ${btoa(`opencode:${this.password}`)}` } });
  }

  async subscribe() {
    const events = new Events(await this.fetch("/api/event"));
    this.subscriptions.push(events);
    await events.next("server.connected");
    return events;
  }

  async session(...permissions) {
    return (await this.client.session.create({ location: this.location, permissions })).id;
  }

  prompt(sessionID, steps, more) {
    return this.client.session.prompt({ sessionID, text: script(steps), ...more });
  }

  end(sessionID, outcome = "succeeded") {
    return this.events.next(`session.execution.${outcome}`, (data) => data.sessionID === sessionID);
  }

  async turn(sessionID, steps, outcome) {
    await this.prompt(sessionID, steps);
    return this.end(sessionID, outcome);
  }

  async history(sessionID) {
    return (await this.client.message.list({ sessionID, order: "asc" })).data;
  }

  async stop(signal = "SIGTERM") {
    this.child.kill(signal);
    return this.exited;
  }

  async close() {
    for (const [child, exited] of this.#children) {
      // No policy ignores SIGINT, and the server takes its shells with it.
      child.kill("SIGINT");
      await exited;
    }
    this.home.remove();
  }
}

/** Starts a fake that lasts as long as the test `t`. */
export async function startFake(t, password) {
  const fake = Object.assign(new Fake(), { home: freshHome() });
  t.after(async () => {
    await fake.close();
    assert.deepEqual(fake.subscriptions.flatMap(({ refused }) => refused), []);
  });
  fake.hub = await startHub(join(fake.home.root, "hub"));
  await fake.start(password);
  return fake;
}
