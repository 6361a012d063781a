// From spawn to the first result: the fake Claude against the real one on a loopback stub of the model.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { api, launch } from "../fidelity/claude/real.mjs";
import { startModel } from "../fidelity/model.mjs";
import { linkFake } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { script } from "../support/script.mjs";
import { anonymous, median } from "./proc.mjs";

const ROUNDS = 21;
const ARGS = ["--output-format=stream-json", "--verbose", "--input-format=stream-json", "--include-partial-messages"];

/** @param {string} say */
const input = (say) => [
  { type: "control_request", request_id: "1", request: { subtype: "initialize" } },
  { type: "user", message: { role: "user", content: script([{ say }]) } },
];

/** @typedef {{path: string, env?: object, user?: object, home: ReturnType<typeof freshHome>}} Program */

/**
 * Node takes about as long to fork itself as the fake takes to answer. With `forked`, a shell has been forked before the
 * clock starts, and then only executes the program.
 * @param {Program} program
 * @param {boolean} forked
 */
async function firstResult({ path, env, user, home }, forked) {
  // The stub plays a script only once.
  const reply = `Hello, ${randomUUID()}.`;
  const lines = input(reply).map((frame) => JSON.stringify(frame) + "\n");
  const options = { cwd: home.project, env: { ...home.env, ...env }, stdio: ["pipe", "pipe", "inherit"], ...user };
  const shell = forked && spawn("/bin/sh", ["-c", 'echo; read _; exec "$@"', "sh", path, ...ARGS], options);
  if (shell) await once(shell.stdout, "data");

  const started = performance.now();
  const child = shell || spawn(path, ARGS, options);
  child.stdin.write((shell ? "\n" : "") + lines.join(""));
  for await (const line of createInterface({ input: child.stdout })) {
    const frame = JSON.parse(line);
    if (frame.type !== "result") continue;
    const measured = { ms: performance.now() - started, mib: anonymous(child.pid) / 1024 };
    child.kill("SIGKILL");
    await once(child, "exit");
    if (frame.result !== reply) throw new Error(`${path} gave ${line}`);
    return measured;
  }
  throw new Error(`${path} gave no result`);
}

/**
 * Each program's medians. They take turns, so that a change in the machine's load meets both.
 * @param {Program[]} programs
 * @param {boolean} forked
 */
async function medians(programs, forked) {
  const samples = programs.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [side, program] of programs.entries()) samples[side].push(await firstResult(program, forked));
  }
  return samples.map((each) => ({ ms: median(each.map(({ ms }) => ms)), mib: median(each.map(({ mib }) => mib)) }));
}

/** @param {{ms: number}[]} sides */
const speed = ([real, fake]) => ({
  ratio: real.ms / fake.ms,
  from: `${real.ms.toFixed(0)} ms / ${fake.ms.toFixed(1)} ms, medians of ${ROUNDS}`,
});

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function startup() {
  const homes = [freshHome(), freshHome()];
  const model = await startModel(api, homes[0]);
  try {
    const programs = [
      { ...launch(homes[0], model.url), home: homes[0] },
      { path: linkFake(homes[1].bin, "claude"), home: homes[1] },
    ];
    const [real, fake] = await medians(programs, true);
    return [
      { what: "exec to first result, real Claude / fake", atLeast: 80, ...speed([real, fake]) },
      { what: "the same, with Node's own fork on both sides", ...speed(await medians(programs, false)) },
      {
        what: "anonymous memory, fake / real Claude",
        ratio: fake.mib / real.mib,
        atMost: 0.1,
        from: `${fake.mib.toFixed(2)} MiB / ${real.mib.toFixed(1)} MiB`,
      },
    ];
  } finally {
    model.close();
    homes.forEach((home) => home.remove());
  }
}
