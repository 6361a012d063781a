// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [
  {
    difference: /^(GET \/api\/(skill|command) \.reply\.data|available_commands_update \S+): empty in the fake/,
    reason: "Skills and commands are prompts for a model. A script cannot follow them, so the fake lists none.",
  },
  {
    difference: /^session\.tool\.success \.data\.content\[1\]\.text: value differs \(real "You will be notified/,
    reason: "This is advice to the model on waiting for a background shell. The fake has a short sentence of its own there.",
  },
  {
    difference: /: value differs \(real "(This non-interactive run cannot ask|Cannot use write to modify).*, fake "\1/,
    reason: "The real text goes on with advice to the model. The fake gives only its opening.",
  },
  {
    difference: /^reply:initialize \.result\.agentCapabilities\.(sessionCapabilities\.(?!resume)\w+|_meta): missing/,
    reason: "The fake advertises only the methods that it has.",
  },
  {
    difference: /\.configOptions\[2\]\.options\[\d\]\.description: value differs/,
    reason: "The fake describes its agents in its own words.",
  },
  {
    difference: /^session\.tool\.success \S+: value differs \(real "(The subagent is working in the background).*, fake "\1/,
    reason: "The real text goes on with advice to the model. The fake gives only its opening.",
  },
  {
    difference: /^session\.(compaction\.\w+|usage\.updated): frame missing from the fake \(after session\.inbox\.delivered\)/,
    reason: "Before it reports a conversation that is too long, OpenCode tries to compact it. The fake does not.",
  },
];
