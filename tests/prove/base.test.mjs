// The base as a revision: which it is, how it gets its packages, and that the user's checkout is left alone.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APP, checkout, CLAIM, RENAME, SOURCE } from "./checkout.mjs";

const QUICKLY = ["--for", "1s", "--json"];
const RENAMING = `export const reply = (text) => ${RENAME};\n`;

test("a package of the workspace is the base's own, so a change in it is proved, and nothing is written in the checkout", async (t) => {
  const { root, write, run, aside, state } = checkout(t, {
    [APP]: 'import "outer";\nexport { reply } from "@own/replies";\n',
    "packages/replies/package.json": '{"main": "index.mjs"}',
    "packages/replies/index.mjs": "export const reply = (text) => text;\n",
  });
  mkdirSync(join(root, "apps/server/node_modules/@own"), { recursive: true });
  symlinkSync("../../../../packages/replies", join(root, "apps/server/node_modules/@own/replies"));
  write({ "packages/replies/index.mjs": RENAMING, "untracked.txt": "new" });
  // Git would like to note in its index that this file is still the same.
  utimesSync(join(root, "pnpm-lock.yaml"), 1, 1);
  const before = state();
  const { code, result, stderr } = await run(["prove", aside("claim.yaml", CLAIM), ...QUICKLY], join(root, SOURCE));
  assert.deepEqual([code, result.claims?.unproved], [0, undefined], stderr);
  assert.deepEqual(result.claims.after.rows[0].lines, [{ path: "packages/replies/index.mjs", lines: [1] }]);
  assert.equal((await run(["compare", "R0", "--before", "git:main", "--after", "."])).code, 0);
  assert.deepEqual(state(), before);
});

test("the base is where the branch left the main one, and is made once", async (t) => {
  const { git, write, commit, run, home } = checkout(t);
  const fork = git("rev-parse", "HEAD");
  git("switch", "main");
  write({ [`${SOURCE}/later.mjs`]: "export const later = 1;\n" });
  commit();
  git("switch", "work");
  write({ "apps/mobile/a.ts": "export const a = 1;\n" });
  commit();
  for (const round of [1, 2]) {
    const { code, result } = await run(["prove", "--json"]);
    assert.deepEqual([round, code, result.targets[0].commit, result.lines.not_looked_at], [round, 0, fork, { "apps/mobile/a.ts": "other_app" }]);
  }
  assert.match((await run(["prove"])).stdout, /Not looked at:\n.*apps\/mobile\/a\.ts[^]*nothing was looked at/);
  assert.equal(readdirSync(join(home.home, ".cache/understudy/trees")).length, 2);
});

test("with another lock file the user's command sets the base up, once, and one that fails leaves no tree that counts", async (t) => {
  const { write, run, aside } = checkout(t, { [APP]: 'import "outer";\nexport const reply = (text) => text;\n' });
  write({ "pnpm-lock.yaml": "two\n" });
  const [compare, log] = [["compare", "R0", "--before", "git:main", "--after", "."], aside("log", "")];
  const assertRefused = async (args, code, words) => {
    const refused = await run([...compare, ...args]);
    assert.match(`${refused.code} ${refused.stderr}`, new RegExp(`^${code} .*${words}`, "s"));
  };
  await assertRefused([], 2, "pnpm-lock.yaml differs.*--prepare");
  await assertRefused(["--prepare", "mkdir node_modules; echo no registry >&2; exit 7"], 3, "7.*no registry");
  await assertRefused([], 2, "--prepare");
  const prepare = ["--prepare", `cat pnpm-lock.yaml >>'${log}' && mkdir -p node_modules/outer && touch node_modules/outer/index.js`];
  for (const args of [prepare, prepare, []]) assert.equal((await run([...compare, ...args])).code, 0);
  assert.equal(readFileSync(log, "utf8"), "one\n");
});

test("no change, an unknown revision, a shallow clone, a merge and a base that does not start each say so", async (t) => {
  const { git, write, commit, run, root, home } = checkout(t);
  const assertRefused = async (args, code, words, cwd) => {
    const refused = await run(["prove", ...args], cwd);
    assert.match(`${refused.code} ${refused.stdout}${refused.stderr}`, new RegExp(`^${code} .*error: .*${words}`, "s"));
  };
  await assertRefused([], 2, "there is no change");
  await assertRefused([], 2, "needs a T3 checkout", home.home);
  await assertRefused(["--base", "mian"], 2, "no revision `mian`");
  await assertRefused(["--base=--output=x"], 2, "no revision `--output=x`");

  write({ [APP]: 'throw new Error("broken on purpose");\n' });
  commit();
  write({ [APP]: RENAMING });
  await assertRefused(["--base", "HEAD", "--for", "1s"], 3, "git:[0-9a-f]{12}.*before it was up.*broken on purpose");
  commit();

  const clone = join(home.root, "clone");
  git("clone", "--quiet", "--depth=1", "--no-single-branch", `file://${root}`, clone);
  git("-C", clone, "remote", "set-head", "origin", "main");
  mkdirSync(join(clone, "node_modules"));
  await assertRefused([], 2, "shallow clone.*--unshallow", clone);

  git("switch", "main");
  write({ [APP]: "// Another.\n" });
  commit();
  assert.throws(() => git("merge", "work"));
  await assertRefused([], 2, "a merge is in progress");
});
