// One session of a fake, whatever its protocol, and the neutral facts that its wire has shown so far.
//
//   say: TEXT    think: TEXT    asked: COMMAND    denied    shell CODE: OUTPUT    tool: TEXT    raw: LINE    patched
//   completed    interrupted    failed: KIND      error: MESSAGE                  exit CODE-OR-SIGNAL
//   wrote    got: TEXT    plan: TEXT    question: TEXT OPTIONS    subagent: TASK    report: TEXT    compacted
//   tokens: COUNT    limit: PERCENT
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { script } from "../support/script.mjs";
import { waitFor } from "../support/wait.mjs";

/** How long to watch that nothing happens. A slow machine can only make such a check pass. */
const WINDOW_MS = 300;

const ENDS = /^(completed$|interrupted$|failed: |error: )/;
const fits = (fact, expected) => (expected instanceof RegExp ? expected.test(fact) : fact === expected);
const asText = (prompt) => (Array.isArray(prompt) ? script(prompt) : prompt);

export class Agent {
  #expected;
  #facts = [];
  #read = 0;
  #awaited = 0;

  /** `wire` is a protocol's adapter. Each wait fails as soon as the facts stray from `expected`. */
  constructor(stage, wire, hub, expected) {
    Object.assign(this, { stage, wire, hub });
    this.#expected = expected;
  }

  #reduce({ lane, kind, body }) {
    if (kind === "unreadable line") return `raw: ${body.line}`;
    if (lane === "facts") return kind === "exit" ? `exit ${body.code ?? body.signal}` : kind;
    return [body.patched && "patched", this.wire.fact(kind, body)].flat();
  }

  #look() {
    const fresh = this.stage.trace.slice(this.#read);
    this.#read += fresh.length;
    this.#facts.push(...fresh.flatMap((entry) => this.#reduce(entry)).filter(Boolean));
    // A pattern that fits is shown as its fact, so that the difference holds only what is wrong.
    const expected = this.#expected.map((each, at) => (fits(this.#facts[at], each) ? this.#facts[at] : each));
    if (this.#facts.some((fact, at) => fact !== expected[at])) assert.deepEqual(this.#facts, expected);
    return this.#facts;
  }

  async #wait(what, look) {
    try {
      return await waitFor(what, () => look(this.#look()));
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error;
      throw new Error(`${error.message}, and saw ${JSON.stringify(this.#facts)} ${this.stage.stderr}`, {
        cause: error,
      });
    }
  }

  /** Waits for such a fact, after the one last waited for. */
  async until(fact) {
    const position = (facts) => facts.findIndex((each, at) => at >= this.#awaited && fits(each, fact)) + 1;
    this.#awaited = await this.#wait(fact, position);
  }

  ended() {
    return this.until(ENDS);
  }

  allExpected() {
    return this.#wait(this.#expected.join(", "), (facts) => facts.length === this.#expected.length);
  }

  /** Adds something seen beside the wire to the facts. */
  note(fact) {
    this.stage.fact(fact);
  }

  /** A prompt is a list of steps, or plain text. */
  prompt(prompt) {
    this.wire.prompt(asText(prompt));
  }

  steer(prompt) {
    this.wire.steer(asText(prompt));
  }

  turn(prompt) {
    this.prompt(prompt);
    return this.ended();
  }

  /** Answers the next request for permission: with true, false or "always". */
  async permit(allowed) {
    await this.until(/^asked: /);
    await this.wire.permit(allowed);
  }

  /** Runs `send`, and waits until the fake has read what it sent. Needs the hub. */
  async deliver(send) {
    const count = async () => (await this.hub.entries("frame_in")).length;
    const before = await count();
    send();
    await this.#wait("the fake to read a frame", async () => (await count()) > before);
  }

  writeRules(text) {
    writeFileSync(join(this.stage.home.root, "rules.yaml"), text);
  }

  async terminate() {
    this.stage.signal("SIGTERM");
    await this.stage.exited();
  }

  /** Lets time pass in which nothing should happen, and notes whether the process is still there. */
  async watch() {
    await pause(WINDOW_MS);
    const { exitCode, signalCode } = this.stage.child;
    this.note(exitCode === null && signalCode === null ? "still running" : "gone");
  }

  /** How many pieces the fake has written. A pipe joins them, so for standard output the kernel's count is taken. */
  pieces() {
    return (
      this.wire.pieces?.() ?? Number(readFileSync(`/proc/${this.stage.child.pid}/io`, "utf8").match(/syscw: (\d+)/)[1])
    );
  }
}
