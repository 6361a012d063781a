// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [
  {
    difference: /^reply:account\/read \.result\.account: type differs/,
    reason:
      "The real Codex runs here on a stub provider with no account. The fake has an API key, so that hosts show it as signed in.",
  },
  {
    difference: /^reply:(skills\/list \.result\.data\[0\]\.skills|experimentalFeature\/list \.result\.data): empty in the fake/,
    reason: "Codex has skills and features of its own. The fake could play none, so it offers none.",
  },
  {
    difference:
      /^reply:config\/read \.result\.(origins\.|config\.(\w+: missing|(model|model_provider|analytics): type))/,
    reason:
      "Only the real one is given a config.toml here. The fake has null for each other setting that the schema names.",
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
  {
    difference: /^reply:thread\/start \.error\.message: .*fake "the understudy fake lacks the permission profile/,
    reason: "Both refuse a profile that is not there. The fake has none but those built in, and says so.",
  },
];
