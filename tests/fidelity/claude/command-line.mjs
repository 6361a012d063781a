// The cases about the command line itself.
import { script } from "../../support/script.mjs";

const PROMPT = script([{ shell: { run: "sh -c 'echo first > made'" } }, { say: "Done." }]);

const runs =
  (...commands) =>
  async (stage) => {
    for (const args of commands) await stage.command(args, /^error/i);
    stage.fileText("made");
  };

export const commandLine = {
  "command lines that are refused": runs(
    ["-p", "--no-such-flag", "hello"],
    ["-p", "hello", "--model"],
    ["-p", "hello", "--permission-mode", "bold"],
    ["-p", "--allowedTools", "Bash", "hello"],
  ),
  "flag with several values": runs(["--allowedTools", "Read", "Bash", "-p", PROMPT]),
  "prompt after two dashes": runs(["-pc", "--allowedTools", "Bash", "--", PROMPT]),
  "limit of turns in a one-shot call": runs(["-p", PROMPT, "--max-turns=1", "--allowedTools=Bash"]),
};
