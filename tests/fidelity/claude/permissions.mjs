// The cases in which a host limits what the model may do, or changes what it asked for.
import { AFTER, CREATE, READ } from "../steps.mjs";
import { allow, workCase } from "./work.mjs";

const shell = (run) => ({ shell: { run } });
const WRITE = shell("sh -c 'echo first > made'");
const files = ["made", CREATE.edit.path];

const rewrite =
  (change) =>
  ({ input }) => ({ behavior: "allow", updatedInput: { ...input, ...change(input) } });
const updating =
  (...updatedPermissions) =>
  (request) => ({ ...allow(request), updatedPermissions });
const rules = (type, behavior, toolName) => ({ type, behavior, rules: [{ toolName }], destination: "session" });
const settings = (permissions) => ["--settings", JSON.stringify({ permissions })];

export const permissions = {
  "input rewritten in an answer": workCase([WRITE, CREATE, AFTER], {
    files: [...files, "notes/other.txt"],
    answers: [
      rewrite(() => ({ command: "sh -c 'echo second > made'" })),
      rewrite(({ file_path }) => ({ file_path: file_path.replace("new", "other"), content: "second\n" })),
    ],
  }),
  "rules changed in an answer": workCase([WRITE, WRITE, CREATE, AFTER], {
    files,
    flags: ["--allowedTools", "Read"],
    answers: [updating(rules("addRules", "allow", "Bash"), rules("replaceRules", "deny", "Write"))],
  }),
  "tools disallowed": workCase([WRITE, CREATE, READ, AFTER], { files, flags: ["--disallowedTools", "Bash", "Write"] }),
  "command disallowed": workCase([shell("touch made"), shell("true && touch made"), shell("sh -c true"), AFTER], {
    files,
    flags: ["--disallowedTools", "Bash(touch *),Edit"],
  }),
  "path disallowed": workCase([CREATE, READ, AFTER], { files, flags: ["--disallowedTools=Edit(notes/**) Read(./old.txt)"] }),
  "rules that name another tool": workCase([CREATE, AFTER], {
    files,
    flags: ["--permission-mode=default", "--allowedTools=Edit", "--disallowedTools=Write(notes/**)"],
  }),
  "path allowed": workCase([CREATE, AFTER], { files, ask: true, flags: ["--allowedTools=Edit(/notes/*.txt)"] }),
  "tools chosen": workCase([WRITE, READ, AFTER], { files, flags: ["--tools", "Read,Write"] }),
  "rules from settings": workCase([shell("sh -c true"), shell("touch made"), READ, AFTER], {
    files,
    flags: settings({ allow: ["Bash(sh:*)"], deny: ["Bash(touch:*)"], ask: ["Read"] }),
    answers: [allow],
  }),
  "an allowed prefix does not cover a second command": workCase([shell("sh -c true && env true"), AFTER], {
    flags: ["--allowedTools", "Bash(sh *)"],
    answers: [allow],
  }),
  "shell with nobody to ask": workCase([WRITE, AFTER], { files, flags: ["--permission-mode=default"] }),
  "shell where nothing is asked": workCase([WRITE, AFTER], { files, ask: true, flags: ["--permission-mode=dontAsk"] }),
  "prompts switched off": workCase([WRITE, AFTER], { files, ask: true, flags: ["--permission-prompts=none"] }),
  "limit of turns reached": workCase([READ, READ, WRITE, AFTER], { files, flags: ["--max-turns", "2"] }),
  "limit of turns just kept": workCase([READ, AFTER], { flags: ["--max-turns", "2"] }),
};
