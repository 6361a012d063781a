// A git repository that is laid out as T3's is, with our small server in it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { BROWSING } from "../support/understudy.mjs";

const node = process.env.UNDERSTUDY_NODE ?? process.execPath;
export const runsTypeScript = execFileSync(node, ["-p", "!!process.features.typescript"], { encoding: "utf8" }).trim() === "true";
export const SOURCE = "apps/server/src";
export const APP = `${SOURCE}/app.mjs`;
/** It has the row's first thread called X. */
export const RENAME = `text.replaceAll('"title":"T', '"title":"X')`;
export const CLAIM = "id: claim\nsteps:\n  - start: T\n  - expect: {thread: T, value: thread.title, is: X}\n";

/** `files` are committed on `main`, and the branch `work` is checked out. */
export function checkout(t, files = {}) {
  const home = freshHome();
  t.after(home.remove);
  const root = home.project;
  // The server is plain JavaScript, so an older Node will do.
  writeFileSync(join(home.bin, "node"), `#!/bin/sh\n[ "$1" = -p ] && exec echo 'true ${node}'\nexec '${node}' "$@"\n`, { mode: 0o755 });
  symlinkSync(binary(), join(home.bin, "understudy"));
  const env = { ...home.env, ...BROWSING, PATH: `${home.bin}:${process.env.PATH}` };
  const git = (...words) => execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.invalid", ...words], { cwd: root, env, encoding: "utf8", stdio: "pipe" }).trim();
  /** Null deletes a file. */
  const write = (all) => {
    for (const [path, text] of Object.entries(all)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      if (text === null) rmSync(join(root, path));
      else writeFileSync(join(root, path), text);
    }
  };
  const commit = () => [git("add", "--all"), git("commit", "--quiet", "--message=Work")];
  write({
    ".gitignore": "node_modules\n",
    "pnpm-lock.yaml": "one\n",
    [`${SOURCE}/bin.ts`]: 'import("./server.mjs");\n',
    [`${SOURCE}/server.mjs`]: readFileSync(join(import.meta.dirname, "server.mjs"), "utf8"),
    [`${SOURCE}/config.json`]: JSON.stringify({ binary: binary() }),
    [APP]: "export const reply = (text) => text;\n",
    "node_modules/outer/index.js": "exports.outer = 1;\n",
    ...files,
  });
  git("init", "--quiet", "--initial-branch=main");
  commit();
  git("switch", "--quiet", "--create", "work");

  /** Starts understudy in the checkout. Its `ended` has the exit code and the output, and the result if that was printed. */
  const start = (args, cwd = root) => {
    const child = spawn(binary(), args, { cwd, env });
    t.after(() => child.kill());
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output)) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const ended = once(child, "close").then(([code]) => ({ code, ...output, result: output.stdout.startsWith("{") && JSON.parse(output.stdout) }));
    return { child, output, ended };
  };
  return {
    ...{ home, root, env, git, write, commit, start },
    run: (args, cwd) => start(args, cwd).ended,
    /** Writes a file outside the checkout, and returns its path. */
    aside: (name, text) => (writeFileSync(join(home.root, name), text), join(home.root, name)),
    /** Runs these steps on the checkout, and gives the row's result with its exit `code`. */
    async row(steps, ...more) {
      writeFileSync(join(home.root, "row.yaml"), `id: row\nsteps:\n${steps}`);
      const { code, result, stderr } = await start(["run", join(home.root, "row.yaml"), "--t3", ".", "--json", "--out", join(home.root, "out"), ...more]).ended;
      return { ...(result?.rows?.[0] ?? { reason: stderr }), code };
    },
    /** Every file and folder, `.git` too, with when it last changed. */
    state: () => readdirSync(root, { recursive: true }).sort().map((path) => `${path} ${statSync(join(root, path), { bigint: true }).ctimeNs}`),
  };
}
