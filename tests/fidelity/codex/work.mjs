// The cases in which Codex works with its own tools.
import {
  AFTER,
  BESIDE,
  CHANGE,
  compaction,
  CREATE,
  OLD,
  PIXEL,
  PLAN,
  QUESTION,
  READ,
  READS,
  SEARCHES,
  SUBAGENT,
  TODOS,
  USAGE,
} from "../steps.mjs";
import { Codex } from "./client.mjs";

const PLAN_MODE = {
  collaborationMode: {
    mode: "plan",
    settings: { model: "gpt-5.5", reasoning_effort: "medium", developer_instructions: "Plan." },
  },
};
const UNTRUSTED = { approvalPolicy: "untrusted" };

/** Plays `steps` in a project with one file. `thread` and `turn` are settings, and `answer` is the host's part. */
const workCase =
  (steps, { thread, turn, answer, files = [], check } = {}) =>
  async (stage) => {
    stage.putFile(...OLD);
    const codex = await Codex.open(stage, thread);
    codex.hasSubagents = true;
    await codex.prompt(steps, turn);
    await answer?.(codex);
    await codex.turnEnd();
    for (const name of files) stage.fileText(name);
    await check?.(stage);
    await codex.quit();
  };

const deciding =
  (item, ...decisions) =>
  async (codex) => {
    for (const decision of decisions) await codex.approve(decision, item);
  };

const files = [CREATE.edit.path, CHANGE.edit.path];
const AGAIN = { edit: { ...CREATE.edit, text: "second\n" } };

export const work = {
  edit: workCase([CREATE, CHANGE, AFTER], { files }),
  "edit denied, then allowed": workCase([CREATE, CHANGE, AFTER], {
    files,
    thread: UNTRUSTED,
    answer: deciding("fileChange", "decline", "accept"),
  }),
  "edit allowed for the session, which covers that file": workCase([CREATE, AGAIN, CHANGE, AFTER], {
    files,
    thread: UNTRUSTED,
    answer: deciding("fileChange", "acceptForSession", "decline"),
  }),
  "edit in a read-only sandbox": workCase([CREATE, AFTER], {
    files,
    turn: { approvalPolicy: "on-request", sandboxPolicy: { type: "readOnly" } },
    answer: deciding("fileChange", "decline"),
  }),
  "edit in a read-only sandbox with nobody to ask": workCase([CREATE, AFTER], {
    files,
    thread: { sandbox: "read-only" },
  }),
  read: workCase([...READS, AFTER]),
  "read allowed for the session": workCase([READ, READ, AFTER], {
    thread: UNTRUSTED,
    answer: deciding("commandExecution", "acceptForSession"),
  }),
  search: workCase([...SEARCHES, AFTER]),
  todo: workCase([...TODOS, AFTER], { thread: { config: { "tools.update_plan.enabled": true } } }),
  "todo and question where their tools are off": workCase([TODOS[0], QUESTION, AFTER]),
  plan: workCase([PLAN], { turn: PLAN_MODE }),
  "plan outside plan mode": workCase([PLAN]),
  question: workCase([QUESTION, AFTER], {
    turn: PLAN_MODE,
    answer: (codex) => codex.answer("item/tool/requestUserInput", { answers: { answer: { answers: ["Blue"] } } }),
  }),
  subagent: workCase([SUBAGENT, AFTER]),
  compact: workCase(compaction(300000)),
  "subagent in the background": workCase([BESIDE, AFTER], { check: (stage) => stage.next("subagent turn/completed") }),
  retry: workCase(["retry", AFTER]),
  "too long": workCase([{ fail: "too-long" }]),
  "standard error": workCase([{ stderr: "A warning." }, AFTER]),
  rate_limit: workCase([{ rate_limit: 90 }, AFTER]),
  usage: workCase([USAGE, READ, AFTER], {
    async check(stage) {
      const next = async () => (await stage.next("thread/tokenUsage/updated")).params.tokenUsage;
      stage.fact("tokens", [await next(), await next()]);
    },
  }),
  "image attached": workCase([AFTER], {
    turn: { attachments: [{ type: "image", url: `data:image/png;base64,${PIXEL}` }] },
  }),
};
