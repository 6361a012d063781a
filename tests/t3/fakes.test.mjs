// What the fakes and their surroundings give a row on the August build. Each test is skipped without its checkout.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { results } from "../support/understudy.mjs";
import { august, homeFor, onAugust } from "./builds.mjs";

/** Runs each list of steps as a row on one server, and returns each row's verdict, with the reason if it has one. */
async function verdicts(t, rows, ...args) {
  const home = homeFor(t);
  const files = Object.entries(rows).map(([id, steps]) => {
    writeFileSync(join(home.root, `${id}.yaml`), JSON.stringify({ id, steps }));
    return join(home.root, `${id}.yaml`);
  });
  const run = await results(home, ["run", ...files, ...args, "--t3", august]);
  return Object.fromEntries(run.rows.map((row) => [row.id, [row.verdict, row.reason].filter(Boolean).join(": ")]));
}

const has = (value, is = true) => ({ expect: { thread: "T", value, is } });
const first = (method) => `requests.filter(r, r.method == '${method}')[0].params`;
const methods = (names) => has("requests.map(r, r.method)", names.split(" "));
const twoThreads = (provider) => [
  { start: { name: "U", provider } },
  { start: { name: "T", provider } },
  { send: { to: "T", mode: "steer" } },
  { interrupt: "T" },
];

test("a row can check what T3 started Claude and Codex with, and what it asked of them", onAugust, async (t) => {
  const claude = [
    ...twoThreads("claude"),
    methods("spawn initialize user user interrupt"),
    has(`${first("spawn")}.args.join(' ').matches('--permission-mode[ =]bypassPermissions')`),
    has(`${first("spawn")}.args.exists(a, a.contains('"Authorization":"[redacted]"'))`),
  ];
  const codex = [
    ...twoThreads("codex"),
    methods("spawn initialize initialized thread/start turn/start turn/steer turn/interrupt"),
    has(`${first("thread/start")}.cwd == ${first("turn/start")}.cwd`),
    has(`${first("turn/start")}.approvalPolicy`, "never"),
  ];
  assert.deepEqual(await verdicts(t, { claude, codex }, "--repeat", "2"), { claude: "pass", codex: "pass" });
});

test("a terminal runs what is typed into it, and a worktree runs its setup script", onAugust, async (t) => {
  const script = { id: "setup", name: "Setup", command: "echo ok > s.txt", icon: "build", runOnWorktreeCreate: true };
  const update = { type: "project.update", commandId: "setup", projectId: "$project", scripts: [script] };
  const setup = [
    { start: "First" },
    { let: { thread: "First", value: "thread.projectId", as: "project" } },
    { rpc: { method: "projects.mutate", with: update } },
    { start: { name: "T", worktree: true } },
    { expect: { thread: "T", within: "30s", file: "s.txt", is: "ok\n" } },
  ];
  const terminal = join(import.meta.dirname, "../cases/terminal.yaml");
  assert.deepEqual(await verdicts(t, { setup }, terminal), { setup: "pass", terminal: "pass" });
});
