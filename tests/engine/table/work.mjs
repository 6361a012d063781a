// Files, lists, plans, questions, subagents, and what a program reports of itself.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CREATE, OLD, PLAN, QUESTION, TODOS, USAGE } from "../../fidelity/steps.mjs";
import { waitFor } from "../../support/wait.mjs";
import { inTurn } from "./scripts.mjs";

const SAY = { say: "after" };
const AFTER = ["say: after", "completed"];
/** Claude and Codex show some of these as commands. */
const got = (pattern) => new RegExp(`^(got|shell 0): ${pattern}`, "s");

const inProject = ({ stage }, name) => join(stage.home.project, name);

function noteFile(agent, name = CREATE.edit.path) {
  agent.note(existsSync(inProject(agent, name)) ? `holds ${readFileSync(inProject(agent, name), "utf8")}` : "no file");
}

const editing = (answer, steps) => async (agent) => {
  agent.prompt([...steps, SAY]);
  await agent.permit(answer);
  await agent.ended();
  noteFile(agent);
};

const refused = (step, because) => ({
  because,
  play: inTurn([step]),
  expect: [`error: \`${Object.keys(step)[0]}\` cannot be played on opencode: ${because}`],
});

const subagent = (...steps) => ({ subagent: { task: "Look", steps } });
const ASKED = "question: Which colour? Red,Blue";

