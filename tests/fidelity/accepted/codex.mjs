// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [
  {
    difference: /^reply:account\/read \.result\.account: type differs/,
    reason:
      "The real Codex runs here on a stub provider with no account. The fake has an API key, so that hosts show it as signed in.",
  },
  {
    difference: /^reply:skills\/list \.result\.data\[0\]\.skills: empty in the fake/,
    reason: "Codex installs skills of its own. The fake could play none, so it offers none.",
  },
  {
    difference:
      /^reply:config\/read \.result\.(origins\.|config\.(\w+: missing|(model|model_provider|analytics): type))/,
    reason:
      "The fake reads no config.toml. It gives the settings that the schema names, and those of its command line.",
  },
  {
    difference:
      /^reply:thread\/rollback \.error\.message: value differs \(real "(Invalid request: unknown variant `thread.rollback`).*, fake "\1"/,
    reason: "The real message goes on to list every method, most of which the fake does not have.",
  },
  {
    difference: /^(thread\/settings\/updated .*\.serviceTier|reply:thread\/turns\/list .*\.metadata): type differs/,
    reason:
      "After a revert Codex names its default tier, and has null for a turn's empty metadata. Each means the same.",
  },
];
