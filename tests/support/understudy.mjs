import { execFile } from "node:child_process";
import { join } from "node:path";
import { binary } from "./binary.mjs";

export const BROWSING = { UNDERSTUDY_PLAYWRIGHT: join(import.meta.dirname, "../node_modules/playwright-core"), CHROMIUM: process.env.CHROMIUM };

/** Runs `understudy run` or `compare` in a fresh home, and returns its exit code and its results. */
export function results(home, args, env = {}) {
  const all = [...args, "--json", "--out", join(home.root, "out")];
  const options = { cwd: home.project, env: { ...home.env, PATH: process.env.PATH, ...BROWSING, ...env }, maxBuffer: 1 << 30 };
  return new Promise((resolve, reject) =>
    execFile(binary(), all, options, (error, stdout, stderr) =>
      stdout ? resolve({ code: error?.code ?? 0, ...JSON.parse(stdout) }) : reject(new Error(stderr)),
    ),
  );
}
