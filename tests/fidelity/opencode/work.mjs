// The cases in which OpenCode works with its own tools.
import { script } from "../../support/script.mjs";
import {
  AFTER,
  BESIDE,
  CHANGE,
  compaction,
  CREATE,
  OLD,
  PIXEL,
  QUESTION,
  READ,
  READS,
  SEARCHES,
  SUBAGENT,
  USAGE,
} from "../steps.mjs";
import { ALLOW_ALL, OpenCode } from "./client.mjs";

/** Plays `steps` in a project with one file. With `decisions`, every tool needs permission, and gets them in turn. */
const workCase =
  (steps, { decisions = [], act, outcome = "succeeded", files = [] } = {}) =>
  async (stage) => {
    stage.putFile(...OLD);
    const opencode = await OpenCode.open(stage, [{ ...ALLOW_ALL, effect: decisions.length > 0 ? "ask" : "allow" }]);
    await opencode.prompt(steps);
    for (const decision of decisions) {
      const { id } = (await stage.next("permission.asked")).data;
      await stage.next("session.step.streamed");
      await opencode.request("POST", "/api/session/{session}/permission/{id}/reply", { id, body: { decision } });
    }
    await act?.(opencode, stage);
    await stage.next(`session.execution.${outcome}`, ({ data }) => data.sessionID === opencode.sessionId);
    for (const name of files) stage.fileText(name);
    await opencode.quit();
  };

const withForm = (act) => async (opencode, stage) => {
  const { id } = (await stage.next("form.created")).data.form;
  await opencode.request("GET", "/api/session/{session}/form");
  await act(opencode, id);
};

const files = [CREATE.edit.path, CHANGE.edit.path];

export const work = {
  edit: workCase([CREATE, CHANGE, AFTER], { files, decisions: ["once", "once"] }),
  "edit allowed for good": workCase([CREATE, CHANGE, AFTER], { files, decisions: ["always"] }),
  read: workCase([...READS, { edit: { path: "empty", text: "" } }, { read: "empty" }, AFTER], {
    decisions: ["always", "once"],
  }),
  search: workCase([...SEARCHES, { search: { pattern: "e", path: "missing" } }, AFTER], { decisions: ["always"] }),
  "question answered": workCase([QUESTION, AFTER], {
    decisions: ["once"],
    act: withForm((opencode, id) =>
      opencode.request("POST", "/api/session/{session}/form/{id}/reply", { id, body: { answer: { q0: "Blue" } } }),
    ),
  }),
  "question dismissed": workCase([QUESTION, AFTER], {
    act: withForm((opencode, id) => opencode.request("DELETE", "/api/session/{session}/form/{id}", { id })),
    outcome: "interrupted",
  }),
  "question interrupted": workCase([QUESTION], {
    act: withForm((opencode) => opencode.interrupt()),
    outcome: "interrupted",
  }),
  subagent: workCase([SUBAGENT, AFTER]),
  compact: workCase(compaction(199000)),
  async "subagent in the background"(stage) {
    const opencode = await OpenCode.open(stage);
    opencode.hasSubagents = true;
    await opencode.turn([BESIDE, AFTER]);
    await opencode.turnEnd();
    await opencode.quit();
  },
  retry: workCase(["retry", AFTER]),
  "too long": workCase([{ fail: "too-long" }], { outcome: "failed" }),
  "standard error": workCase([{ stderr: "A warning." }, AFTER]),
  usage: workCase([USAGE, READ, AFTER], {
    async act(_opencode, stage) {
      const next = async () => (await stage.next("session.usage.updated")).data.tokens;
      stage.fact("tokens", [await next(), await next()]);
    },
  }),

  async "subagent interrupted"(stage) {
    const opencode = await OpenCode.open(stage);
    opencode.hasSubagents = true;
    await opencode.prompt([{ subagent: { task: "Wait.", steps: [{ say: "Hello." }, { sleep: "600s" }] } }]);
    await stage.next("subagent session.text.delta");
    await opencode.interrupt();
    await opencode.turnEnd("interrupted");
    await stage.next("subagent session.execution.interrupted");
    await opencode.quit();
  },

  async "image attached"(stage) {
    const opencode = await OpenCode.open(stage);
    stage.putFile("shot.png", Buffer.from(PIXEL, "base64"));
    const files = [`data:image/png;base64,${PIXEL}`, `file://${stage.home.project}/shot.png`].map((uri) => ({
      uri,
      name: "shot.png",
    }));
    const body = { id: "msg_client_1", text: script([AFTER]), files };
    await opencode.request("POST", "/api/session/{session}/prompt", { body });
    await opencode.turnEnd();
    await opencode.quit();
  },
};
