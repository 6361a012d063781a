// Compares the trace of a real program with the trace of its fake.
import { Fields } from "./fields.mjs";
import { normalise } from "./normalise.mjs";

/** Pairs entries along a longest common subsequence of their kinds. An entry with no partner stands alone. */
function align(real, fake) {
  const common = Array.from({ length: real.length + 1 }, () => new Array(fake.length + 1).fill(0));
  for (let r = real.length - 1; r >= 0; r--) {
    for (let f = fake.length - 1; f >= 0; f--) {
      common[r][f] =
        real[r].kind === fake[f].kind ? common[r + 1][f + 1] + 1 : Math.max(common[r + 1][f], common[r][f + 1]);
    }
  }
  const pairs = [];
  for (let r = 0, f = 0; r < real.length || f < fake.length;) {
    if (real[r]?.kind === fake[f]?.kind) pairs.push({ real: real[r++], fake: fake[f++] });
    else if (f === fake.length || (r < real.length && common[r + 1][f] >= common[r][f + 1]))
      pairs.push({ real: real[r++] });
    else pairs.push({ fake: fake[f++] });
  }
  return pairs;
}

/** One line for each distinct difference. A frame out of order is missing in one place and extra in another. */
export function compare(realTrace, fakeTrace, rules = {}, caseName) {
  const [realLanes, fakeLanes] = [realTrace, fakeTrace].map((trace) => normalise(trace, rules, caseName));
  const fields = new Fields(rules, realTrace, fakeTrace);
  const lines = [];
  for (const lane of new Set([...Object.keys(realLanes), ...Object.keys(fakeLanes)])) {
    let place = "at the start";
    for (const { real, fake } of align(realLanes[lane] ?? [], fakeLanes[lane] ?? [])) {
      if (!fake) lines.push(`${real.kind}: frame missing from the fake (${place})`);
      else if (!real) lines.push(`${fake.kind}: frame only in the fake (${place})`);
      else {
        lines.push(...fields.compare(real, fake));
        place = `after ${real.kind}`;
      }
    }
  }
  return [...new Set(lines)];
}

/** Splits differences by a list of accepted `{difference, reason}`: the lines it does not cover, and the entries that cover none. */
export function judge(differences, accepted) {
  return {
    unaccepted: differences.filter((line) => !accepted.some(({ difference }) => difference.test(line))),
    unused: accepted.filter(({ difference }) => !differences.some((line) => difference.test(line))),
  };
}
