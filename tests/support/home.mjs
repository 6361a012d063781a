import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A temporary home and project, with an environment that inherits nothing. */
export function freshHome() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "understudy-")));
  const [home, project, tmp, bin] = ["home", "project", "tmp", "bin"].map((name) => join(root, name));
  for (const folder of [home, project, tmp, bin]) mkdirSync(folder);
  return {
    root,
    home,
    project,
    bin,
    env: { PATH: "/usr/bin:/bin", HOME: home, TMPDIR: tmp, SHELL: "/bin/bash" },
    remove: () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }),
  };
}