export const work = {
  "edit makes the file and its folders, and then replaces it": {
    async play(agent) {
      await agent.turn([CREATE, { edit: { ...CREATE.edit, text: "é\nno line break" } }, SAY]);
      noteFile(agent);
    },
    expect: ["wrote", "wrote", ...AFTER, "holds é\nno line break"],
  },
  "an edit that is allowed is made": {
    asks: true,
    play: editing(true, [CREATE]),
    expect: ["asked: a tool", "wrote", ...AFTER, "holds first\n"],
  },
  "an edit that is denied is not made": {
    asks: true,
    play: editing(false, [CREATE]),
    expect: ["asked: a tool", "denied", ...AFTER, "no file"],
  },
  "an edit that is allowed for good is not asked about again": {
    asks: true,
    play: editing("always", [CREATE, CREATE]),
    expect: ["asked: a tool", "wrote", "wrote", ...AFTER, "holds first\n"],
  },
  "a shell that is allowed for good is not asked about again, but another is": {
    asks: true,
    async play(agent) {
      agent.prompt([{ shell: "echo a" }, { shell: "echo a" }, { shell: "pwd" }, SAY]);
      await agent.permit("always");
      await agent.permit(false);
    },
    expect: ["asked: echo a", "shell 0: a", "shell 0: a", "asked: pwd", "denied", ...AFTER],
  },
  "read gives the file, and the script goes on without one": {
    play: (agent) => (agent.stage.putFile(...OLD), agent.turn([{ read: "./old.txt" }, { read: "none" }, SAY])),
    expect: [got(".*one.*two.*three"), /^got nothing|^shell 1: cat: none/, ...AFTER],
  },
  "search gives the lines that match, but none from git's folder or through a link": {
    async play(agent) {
      for (const folder of ["deep", ".git"]) mkdirSync(inProject(agent, folder));
      for (const name of ["deep/a.txt", ".git/b.txt", "../c.txt"]) agent.stage.putFile(name, "skip\nfind 42\n");
      symlinkSync("../c.txt", inProject(agent, "c.txt"));
      await agent.turn([{ search: { pattern: "d \\d+$" } }, SAY]);
    },
    expect: [got("(?!.*(skip|[bc]\\.txt)).*deep/a\\.txt:.*2: ?find 42"), ...AFTER],
  },
  "no step follows a link out of the session's folder": {
    async play(agent) {
      symlinkSync(agent.stage.home.env.TMPDIR, inProject(agent, "out"));
      symlinkSync(join(agent.stage.home.env.TMPDIR, "new"), inProject(agent, "loose"));
      const edit = (path) => [{ edit: { path, text: "x" } }];
      await inTurn(
        edit("out/a/b"),
        edit("loose"),
        [{ read: "out/a" }],
        [{ search: { pattern: "a", path: "out" } }],
      )(agent);
      agent.note(`${readdirSync(agent.stage.home.env.TMPDIR).length} files outside`);
    },
    expect: [
      ...["edit", "edit", "read", "search"].map((step) => new RegExp(`^error: .${step}.: .* symbolic link`)),
      "0 files outside",
    ],
  },
  "an edit of a folder fails the turn with the cause": {
    play: inTurn([{ edit: { path: ".", text: "x" } }]),
    expect: ["error: `edit`: cannot write `.`: it is not a regular file"],
  },

  "todo replaces the list": {
    async play(agent) {
      for (const step of TODOS) {
        await agent.turn([step]);
        agent.note(agent.wire.todos().join(" "));
      }
    },
    expect: ["completed", "Read,in_progress Write,pending", "completed", "Read,completed"],
    except: { opencode: refused(TODOS[0], "it has no tool for to-do lists") },
  },
  "plan proposes its text": {
    plans: true,
    play: inTurn([PLAN, SAY]),
    expect: [`plan: ${PLAN.plan}`, ...AFTER],
    except: {
      claude: {
        because: "Claude waits for approval",
        async play(agent) {
          agent.prompt([PLAN, SAY]);
          await agent.until(/^plan/);
          await agent.wire.permit(true);
        },
      },
      opencode: refused(PLAN, "its plans are plain replies"),
    },
  },
  "a question waits for its answer, which the journal has": {
    plans: true,
    hub: true,
    async play(agent) {
      agent.prompt([QUESTION, SAY]);
      await agent.until(ASKED);
      agent.note((await agent.hub.first("asked")).command);
      await agent.wire.choose("Blue");
      await agent.ended();
      agent.note((await agent.hub.first("answered")).choice);
    },
    expect: [ASKED, "Which colour?", ...AFTER, "Blue"],
  },
  "an interrupt ends a turn that waits for an answer": {
    plans: true,
    async play(agent) {
      agent.prompt([QUESTION, SAY]);
      await agent.until(ASKED);
      agent.wire.interrupt();
      await agent.ended();
      await agent.turn("next");
    },
    expect: [ASKED, "interrupted", "say: next", "completed"],
  },
  "the script goes on after a question that the session cannot ask, and the journal says why": {
    hub: true,
    async play(agent) {
      await agent.turn([QUESTION, SAY]);
      const { step, reason } = await agent.hub.first("unavailable");
      agent.note(`${step}: ${reason}`);
    },
    expect: [...AFTER, /^question: .*(AskUserQuestion|Default mode)/],
    except: Object.fromEntries(
      ["opencode", "acp"].map((name) => [
        name,
        { because: "it can always ask", play: (agent) => agent.prompt([QUESTION]), expect: [ASKED] },
      ]),
    ),
  },

  "a subagent plays its steps, and its last words are its report": {
    async play(agent) {
      await agent.turn([subagent({ say: "first" }, { shell: "echo in" }, CREATE, { say: "last" }), SAY]);
      noteFile(agent);
    },
    expect: [
      "subagent: Look",
      "say: first",
      "shell 0: in",
      "wrote",
      "say: last",
      "report: last",
      ...AFTER,
      "holds first\n",
    ],
  },
  "a subagent asks as its parent would": {
    asks: true,
    play: editing(true, [subagent(CREATE, { say: "last" })]),
    expect: ["subagent: Look", "asked: a tool", "wrote", "say: last", "report: last", ...AFTER, "holds first\n"],
    except: {
      opencode: {
        because: "a rule may cover the subagent itself",
        async play(agent) {
          agent.prompt([subagent(CREATE, { say: "last" })]);
          await agent.permit(true);
          await agent.permit(true);
        },
        expect: ["asked: a tool", "subagent: Look", "asked: a tool", "wrote", "say: last", "report: last", "completed"],
      },
    },
  },
  "an interrupt stops a subagent, and the next turn is the parent's": {
    async play(agent) {
      agent.prompt([subagent({ say: "first" }, { sleep: "600s" }), SAY]);
      await agent.until("say: first");
      agent.wire.interrupt();
      await agent.ended();
      await agent.turn("next");
    },
    expect: ["subagent: Look", "say: first", "interrupted", "say: next", "completed"],
  },
  "a steer waits for a subagent": {
    hub: true,
    async play(agent) {
      agent.prompt([subagent({ gate: "inner" }, { say: "last" }), { say: "replaced" }]);
      await agent.hub.wait("inner");
      await agent.until(/^subagent/);
      await agent.deliver(() => agent.steer([SAY]));
      await agent.hub.release("inner");
    },
    expect: ["subagent: Look", "say: last", "report: last", ...AFTER],
    except: {
      acp: {
        because: "a second prompt queues",
        expect: ["subagent: Look", "say: last", "report: last", "say: replaced", "completed", ...AFTER],
      },
    },
  },

  "compact is reported, and the turn goes on": { play: inTurn(["compact", SAY]), expect: ["compacted", ...AFTER] },
  "usage counts for its reply alone": {
    play: inTurn([{ say: "one" }, USAGE], [SAY]),
    expect: ["say: one", "tokens: 1540", "completed", ...AFTER],
  },
  "rate_limit warns, and fails nothing": {
    play: inTurn([{ say: "one" }, { rate_limit: 90 }]),
    expect: ["say: one", "limit: 90", "completed"],
    except: { opencode: refused({ rate_limit: 90 }, "it does not report how much of a limit is used") },
  },
  "stderr writes its line, and no frame": {
    async play(agent) {
      await agent.turn([{ stderr: "a warning" }, SAY]);
      agent.note(await waitFor("the line", () => agent.stage.stderr));
    },
    expect: [...AFTER, "a warning\n"],
  },
};
