// Everything one side of one case needs: a home, the program, shells, an MCP server, and the trace.
import { spawn } from "node:child_process";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { linkFake } from "../support/binary.mjs";
import { heldShell, processStatus } from "../support/held-shell.mjs";
import { freshHome } from "../support/home.mjs";
import { eachLine } from "../support/lines.mjs";
import { startMcpServer } from "../support/mcp-server.mjs";
import { waitFor } from "../support/wait.mjs";
import { startModel, UNSCRIPTED } from "./model.mjs";

/** Where the real programs are installed. */
export const PROGRAMS = process.env.UNDERSTUDY_PROGRAMS ?? join(import.meta.dirname, "../node_modules");

export class Stage {
  /** Entries `{lane, kind, body}`. Order is compared within a lane. */
  trace = [];
  home = freshHome();
  stdout = "";
  stderr = "";
  #taken = new Set();
  #cleanups = [];
  #launch;
  #running;
  #serial = 0;

  async prepare(program, side) {
    if (side === "real") {
      const model = this.#closeLater(await startModel(program.real.api, this.home));
      this.#launch = program.real.launch(this.home, model.url);
    } else {
      const rules = join(this.home.root, "rules.yaml");
      writeFileSync(rules, JSON.stringify({ rules: [{ when: "^", steps: UNSCRIPTED }] }));
      this.#launch = { path: linkFake(this.home.bin, program.name), env: { UNDERSTUDY_RULES: rules } };
    }
  }

  #closeLater(resource) {
    this.#cleanups.push(() => resource.close());
    return resource;
  }

  /** 1, 2, 3…, for the ids that a client chooses. */
  serial() {
    return ++this.#serial;
  }

  record(lane, kind, body) {
    this.trace.push({ lane, kind, body });
  }

  /** Records something seen beside the protocol. Every value in it is compared exactly. */
  fact(kind, body) {
    this.record("facts", kind, body);
  }

  /** Waits for a frame of this kind that no earlier wait has taken, and returns it. */
  async next(kind, test = () => true) {
    const entry = await waitFor(kind, () => {
      const found = this.trace.find((each) => each.kind === kind && !this.#taken.has(each) && test(each.body));
      if (!found && this.#running.exit) throw new Error(`the program exited before ${kind}`);
      return found;
    });
    this.#taken.add(entry);
    return entry.body;
  }

  /** Repeats `attempt` until it succeeds, and forgets the entries it caused, except kinds that match `keep`. */
  async rehearse(what, attempt, keep) {
    const [length, serial] = [this.trace.length, this.#serial];
    // The program remembers the ids of the attempts, so they come from a range of their own.
    this.#serial += 1000;
    await waitFor(what, attempt);
    this.trace.push(...this.trace.splice(length).filter(({ kind }) => keep.test(kind)));
    this.#serial = serial;
  }

  /** Starts the program, and gives each line of its output to `onLine`. */
  start(args, onLine, env = {}) {
    const { path, user } = this.#launch;
    const child = spawn(path, args, {
      cwd: this.home.project,
      env: { ...this.home.env, ...this.#launch.env, ...env },
      ...user,
    });
    const running = (this.#running = { child });
    const closed = new Promise((resolve) =>
      child.on("close", (code, signal) => resolve((running.exit = { code, signal }))),
    );
    for (const source of [child, child.stdin]) source.on("error", (error) => (this.stderr += `${error.message}\n`));
    child.stderr.on("data", (text) => (this.stderr += text));
    eachLine(child.stdout, onLine).on("data", (text) => (this.stdout += text));
    this.#cleanups.push(async () => {
      child.kill("SIGKILL");
      child.stdout.destroy();
      child.stderr.destroy();
      await closed;
    });
  }

  /** Records a line of JSON under the kind that `kindOf` gives it. */
  recordLine(lane, line, kindOf) {
    try {
      const frame = JSON.parse(line);
      this.record(lane, kindOf(frame), frame);
    } catch {
      this.record(lane, "unreadable line", { line });
    }
  }

  /** Starts a program that writes JSON lines, and records each. */
  startJsonLines(args, kindOf, env) {
    this.start(args, (line) => this.recordLine("frames", line, kindOf), env);
  }

  /** The program that was started last. */
  get child() {
    return this.#running.child;
  }

  write(frame) {
    this.#running.child.stdin.write(JSON.stringify(frame) + "\n");
  }

  endInput() {
    this.#running.child.stdin.end();
  }

  signal(name) {
    this.#running.child.kill(name);
  }

  async exited() {
    this.fact("exit", await waitFor("the program to exit", () => this.#running.exit));
  }

  async version() {
    this.start(["--version"], (line) => this.fact("version", { line }));
    await this.exited();
  }

  /** Runs the program to its end with no input. Records what it printed, and the lines of its errors that match. */
  async command(args, errors = /./) {
    const [lines, before] = [[], this.stderr.length];
    this.start(args, (line) => lines.push(line));
    this.endInput();
    await this.exited();
    const complaints = this.stderr.slice(before).split("\n");
    this.fact("output", { lines, errors: complaints.filter((line) => errors.test(line)) });
  }

  /** Runs a program that writes JSON lines to its end, and records each. Returns them. */
  async jsonCommand(args, kindOf, input = "") {
    const before = this.trace.length;
    this.startJsonLines(args, kindOf);
    this.child.stdin.end(input);
    await this.exited();
    return this.trace.slice(before, -1).map(({ body }) => body);
  }

  shell(name, code) {
    return this.#closeLater(heldShell(this.home.project, name, code));
  }

  /** Records whether a running shell would be hit by a signal to the program's group or session. */
  async shellPlace(shell) {
    const [inner, outer] = [await shell.started(), this.#running.child.pid].map(processStatus);
    this.fact("shell place", { ownGroup: inner.group !== outer.group, ownSession: inner.session !== outer.session });
  }

  /** Waits for a shell to be gone, and records whether it finished or was killed. */
  async shellEnded(shell) {
    this.fact("shell end", { shell: shell.run, fate: await shell.ended() });
  }

  /** Records whether a command made this file in the project. */
  fileMade(name) {
    this.fact("file", { name, made: existsSync(join(this.home.project, name)) });
  }

  /** Puts a file in the project, which the real program may change even if it runs as another user. */
  putFile(name, text) {
    writeFileSync(join(this.home.project, name), text);
    chmodSync(join(this.home.project, name), 0o666);
  }

  /** Records what a file of the project holds, or null if it is not there. */
  fileText(name) {
    const path = join(this.home.project, name);
    this.fact("file", { name, text: existsSync(path) ? readFileSync(path, "utf8") : null });
  }

  async mcpServer() {
    return this.#closeLater(await startMcpServer());
  }

  async close() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    this.home.remove();
  }
}

/** Plays a case on the "real" or "fake" side. Returns its trace, and what stopped it early, if anything did. */
export async function play(program, side, run) {
  const stage = new Stage();
  try {
    await stage.prepare(program, side);
    const failure = await run(stage).then(
      () => null,
      (error) => `${error.message}\n${stage.stderr.slice(-2000)}`.trim(),
    );
    const portable = JSON.stringify(stage.trace)
      .replaceAll(stage.home.root, "<root>")
      .replaceAll(/127\.0\.0\.1:\d+/g, "<address>");
    return { trace: JSON.parse(portable), failure };
  } finally {
    await stage.close();
  }
}
