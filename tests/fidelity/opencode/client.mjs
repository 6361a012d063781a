// A client of `opencode serve`. It reads the wire itself, since OpenCode's own client hides statuses and unknown events.
import { Readable } from "node:stream";
import { eachLine } from "../../support/lines.mjs";
import { serveLoopback } from "../../support/loopback.mjs";
import { script } from "../../support/script.mjs";
import { waitFor } from "../../support/wait.mjs";

const PASSWORD = "fidelity";
export const ALLOW_ALL = { action: "*", resource: "*", effect: "allow" };

const basic = (password) => ({ authorization: `Basic ${btoa(`opencode:${password}`)}` });

export class OpenCode {
  #stage;
  #url;
  #streamEnded;
  #model;
  sessionId;
  /** Whether to take the events of any other session for a subagent's. */
  hasSubagents = false;

  /** Starts the server, listens to its events, and loads the project. */
  static async connect(stage) {
    const opencode = new OpenCode();
    opencode.#stage = stage;
    const spare = await serveLoopback();
    spare.close();
    const args = ["serve", "--hostname=127.0.0.1", `--port=${new URL(spare.url).port}`];
    stage.start(args, (line) => stage.record("stdout", "line", { line }), { OPENCODE_PASSWORD: PASSWORD });
    const { line } = await stage.next("line");
    opencode.#url = line.match(/http:\S+/)[0];
    await opencode.#listen();
    const [model] = (await opencode.request("GET", "/api/model", { located: true })).data;
    opencode.#model = { providerID: model.providerID, id: model.id };
    return opencode;
  }

  /** Connects and creates a session. */
  static async open(stage, permissions) {
    const opencode = await OpenCode.connect(stage);
    await opencode.createSession(permissions);
    return opencode;
  }

  /** The address and headers of the event stream, for a second subscriber. */
  get events() {
    return { url: `${this.#url}/api/event`, headers: basic(PASSWORD) };
  }

  async #listen() {
    const response = await fetch(this.events.url, { headers: this.events.headers });
    this.#stage.record("http", "GET /api/event", {
      status: response.status,
      type: response.headers.get("content-type"),
    });
    const kindOf = ({ type, data }) => {
      if (type.startsWith("mcp.")) return `${type}:${data.server}`;
      return this.hasSubagents && data?.sessionID && data.sessionID !== this.sessionId ? `subagent ${type}` : type;
    };
    const lines = eachLine(Readable.fromWeb(response.body), (line) => {
      if (line.startsWith("data: ")) this.#stage.recordLine("events", line.slice("data: ".length), kindOf);
    });
    // A server that stops may cut the stream rather than end it.
    this.#streamEnded = new Promise((resolve) => lines.on("close", resolve).on("error", resolve));
    await this.#stage.next("server.connected");
  }

  /** `route` names the exchange in the trace. In it `{session}` stands for the session's id, and `{id}` for `id`. */
  async request(method, route, { body, id, located, password = PASSWORD } = {}) {
    const url = new URL(route.replace("{session}", this.sessionId).replace("{id}", id), this.#url);
    if (located) url.searchParams.set("location[directory]", this.#stage.home.project);
    const headers = { ...basic(password), ...(body && { "content-type": "application/json" }) };
    // On a busy machine the real server answers 503 until the project has loaded.
    const response = await waitFor(`${route} to be available`, async () => {
      const attempt = await fetch(url, { method, headers, body: JSON.stringify(body) });
      return attempt.status !== 503 && attempt;
    });
    const [type, text] = [response.headers.get("content-type"), await response.text()];
    const reply = type?.includes("json") ? JSON.parse(text) : text;
    this.#stage.record("http", `${method} ${route}`, { status: response.status, type, reply });
    return reply;
  }

  async createSession(permissions = [ALLOW_ALL]) {
    // With a title, the server does not ask the model for one alongside the first turn.
    const body = {
      title: "Fidelity",
      location: { directory: this.#stage.home.project },
      model: this.#model,
      permissions,
    };
    this.sessionId = (await this.request("POST", "/api/session", { body })).data.id;
    await this.#stage.next("session.created");
  }

  async prompt(steps, delivery) {
    const id = `msg_client_${this.#stage.serial()}`;
    await this.request("POST", "/api/session/{session}/prompt", { body: { id, text: script(steps), delivery } });
    await this.#stage.next("session.inbox.enqueued", ({ data }) => data.inboxID === id);
  }

  turnEnd(outcome = "succeeded") {
    return this.#stage.next(`session.execution.${outcome}`);
  }

  async turn(steps) {
    await this.prompt(steps);
    await this.turnEnd();
  }

  interrupt() {
    return this.request("POST", "/api/session/{session}/interrupt");
  }

  async quit(signal = "SIGTERM") {
    this.#stage.signal(signal);
    await this.#stage.exited();
    await this.#streamEnded;
  }
}
