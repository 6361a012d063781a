// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [];
