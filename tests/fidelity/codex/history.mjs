// The cases in which a host changes a thread between turns.
import { Codex } from "./client.mjs";

/** Plays two turns, and gives `run` the client, a way to ask about their thread, and their ids. */
const afterTwoTurns = (run) => async (stage) => {
  const codex = await Codex.open(stage);
  const { threadId } = codex;
  const turns = [];
  for (const say of ["One.", "Two."]) {
    await codex.turn([{ say }]);
    turns.push(codex.turnId);
  }
  await run({ stage, codex, turns, ask: (method, params) => codex.request(method, { threadId, ...params }) });
  await codex.quit();
};

const forkCase = (params) =>
  afterTwoTurns(async ({ stage, codex, turns, ask }) => {
    const { result } = await ask("thread/fork", {
      approvalPolicy: "never",
      sandbox: "danger-full-access",
      ...params(turns),
    });
    await stage.next("thread/started");
    codex.threadId = result.thread.id;
    await codex.turn([{ say: "Three." }]);
  });

const CONTEXT = { type: "message", role: "user", content: [{ type: "input_text", text: "What went before." }] };

export const history = {
  fork: forkCase(() => ({})),
  "fork at a turn": forkCase(([lastTurnId]) => ({ lastTurnId, excludeTurns: true })),

  revert: afterTwoTurns(async ({ stage, turns, ask }) => {
    await ask("thread/turns/list", { limit: 1, itemsView: "summary", sortDirection: "desc" });
    await ask("thread/revert", { beforeTurnId: turns[1] });
    await stage.next("thread/reverted");
    await ask("thread/turns/list", { itemsView: "summary" });
    await ask("thread/rollback", { numTurns: 1 });
  }),

  "compaction that the host asks for": afterTwoTurns(async ({ codex, ask }) => {
    await ask("thread/compact/start");
    await codex.turnEnd();
  }),

  "name and goal": afterTwoTurns(async ({ stage, ask }) => {
    await ask("thread/name/set", { name: "A name" });
    await stage.next("thread/name/updated");
    await ask("thread/goal/set", { status: "paused" });
    await ask("thread/goal/clear");
    await ask("thread/goal/set", { objective: "Win.", status: "paused", tokenBudget: 500 });
    await stage.next("thread/goal/updated");
    await ask("thread/goal/get");
    await ask("thread/resume", { excludeTurns: true });
    await stage.next("thread/goal/updated");
    await ask("thread/goal/clear");
    await stage.next("thread/goal/cleared");
    await ask("thread/goal/get");
  }),

  unsubscribe: afterTwoTurns(async ({ stage, codex, ask }) => {
    await ask("thread/unsubscribe");
    await ask("thread/unsubscribe");
    await codex.prompt([{ say: "Unheard." }]);
    for (let turn = 0; turn < 3; turn++) await stage.next("thread/status/changed:idle");
  }),

  archive: afterTwoTurns(async ({ stage, ask }) => {
    await ask("thread/archive");
    await stage.next("thread/archived");
    for (const method of ["unsubscribe", "resume", "archive", "unarchive"]) await ask(`thread/${method}`);
    await stage.next("thread/unarchived");
    await ask("thread/unarchive");
  }),

  async "context injected before the first turn"(stage) {
    const codex = await Codex.open(stage);
    for (const items of [[], [{ type: "message" }], [CONTEXT]])
      await codex.request("thread/inject_items", { threadId: codex.threadId, items });
    await codex.turn([{ say: "One." }]);
    await codex.quit();
  },

  async "settings read"(stage) {
    const codex = await Codex.connect(stage, { args: ["-c", 'developer_instructions="Be brief."'] });
    await codex.request("config/read", { includeLayers: false, cwd: stage.home.project });
    await codex.quit();
  },
};
