// What /proc says of processes.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * What `read` gives, or `otherwise` if the process has just gone.
 * @template T
 * @param {() => T} read
 * @param {T} otherwise
 */
export function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(error.code)) return otherwise;
    throw error;
  }
}

/** @param {string} field @returns {(pid: number) => number} */
const kibOf = (field) => (pid) =>
  unlessGone(() => parseInt(readFileSync(`/proc/${pid}/status`, "utf8").split(`${field}:`)[1] ?? "0"), 0);

/** Anonymous memory in KiB. */
export const anonymous = kibOf("RssAnon");
/** The most resident memory so far, in KiB. */
export const peakMemory = kibOf("VmHWM");

/** @param {number} pid */
export const executable = (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/exe`), "");

/** @param {number} pid */
const threads = (pid) => unlessGone(() => readdirSync(`/proc/${pid}/task`), []).map((id) => `/proc/${pid}/task/${id}`);

/** Seconds on a CPU for each thread, by its path. @param {number} pid @returns {[string, number][]} */
export const threadSeconds = (pid) =>
  threads(pid).map((path) => [path, unlessGone(() => parseInt(readFileSync(`${path}/schedstat`, "utf8")) / 1e9, 0)]);

/** The process and all below it. @param {number} root */
export function family(root) {
  /** @type {Map<number, number[]>} */
  const children = new Map();
  for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
    const parent = unlessGone(() => Number(statFields(pid)[1]), 0);
    children.set(parent, [...(children.get(parent) ?? []), pid]);
  }
  /** @type {(pid: number) => number[]} */
  const below = (pid) => [pid, ...(children.get(pid) ?? []).flatMap(below)];
  return below(root);
}

/** The fields of `stat` after the command's name. @param {number} pid */
const statFields = (pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");

/** CPU seconds of every descendant of this process that has ended and been reaped. */
export function reapedSeconds() {
  const [user, system] = statFields(process.pid).slice(13, 15).map(Number);
  return (user + system) / 100;
}
