// From spawn to the first result: the fake Claude against the real one on a loopback stub of the model.
import { spawn } from "node:child_process";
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
const INPUT = [
  { type: "control_request", request_id: "1", request: { subtype: "initialize" } },
  { type: "user", message: { role: "user", content: script([{ say: "Hello there." }]) } },
];

/**
 * @param {ReturnType<typeof freshHome>} home
 * @param {{path: string, env?: object, user?: object}} program
 */
async function firstResult(home, { path, env, user }) {
  const options = { cwd: home.project, env: { ...home.env, ...env }, stdio: ["pipe", "pipe", "inherit"], ...user };
  const started = performance.now();
  const child = spawn(path, ARGS, options);
  child.stdin.write(INPUT.map((frame) => JSON.stringify(frame) + "\n").join(""));
  for await (const line of createInterface({ input: child.stdout })) {
    const frame = JSON.parse(line);
    if (frame.type !== "result") continue;
    const measured = { ms: performance.now() - started, kib: anonymous(child.pid) };
    child.kill("SIGKILL");
    await once(child, "exit");
    if (frame.result !== "Hello there.") throw new Error(`${path} gave ${line}`);
    return measured;
  }
  throw new Error(`${path} gave no result`);
}

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function startup() {
  const [model, homes] = [await startModel(api), [freshHome(), freshHome()]];
  try {
    const programs = [launch(homes[0], model.url), { path: linkFake(homes[1].bin, "claude") }];
    const samples = [[], []];
    // They take turns, so that a change in the machine's load meets both.
    for (let round = 0; round < ROUNDS; round++) {
      for (const side of [0, 1]) samples[side].push(await firstResult(homes[side], programs[side]));
    }
    const [real, fake] = samples.map((each) => ({
      ms: median(each.map(({ ms }) => ms)),
      mib: median(each.map(({ kib }) => kib)) / 1024,
    }));
    return [
      {
        what: "spawn to first result, real Claude / fake",
        ratio: real.ms / fake.ms,
        atLeast: 50,
        from: `${real.ms.toFixed(0)} ms / ${fake.ms.toFixed(1)} ms, medians of ${ROUNDS}`,
      },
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
