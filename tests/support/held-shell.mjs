import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "./wait.mjs";

/** The state letter, parent, group and session of a process, or null once it is gone. Linux only. */
export function processStatus(pid) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, parent, group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { state, parent: Number(parent), group: Number(group), session: Number(session) };
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return null;
    throw error;
  }
}

/**
 * A command for an agent to run in `folder`. It blocks on a FIFO until released, then prints
 * `<name> done` and exits with `code`, so a test decides when it ends.
 */
export function heldShell(folder, name, code = 0) {
  const file = (extension) => join(folder, `${name}.${extension}`);
  execFileSync("mkfifo", ["-m", "666", file("gate")]);
  // Read-write, so that opening never blocks, and closing it ends a shell that was never released.
  const gate = openSync(file("gate"), "r+");
  const lines = [
    "#!/bin/sh",
    `exec 3< ${name}.gate`,
    `echo $$ > ${name}.new && mv ${name}.new ${name}.pid`,
    "read -r _ <&3 || exit 99",
    `: > ${name}.finished`,
    `echo ${name} done`,
    `exit ${code}`,
  ];
  writeFileSync(file("sh"), lines.join("\n") + "\n", { mode: 0o755 });

  const hasStarted = () => existsSync(file("pid"));
  const started = () =>
    waitFor(`the shell ${name} to start`, () => hasStarted() && Number(readFileSync(file("pid"), "utf8")));
  return {
    run: `./${name}.sh`,
    hasStarted,
    /** Resolves to its pid. */
    started,
    async release() {
      await started();
      writeSync(gate, "\n");
    },
    /** Resolves, once the process is gone, to "finished" or "killed". */
    async ended() {
      const pid = await started();
      await waitFor(`the shell ${name} to end`, () => (processStatus(pid)?.state ?? "Z") === "Z");
      return existsSync(file("finished")) ? "finished" : "killed";
    },
    close: () => closeSync(gate),
  };
}
