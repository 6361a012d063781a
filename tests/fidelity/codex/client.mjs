// A client of `codex app-server`.
import { script } from "../../support/script.mjs";

const input = (steps) => [{ type: "text", text: script(steps) }];

export class Codex {
  #stage;
  #methods = [];
  threadId;
  turnId;
  /** Whether to take the frames of any other thread for a subagent's. */
  hasSubagents = false;

  /** Starts the program and shakes hands. */
  static async connect(stage, { args = [], env, capabilities } = {}) {
    const codex = new Codex();
    codex.#stage = stage;
    stage.startJsonLines(["app-server", ...args], (frame) => codex.#kindOf(frame), env);
    await codex.request("initialize", {
      clientInfo: { name: "fidelity", title: "Fidelity", version: "1" },
      capabilities: { experimentalApi: true, ...capabilities },
    });
    stage.write({ method: "initialized" });
    return codex;
  }

  /** Connects and starts a thread. */
  static async open(stage, options) {
    const codex = await Codex.connect(stage);
    await codex.startThread(options);
    return codex;
  }

  #kindOf({ id, method, params }) {
    if (!method) return `reply:${this.#methods[id - 1]}`;
    const detail = params?.item?.type ?? params?.status?.type ?? (params?.willRetry ? "retrying" : undefined);
    const kind = detail ? `${method}:${detail}` : method;
    return this.hasSubagents && params?.threadId && params.threadId !== this.threadId ? `subagent ${kind}` : kind;
  }

  request(method, params) {
    const id = this.#methods.push(method);
    this.#stage.write({ id, method, params });
    return this.#stage.next(`reply:${method}`, (reply) => reply.id === id);
  }

  #settings() {
    return { cwd: this.#stage.home.project, model: "gpt-5.5", approvalPolicy: "never", sandbox: "danger-full-access" };
  }

  async startThread(options) {
    const { result } = await this.request("thread/start", { ...this.#settings(), ...options });
    this.threadId = result.thread.id;
    await this.#stage.next("thread/started");
  }

  resume(threadId) {
    this.threadId = threadId;
    return this.request("thread/resume", { ...this.#settings(), threadId });
  }

  async prompt(steps, { attachments = [], ...settings } = {}) {
    const params = { threadId: this.threadId, input: [...input(steps), ...attachments], ...settings };
    const { result } = await this.request("turn/start", params);
    this.turnId = result.turn.id;
  }

  turnEnd() {
    return this.#stage.next("turn/completed");
  }

  async turn(steps, settings) {
    await this.prompt(steps, settings);
    await this.turnEnd();
  }

  steer(steps, expectedTurnId = this.turnId) {
    return this.request("turn/steer", {
      threadId: this.threadId,
      expectedTurnId,
      input: input(steps),
      clientUserMessageId: "client-steer",
    });
  }

  interrupt() {
    return this.request("turn/interrupt", { threadId: this.threadId, turnId: this.turnId });
  }

  approve(decision, item = "commandExecution") {
    return this.answer(`item/${item}/requestApproval`, { decision });
  }

  /** Waits for a request of this method, and answers it. */
  async answer(method, result) {
    const { id } = await this.#stage.next(method);
    await this.#stage.next("thread/status/changed:active", ({ params }) => params.status.activeFlags.length > 0);
    this.#stage.write({ id, result });
  }

  async quit() {
    this.#stage.endInput();
    await this.#stage.exited();
  }
}
