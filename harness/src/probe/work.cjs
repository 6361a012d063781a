// Counting what the server does to the world: in SQLite, on its sockets, and by starting processes.
"use strict";
const childProcess = require("node:child_process");
const Module = require("node:module");
const net = require("node:net");
const workers = require("./workers.cjs");

const COUNTS = /** @type {const} */ (["statements", "rows", "bytes", "processes", "commits", "writes"]);
/** @typedef {(typeof COUNTS)[number]} Count */

/** @param {any} holder @param {string} name @param {(self: any, given: any[], call: () => any) => any} around */
function wrap(holder, name, around) {
  const own = holder[name];
  /** @this {unknown} @param {unknown[]} given */
  holder[name] = function (...given) {
    return around(this, given, () => own.apply(this, given));
  };
}

/** @param {import("./commits.cjs").AroundStatement} aroundStatement @param {() => void} beforeOutward */
exports.countWork = (aroundStatement, beforeOutward) => {
  const counts = new BigInt64Array(workers.shared("work", 8 * COUNTS.length));
  /** @param {Count} name @param {number} [more] */
  function add(name, more = 1) {
    if (name === "commits" || name === "writes" || name === "processes") beforeOutward();
    Atomics.add(counts, COUNTS.indexOf(name), BigInt(more));
  }
  /** That of all threads, since the start. @param {Count} name */
  const count = (name) => Number(Atomics.load(counts, COUNTS.indexOf(name)));

  const sqlite = process.getBuiltinModule?.("node:sqlite");
  if (sqlite) {
    /** @type {WeakMap<object, [import("node:sqlite").DatabaseSync, string]>} */
    const sources = new WeakMap();
    const { prepare, exec } = sqlite.DatabaseSync.prototype;
    const { get } = sqlite.StatementSync.prototype;
    const uncounted = { prepare, exec, get, onCommit: () => add("commits") };
    wrap(sqlite.DatabaseSync.prototype, "prepare", (database, [sql], call) => {
      const statement = call();
      sources.set(statement, [database, sql]);
      return statement;
    });
    wrap(sqlite.DatabaseSync.prototype, "exec", (database, [sql], call) => (add("statements"), aroundStatement(database, sql, call, uncounted)));
    for (const name of ["all", "get", "run", "iterate"]) {
      wrap(sqlite.StatementSync.prototype, name, (statement, _, call) => {
        const source = sources.get(statement);
        add("statements");
        const result = source ? aroundStatement(...source, call, uncounted) : call();
        if (name === "iterate") wrap(result, "next", (_self, _given, next) => ((row) => (add("rows", Number(!row.done)), row))(next()));
        else if (name !== "run") add("rows", name === "all" ? result.length : Number(result !== undefined));
        return result;
      });
    }
  }

  // A client's socket is one on which the server has agreed to leave HTTP for another protocol.
  const clients = new WeakSet();
  wrap(net.Socket.prototype, "write", (socket, [data, encoding], call) => {
    // Its log is no socket that anything answers on.
    if (!socket.isTheProbes && socket.fd === undefined) add("writes");
    if (typeof data === "string" && data.startsWith("HTTP/1.1 101 ")) clients.add(socket);
    if (clients.has(socket)) add("bytes", Buffer.byteLength(data, typeof encoding === "string" ? /** @type {BufferEncoding} */ (encoding) : undefined));
    return call();
  });

  /** When each living child was started. @type {Map<object, number>} */
  const children = new Map();
  wrap(childProcess.ChildProcess.prototype, "spawn", (child, _, call) => {
    add("processes");
    children.set(child, process.uptime());
    child.once("close", () => children.delete(child));
    return call();
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) wrap(childProcess, name, (_self, _given, call) => (add("processes"), call()));
  Module.syncBuiltinESMExports();

  return {
    count,
    counts: () => /** @type {Record<Count, number>} */ (Object.fromEntries(COUNTS.map((name) => [name, count(name)]))),
    /** The pids of the living children that are younger than this. @param {number} seconds */
    young: (seconds) => [...children].filter(([, since]) => process.uptime() - since < seconds).map(([child]) => /** @type {{pid?: number}} */ (child).pid),
  };
};
