// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [
  {
    difference: /^reply:account\/read \.result\.account: type differs/,
    reason: "The real Codex runs here on a stub provider with no account. The fake has an API key, so that hosts show it as signed in.",
  },
  {
    difference: /^reply:skills\/list \.result\.data\[0\]\.skills: empty in the fake/,
    reason: "Codex installs skills of its own. The fake could play none, so it offers none.",
  },
];
