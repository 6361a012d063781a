// Telling each commit that changes a row, and dying at a chosen one.
//
// A commit's name is a hash of the statements that changed rows in it, and how many such it is since the count began. So
// it keeps its name in a run in which the commits come in another order.
"use strict";
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const workers = require("./workers.cjs");

const READS = /^\s*select\b/i;
const WRITES = /^\s*(insert|update|delete|replace|with)\b/i;
const COMMITS = /^\s*(commit|end)\b/i;
const ROLLS_BACK = /^\s*rollback(?!\s+(transaction\s+)?to\b)/i;
const TABLE = /\b(?:into|update(?:\s+or\s+\w+)?|delete\s+from)\s+["`[]?(\w+)/i;

/**
 * @typedef {import("node:sqlite").DatabaseSync} Database
 * @typedef {{prepare: Database["prepare"], exec: Database["exec"], get: import("node:sqlite").StatementSync["get"], onCommit: () => void}} Uncounted
 * @typedef {(database: Database, sql: string, call: () => any, uncounted: Uncounted) => any} AroundStatement
 * @typedef {{name?: string, number?: number, after: boolean}} Doom The commit to die at, and whether it is made first.
 */

/** @param {string} log It gets a line for each commit while they are counted. */
exports.watchCommits = (log) => {
  // The number of the count that is going on, or 0. Its doom is in a file, which each thread reads once.
  const round = new Int32Array(workers.shared("commits", 8));
  /** @type {{round: number, doom?: Doom, seen: Map<string, number>}} */
  let count = { round: 0, seen: new Map() };
  /** @type {WeakMap<Database, {changes: () => unknown, last: unknown, written: Set<string>}>} */
  const states = new WeakMap();

  function currentCount() {
    const now = Atomics.load(round, 0);
    if (now !== count.round) count = { round: now, doom: now ? JSON.parse(fs.readFileSync(`${log}.doom`, "utf8")) : undefined, seen: new Map() };
    return count;
  }

  /** @param {Set<string>} written @param {() => any} commit */
  function atCommit(written, commit) {
    const { doom, seen } = currentCount();
    if (!doom) return commit();
    const kind = createHash("sha1").update([...written].sort().join()).digest("hex").slice(0, 6);
    const [times, number] = [(seen.get(kind) ?? 0) + 1, Atomics.load(round, 1) + 1];
    const isDoomed = doom.name === `${kind}.${times}` || doom.number === number;
    // One that fails, as on a busy database, is none.
    const result = isDoomed && !doom.after ? undefined : commit();
    seen.set(kind, times);
    Atomics.add(round, 1, 1);
    const tables = [...new Set([...written].flatMap((sql) => TABLE.exec(sql)?.[1] ?? []))];
    fs.appendFileSync(log, `${JSON.stringify({ name: `${kind}.${times}`, number, tables, is_fatal: isDoomed })}\n`);
    if (!isDoomed) return result;
    process.kill(process.pid, "SIGKILL");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }

  return {
    /** Begins a count, or without a `doom` ends it. @param {Doom | null} doom */
    count(doom) {
      if (doom) fs.writeFileSync(`${log}.doom`, JSON.stringify(doom));
      Atomics.store(round, 1, 0);
      Atomics.store(round, 0, doom ? 1 + (Math.floor(process.uptime() * 1000) % 2 ** 30) : 0);
    },
    /** @type {AroundStatement} */
    aroundStatement(database, sql, call, { prepare, exec, get, onCommit }) {
      if (READS.test(sql)) return call();
      if (!states.has(database)) {
        let total = prepare.call(database, "SELECT total_changes() AS total");
        const changes = () => {
          try {
            return get.call(total, {})?.total;
          } catch {
            // It has been closed, and opened again.
            return get.call((total = prepare.call(database, "SELECT total_changes() AS total")), {})?.total;
          }
        };
        states.set(database, { changes, last: changes(), written: new Set() });
      }
      const state = /** @type {NonNullable<ReturnType<typeof states.get>>} */ (states.get(database));
      /** @param {() => any} end */
      const commit = (end) => {
        const result = state.written.size > 0 ? atCommit(state.written, end) : end();
        if (state.written.size > 0) onCommit();
        state.written.clear();
        return result;
      };
      if (COMMITS.test(sql)) return commit(call);

      // Only running a lone statement tells whether it changes a row, so it gets a transaction to die in.
      const isWrapped = Boolean(currentCount().doom) && !database.isTransaction && WRITES.test(sql) && !/;\s*\S/.test(sql);
      if (isWrapped) exec.call(database, "BEGIN");
      try {
        return call();
      } finally {
        const total = state.changes();
        if (total !== state.last) state.written.add(sql);
        state.last = total;
        if (ROLLS_BACK.test(sql)) state.written.clear();
        if (isWrapped && database.isTransaction) commit(() => exec.call(database, "COMMIT"));
        else if (!database.isTransaction) commit(() => {});
      }
    },
  };
};
