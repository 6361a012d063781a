// The requests that move the clock, count work and choose a commit to die at.
"use strict";
const v8 = require("node:v8");
const vm = require("node:vm");
const { takeClock } = require("./clock.cjs");
const { watchCommits } = require("./commits.cjs");
const { countWork } = require("./work.cjs");
const workers = require("./workers.cjs");

/** A child that has lived this long is taken to stay, and is no longer waited for. */
const YOUNG_SECONDS = 3;
/** No request goes on for much longer, so that a server which never rests meets a deadline. */
const TURN_MS = 1000;

/** @param {string} clockFile @param {string} commitLog */
exports.control = (clockFile, commitLog) => {
  const [clock, commits] = [takeClock(clockFile), watchCommits(commitLog)];
  const work = countWork(commits.aroundStatement, clock.publish);
  const immediately = setImmediate;
  const nextTurn = () => new Promise((resolve) => immediately(resolve));
  const catchUp = workers.everywhere("catch-up", () => undefined);

  /** Whether Node has come to have nothing in hand by this time. @param {number[]} staying Children not to wait for. @param {number} deadline */
  async function rest(staying, deadline) {
    for (let [calm, statements] = [0, -1]; calm <= Math.min(1, workers.count()); ) {
      if (clock.realNow() > deadline) return false;
      catchUp();
      await nextTurn();
      const resources = process.getActiveResourcesInfo();
      const isWaiting = resources.some((name) => name.includes("Req")) || work.young(YOUNG_SECONDS).some((pid) => pid && !staying.includes(pid));
      const hasRead = workers.count() > 0 && statements !== (statements = work.count("statements"));
      calm = isWaiting || hasRead || resources.includes("Immediate") ? 0 : calm + 1;
      if (isWaiting) await clock.pause(1);
    }
    return true;
  }

  /** It changes when something outside the server may have to answer. */
  const outward = () => work.count("commits") + work.count("writes") + work.count("processes");

  function heapBytes() {
    v8.setFlagsFromString("--expose-gc");
    vm.runInNewContext("gc")();
    return v8.getHeapStatistics().used_heap_size;
  }

  return {
    /** Fires timers in their order until the clock shows `until`, or one has done something outward. Returns whether it is there. @param {{until: number, staying: number[]}} request */
    async advance({ until, staying }) {
      const [before, deadline] = [outward(), clock.realNow() + TURN_MS];
      try {
        while ((await rest(staying, deadline)) && outward() === before) {
          const [next, left] = [clock.untilNext(), until - Date.now()];
          clock.jump(Math.min(next, left));
          if (next > left) return true;
        }
        return false;
      } finally {
        clock.publish();
        clock.setAlarm();
      }
    },
    /** A number that changes with any work, or null if it is still at work. @param {{staying: number[]}} request */
    rest: async ({ staying }) => ((await rest(staying, clock.realNow() + 20)) ? outward() + work.count("statements") : null),
    /** @param {{holds: boolean}} request */
    hold: ({ holds }) => clock.hold(holds),
    /** @param {{any: boolean}} request */
    release: ({ any }) => clock.fireShort(any),
    /** @param {{has_heap: boolean}} request */
    counts({ has_heap }) {
      const { user, system } = process.cpuUsage();
      return { ...work.counts(), cpu_ms: Math.round((user + system) / 1000), heap_bytes: has_heap ? heapBytes() : 0 };
    },
    /** @param {{doom: import("./commits.cjs").Doom | null}} request */
    doom: ({ doom }) => commits.count(doom),
  };
};
