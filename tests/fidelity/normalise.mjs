// Takes out of a trace what differs between two runs of the same real program.

/** Whether `kind` is named by a string, a pattern, or a list of them. */
export const named = (names, kind) =>
  [names].flat().some((name) => (name instanceof RegExp ? name.test(kind) : name === kind));

/** Joins a run of deltas into its first frame. `path` leads to the text, if there is any to join. */
function joinDeltas(entries, { frame, path }) {
  if (!path) return entries.filter(({ kind }, at) => kind !== frame || entries[at - 1]?.kind !== frame);
  const keys = path.split(".");
  const last = keys.pop();
  const holder = (entry) => keys.reduce((value, key) => value?.[key], entry.body);
  const joined = [];
  for (const entry of entries) {
    const before = joined.at(-1);
    const continues =
      entry.kind === frame &&
      before?.kind === frame &&
      [before, entry].every((each) => typeof holder(each)?.[last] === "string");
    if (continues) holder(before)[last] += holder(entry)[last];
    else joined.push(entry);
  }
  return joined;
}

/** Moves each `frame` behind the frames in `with` that directly follow it, so that either order reads the same. */
function settle(entries, race) {
  const settled = [...entries];
  for (let start = settled.length - 2; start >= 0; start--) {
    if (!named(race.frame, settled[start].kind)) continue;
    for (let at = start; at + 1 < settled.length && named(race.with, settled[at + 1].kind); at++) {
      [settled[at], settled[at + 1]] = [settled[at + 1], settled[at]];
    }
  }
  return settled;
}

/**
 * Splits a trace into its lanes, under a program's rules:
 * - `ignored`: frames whose very presence depends on the clock or the machine
 * - `apart`: frames from a concurrent task, which go to the given `lane`, or else to one for each kind
 * - `races`: neighbours that come in either order
 * - `deltas`: streamed text, however it is cut
 * A rule with `cases` or `except` holds only in, or outside, the cases that it names.
 */
export function normalise(trace, rules, caseName = "") {
  const active = (list = []) =>
    list.filter(({ cases = /^/, except = [] }) => named(cases, caseName) && !named(except, caseName));
  const lanes = {};
  for (const entry of structuredClone(trace)) {
    if (active(rules.ignored).some(({ frame }) => named(frame, entry.kind))) continue;
    const apart = active(rules.apart).find(({ frame }) => named(frame, entry.kind));
    const lane = apart ? (apart.lane ?? entry.kind) : entry.lane;
    (lanes[lane] ??= []).push(entry);
  }
  for (const [lane, entries] of Object.entries(lanes)) {
    lanes[lane] = active(rules.deltas).reduce(joinDeltas, active(rules.races).reduce(settle, entries));
  }
  return lanes;
}
