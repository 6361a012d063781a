// Reaching the server's worker threads, and none of its child processes.
"use strict";
const Module = require("node:module");
const threads = require("node:worker_threads");

const CHANNEL = "understudy.probe";
/** How long a worker that is busy gets to answer. */
const PATIENCE_MS = 250;

/** @type {Set<threads.Worker>} */
const workers = new Set();
/** @type {Map<string, (only?: threads.Worker) => number>} */
const jobs = new Map();
const channel = new threads.BroadcastChannel(CHANNEL);
channel.unref();

/** @param {unknown} message */
channel.onmessage = (message) => {
  const { to, job, reply } = /** @type {{data: {to: number, job: string, reply: SharedArrayBuffer}}} */ (message).data;
  if (to !== threads.threadId) return;
  new Float64Array(reply)[1] = jobs.get(job)?.() ?? Infinity;
  Atomics.store(new Int32Array(reply), 0, 1);
  Atomics.notify(new Int32Array(reply), 0);
};

/** @param {threads.Worker} worker @param {string} job */
function ask(worker, job) {
  const reply = new SharedArrayBuffer(16);
  channel.postMessage({ to: worker.threadId, job, reply });
  return Atomics.wait(new Int32Array(reply), 0, 0, PATIENCE_MS) === "timed-out" ? Infinity : new Float64Array(reply)[1];
}

/** Memory that all threads have under this name. @param {string} name @param {number} bytes @returns {SharedArrayBuffer} */
exports.shared = (name, bytes) => {
  const key = `${CHANNEL}.${name}`;
  if (threads.isMainThread) threads.setEnvironmentData(key, new SharedArrayBuffer(bytes));
  return /** @type {SharedArrayBuffer} */ (threads.getEnvironmentData(key));
};

/**
 * A function that does `work` in this thread and in all below it, or `only` in one, and gives the least of their results.
 * @param {string} name @param {() => number | undefined} work
 */
exports.everywhere = (name, work) => {
  /** @param {threads.Worker} [only] */
  const job = (only) => (only ? ask(only, name) : Math.min(...[...workers].map((worker) => ask(worker, name)), work() ?? Infinity));
  jobs.set(name, job);
  return job;
};

exports.count = () => workers.size;

/** Has each worker load `preload`. @param {string} preload @param {(worker: threads.Worker) => void} beforeItsEnd */
exports.reach = (preload, beforeItsEnd) => {
  const option = `--require=${preload}`;
  process.execArgv = process.execArgv.filter((word) => word !== option);
  if (threads.isMainThread) delete process.env.NODE_OPTIONS;

  class Worker extends threads.Worker {
    /** A worker inherits the probe, unless it has options or variables of its own. @param {string | URL} source @param {threads.WorkerOptions} [options] */
    constructor(source, options) {
      super(source, options?.execArgv || options?.env ? { ...options, execArgv: [...(options.execArgv ?? process.execArgv), option] } : options);
      this.once("online", () => workers.add(this));
      this.once("exit", () => workers.delete(this));
    }

    terminate() {
      if (workers.delete(this)) beforeItsEnd(this);
      return super.terminate();
    }
  }
  Object.assign(threads, { Worker });
  Module.syncBuiltinESMExports();
};
