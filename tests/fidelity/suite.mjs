// Turns a program's cases into tests. docs/fidelity.md describes the environment variables.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { compare, judge } from "./compare.mjs";
import { play } from "./stage.mjs";

const { FIDELITY_CACHE, FIDELITY_KEEP, FIDELITY_AGAINST = "fake" } = process.env;
if (!["fake", "real"].includes(FIDELITY_AGAINST))
  throw new Error(`FIDELITY_AGAINST is "${FIDELITY_AGAINST}", not "fake" or "real"`);

const traceFile = (folder, program, name) => join(folder, program.name, `${name.replaceAll(/\W+/g, "-")}.ndjson`);

function save(file, trace) {
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, trace.map((entry) => JSON.stringify(entry) + "\n").join(""));
}

/** The report is the whole message, so a stack would only bury it. */
function fail(lines) {
  throw Object.assign(new Error(lines.join("\n")), { stack: "" });
}

async function realTrace(program, name, run) {
  const cached = FIDELITY_CACHE && traceFile(FIDELITY_CACHE, program, name);
  if (cached && existsSync(cached))
    return readFileSync(cached, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const { trace, failure } = await play(program, "real", run);
  if (failure)
    fail([
      `The real program did not finish the case: ${failure}`,
      `It sent: ${trace.map(({ kind }) => kind).join(", ")}`,
    ]);
  if (cached) save(cached, trace);
  return trace;
}

/** `program` is `{name, real, cases, rules, accepted}`. */
export function fidelitySuite(program) {
  const cases = Object.entries(program.cases);
  const accepted = FIDELITY_AGAINST === "fake" ? program.accepted : [];
  const finished = [];
  after(() => {
    // Only a full run can tell that an entry is no longer needed.
    if (finished.length < cases.length) return;
    const { unused } = judge(finished.flat(), accepted);
    if (unused.length > 0)
      fail([
        `These entries of accepted/${program.name}.mjs match nothing:`,
        ...unused.map(({ difference }) => `  ${difference}`),
      ]);
  });

  for (const [name, run] of cases) {
    test(`${program.name}: ${name}`, async () => {
      const real = await realTrace(program, name, run);
      const { trace, failure } = await play(program, FIDELITY_AGAINST, run);
      if (FIDELITY_KEEP) save(traceFile(FIDELITY_KEEP, program, name), trace);
      const differences = compare(real, trace, program.rules, name);
      if (!failure) finished.push(differences);
      const { unaccepted } = judge(differences, accepted);
      if (failure || unaccepted.length > 0) {
        fail([
          failure ? `The case stopped early: ${failure}` : "Differences that are not accepted:",
          ...unaccepted.map((line) => `  ${line}`),
        ]);
      }
    });
  }
}
