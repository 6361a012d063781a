// Which script a prompt gets, and its words.
import { script } from "../../support/script.mjs";

const RULES = [
  "rules:",
  "  - when: 'sleep \\d+'",
  "    steps: [say: first]",
  "  - when: sleep",
  "    steps: [say: second]",
  "",
];

/** A play of these turns, one after another. */
export const inTurn =
  (...prompts) =>
  async (agent) => {
    for (const prompt of prompts) await agent.turn(prompt);
  };

const withRules = (text, play) => (agent) => (agent.writeRules(text), play(agent));

export const scripts = {
  "say gives each text as it is": {
    play: inTurn([{ say: "Hello there" }, { say: 'é "quoted"\n<b>\u2028🙂' }]),
    expect: ["say: Hello there", 'say: é "quoted"\n<b>\u2028🙂', "completed"],
  },
  "think is apart from say": {
    play: inTurn([{ think: "Let me see" }, { say: "Seen" }]),
    expect: ["think: Let me see", "say: Seen", "completed"],
  },
  "an empty script completes": { play: inTurn([]), expect: ["completed"] },
  "a prompt with no script comes back": { play: inTurn("Just words"), expect: ["say: Just words", "completed"] },
  "the last block is the script": {
    play: inTurn(`${script([{ say: "old" }])}\nUser: ${script([{ say: "new" }])}\nThanks.`),
    expect: ["say: new", "completed"],
  },
  "the first matching rule is played, unless the prompt has a script": {
    play: withRules(
      RULES.join("\n"),
      inTurn("run sleep 5", "sleep well", "other", `sleep\n${script([{ say: "own" }])}`),
    ),
    expect: ["first", "second", "other", "own"].flatMap((text) => [`say: ${text}`, "completed"]),
  },
  "a rule's script gets what its pattern captured, as text": {
    play: withRules(
      "rules: [{when: 'show (?<it>.+)', steps: [say: '<{{it}}>', shell: 'echo {{it}} ${it:-own}']}]",
      inTurn("show a: [b]; $(echo 'c')"),
    ),
    expect: ["say: <a: [b]; $(echo 'c')>", "shell 0: a: [b]; $(echo 'c') own", "completed"],
  },
  "a captured path cannot leave the session's folder": {
    play: withRules("rules: [{when: 'show (?<it>.+)', steps: [read: '{{it}}']}]", inTurn("show ../rules.yaml")),
    expect: [/^error: understudy rules .*`\.\.\/rules\.yaml` must stay inside/],
  },
  "a rules file may have a BOM and CRLF": {
    play: withRules(`\ufeff${RULES.join("\r\n")}`, inTurn("sleep well")),
    expect: ["say: second", "completed"],
  },
  "a broken rules file fails the turn with its name and line, until it is mended": {
    async play(agent) {
      await withRules(RULES.join("\n").replace("say: second", "sya: second"), inTurn("sleep 1"))(agent);
      await withRules(RULES.join("\n"), inTurn("sleep 1"))(agent);
    },
    expect: [/^error: .*\/rules\.yaml, line 5: .*`sya`; did you mean `say`/, "say: first", "completed"],
  },
  "a script that does not parse fails its turn with line and cause, and plays nothing": {
    play: inTurn("```understudy\n- say: early\n- thnik: x\n```", "next"),
    expect: [/^error: understudy script, line 2: .*`thnik`; did you mean `think`/, "say: next", "completed"],
  },
};
