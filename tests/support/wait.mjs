import { setTimeout as pause } from "node:timers/promises";

const DEADLINE_SECONDS = Number(process.env.UNDERSTUDY_WAIT_SECONDS ?? 90);

/** Polls `look` until it gives something truthy, and returns that. `what` names the fact in the error. */
export async function waitFor(what, look) {
  const deadline = performance.now() + DEADLINE_SECONDS * 1000;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`waited ${DEADLINE_SECONDS} s for ${what}`);
    await pause(10);
  }
}
