// A clock that runs as the real one does, and can be moved ahead. The timers stay Node's own.
"use strict";
const { AsyncResource } = require("node:async_hooks");
const fs = require("node:fs");
const Module = require("node:module");
const timers = require("node:timers");
const promises = require("node:timers/promises");
const { isMainThread } = require("node:worker_threads");
const workers = require("./workers.cjs");

/** Node takes a longer delay for 1 ms. */
const LONGEST_MS = 2 ** 31 - 1;
/** A timer of this length is taken for a periodic job or a time limit, and a shorter one for a part of some work. */
const LONG_MS = 1000;
const real = { setTimeout, setInterval, clearTimeout, now: Date.now, elapsed: performance.now.bind(performance), hrtime: process.hrtime.bigint, sleep: promises.setTimeout };

/** @typedef {{due: number, delay: number, repeats: boolean, run: () => void, isLate: boolean}} Timer `isLate` if Node's own will not fire it in time. */

/** @param {string} file It has how far the clock is ahead, for the next server and for all else that follows it. */
exports.takeClock = (file) => {
  // The shift now and at this server's start, and 1 while timers are held.
  const state = new Float64Array(workers.shared("clock", 24));
  const descriptor = isMainThread ? fs.openSync(file, "r+") : -1;
  if (isMainThread) state.fill(Number(fs.readFileSync(file).readBigUInt64LE()), 0, 2);
  const moved = () => state[0] - state[1];
  const elapsed = () => real.elapsed() + moved();

  Date.now = () => real.now() + state[0];
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (target, given, made) => Reflect.construct(target, given.length > 0 ? given : [Date.now()], made),
    apply: () => new Date().toString(),
  });
  performance.now = elapsed;
  const bigint = () => real.hrtime() + BigInt(moved()) * 1_000_000n;
  /** @param {[number, number]} [since] @returns {[number, number]} */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const passed = bigint() - BigInt(seconds) * 1_000_000_000n - BigInt(nanoseconds);
    return [Number(passed / 1_000_000_000n), Number(passed % 1_000_000_000n)];
  };
  process.hrtime = Object.assign(hrtime, { bigint });

  /** @type {Map<NodeJS.Timeout, Timer>} */
  const pending = new Map();
  /** Those that were unref'd when they were fired ahead of Node's own. @type {WeakSet<NodeJS.Timeout>} */
  const released = new WeakSet();
  /** @type {NodeJS.Timeout | undefined} */
  let alarm;
  const isHeld = () => isMainThread && state[2] === 1;

  /** @param {NodeJS.Timeout} handle @param {Timer} timer */
  function fire(handle, timer) {
    const next = timer.due + timer.delay;
    if (timer.repeats) handle.refresh();
    else pending.delete(handle);
    // An interval keeps its beat, however long each jump takes.
    if (timer.repeats && next > elapsed()) timer.due = next;
    if (!timer.repeats && timer.isLate && handle.hasRef()) released.add(handle.unref());
    timer.run();
  }

  /** @param {(timer: Timer) => boolean} counts */
  function first(counts) {
    /** @type {[NodeJS.Timeout, Timer] | undefined} */
    let best;
    for (const entry of pending) if (counts(entry[1]) && (!best || entry[1].due < best[1].due)) best = entry;
    return best;
  }

  /** Sees to it that the late timers fire as the clock runs on. */
  function setAlarm() {
    real.clearTimeout(alarm);
    const next = isHeld() ? undefined : first((timer) => timer.isLate);
    const ring = () => (next && pending.has(next[0]) && !isHeld() && next[1].due <= elapsed() + 1 && fire(...next), setAlarm());
    alarm = next && real.setTimeout(ring, Math.max(1, next[1].due - elapsed())).unref();
  }

  /** @param {(callback: any, delay?: number) => NodeJS.Timeout} start @param {boolean} repeats */
  function tracked(start, repeats) {
    /** @param {any} callback @param {number} [asked] @param {unknown[]} given */
    const set = (callback, asked = 1, ...given) => {
      if (typeof callback !== "function") return start(callback);
      const delay = asked >= 1 && asked <= LONGEST_MS ? Number(asked) : 1;
      /** @type {Timer} */
      const timer = { due: elapsed() + delay, delay, repeats, isLate: false, run: () => scope.runInAsyncScope(callback, handle, ...given) };
      const scope = new AsyncResource("Timeout");
      const handle = start(() => pending.has(handle) && (isHeld() ? (timer.isLate = true) : fire(handle, timer)), delay);
      const { refresh } = handle;
      let isCleared = false;
      handle.refresh = () => {
        if (!isCleared) pending.set(handle, Object.assign(timer, { due: elapsed() + delay, isLate: false }));
        return refresh.call(released.delete(handle) ? handle.ref() : handle);
      };
      handle.close = handle[Symbol.dispose] = () => ((isCleared = true), pending.delete(handle), real.clearTimeout(handle), handle);
      pending.set(handle, timer);
      return handle;
    };
    return Object.defineProperties(set, Object.getOwnPropertyDescriptors(start));
  }

  /** @param {any} given A timer, or its number. */
  function clear(given) {
    const handle = typeof given === "object" ? given : given && [...pending.keys()].find((one) => Number(one) === Number(given));
    if (typeof handle?.close === "function" && Object.hasOwn(handle, "close")) handle.close();
    else real.clearTimeout(given);
  }

  const own = { setTimeout: tracked(real.setTimeout, false), setInterval: tracked(real.setInterval, true), clearTimeout: clear, clearInterval: clear };
  for (const holder of [globalThis, timers]) Object.assign(holder, own);
  /** @type {typeof promises.setTimeout} */
  const sleep = (delay, value, options) =>
    new Promise((resolve, reject) => {
      const handle = own.setTimeout(() => (options?.signal?.removeEventListener("abort", abort), resolve(/** @type {any} */ (value))), delay);
      const abort = () => (clear(handle), real.sleep(0, value, options).catch(reject));
      if (options?.ref === false) handle.unref();
      if (options?.signal?.aborted) abort();
      else options?.signal?.addEventListener("abort", abort, { once: true });
    });
  Object.assign(promises, { setTimeout: sleep });
  Module.syncBuiltinESMExports();

  let known = state[0];
  function noteJump() {
    if (known !== state[0]) for (const timer of pending.values()) timer.isLate = true;
    known = state[0];
  }

  let published = state[0];
  function publish() {
    if (isMainThread && published !== state[0]) fs.writeSync(descriptor, BigUint64Array.of(BigInt((published = state[0]))), 0, 8, 0);
  }

  const fireEverywhere = workers.everywhere("fire", () => {
    noteJump();
    const next = first((timer) => timer.due <= elapsed());
    if (next) fire(...next);
    if (!isMainThread) setAlarm();
    return undefined;
  });

  return {
    /** How long it is until the next timer of any thread. */
    untilNext: workers.everywhere("next", () => (first(() => true)?.[1].due ?? Infinity) - elapsed()),
    /** Moves the clock, and fires each thread's first timer if that is due. @param {number} milliseconds */
    jump(milliseconds) {
      state[0] += Math.max(0, Math.ceil(milliseconds));
      // A worker cannot tell of its own doings.
      if (workers.count() > 0) publish();
      fireEverywhere();
    },
    /** Call it before the server does anything that others can see. */
    publish,
    /** Call it after the last jump. */
    setAlarm,
    /** While they are held, the main thread's timers fire only by `jump` and `fireShort`. @param {boolean} holds */
    hold(holds) {
      state[2] = Number(holds);
      setAlarm();
    },
    /** Fires the first short timer ahead of its time, or with `any` one that is due. Returns whether there was one. @param {boolean} any */
    fireShort(any) {
      const next = first((timer) => !timer.repeats && timer.delay < LONG_MS) ?? first((timer) => any && timer.due <= elapsed());
      if (next) fire(next[0], Object.assign(next[1], { isLate: true }));
      return Boolean(next);
    },
    realNow: real.now,
    pause: real.sleep,
  };
};
