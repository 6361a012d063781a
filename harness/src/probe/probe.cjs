// Node preloads this into each thread of a server. It knows Node, and nothing of the program.
//
// The folder that it lies in has its orders, and the socket on which the main thread answers: a line of JSON for a line.
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const path = require("node:path");
const threads = require("node:worker_threads");
const { watchLines } = require("./lines.cjs");

const SHARED = "understudy.probe";
const PRELOAD = `--require=${__filename}`;
/** How long a worker that is busy gets to say what it ran. */
const PATIENCE_MS = 250;

/** @type {{files: import("./lines.cjs").WatchedFile[]}} */
const orders = JSON.parse(fs.readFileSync(path.join(__dirname, "orders.json"), "utf8"));

// No child process is to inherit the probe.
process.execArgv = process.execArgv.filter((word) => word !== PRELOAD);
if (threads.isMainThread) {
  delete process.env.NODE_OPTIONS;
  threads.setEnvironmentData(SHARED, new SharedArrayBuffer(orders.files.reduce((sum, file) => sum + 1 + file.offsets.length, 0)));
}
const lines = watchLines(orders.files, new Uint8Array(/** @type {SharedArrayBuffer} */ (threads.getEnvironmentData(SHARED))));

/** @type {Set<threads.Worker>} */
const workers = new Set();
const channel = new threads.BroadcastChannel(SHARED);
channel.unref();

/** Has a worker, and those that it made, note what they ran. @param {threads.Worker} worker */
function ask(worker) {
  const done = new Int32Array(new SharedArrayBuffer(4));
  channel.postMessage({ to: worker.threadId, done });
  Atomics.wait(done, 0, 0, PATIENCE_MS);
}

function gather() {
  workers.forEach(ask);
  lines.note();
}

channel.onmessage = (message) => {
  const { to, done } = /** @type {{data: {to: number, done: Int32Array}}} */ (message).data;
  if (to !== threads.threadId) return;
  gather();
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
};

class Worker extends threads.Worker {
  /** A worker inherits the probe, unless it has options or variables of its own. @param {string | URL} source @param {threads.WorkerOptions} [options] */
  constructor(source, options) {
    super(source, options?.execArgv || options?.env ? { ...options, execArgv: [...(options.execArgv ?? process.execArgv), PRELOAD] } : options);
    this.once("online", () => workers.add(this));
    this.once("exit", () => workers.delete(this));
  }

  terminate() {
    if (workers.delete(this)) ask(this);
    return super.terminate();
  }
}
Object.assign(threads, { Worker });
Module.syncBuiltinESMExports();

/** @type {net.Socket | undefined} */
let client;
function answer() {
  gather();
  client?.write(`${JSON.stringify(lines.take())}\n`);
}

process.on("exit", threads.isMainThread ? answer : gather);
if (threads.isMainThread) {
  const server = net.createServer((socket) => {
    client = socket.unref().on("error", () => {});
    socket.on("data", (bytes) => bytes.forEach(answer));
  });
  server.listen(path.join(__dirname, "socket")).unref();
}
