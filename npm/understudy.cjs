#!/usr/bin/env node
// Starts the binary in this platform's package.
"use strict";

const { spawn } = require("node:child_process");
const { dirname } = require("node:path");

/** @returns {string} */
function binary() {
  const name = `t3-understudy-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/understudy`);
  } catch {
    console.error(
      `error: the package ${name} is not installed. Install without --omit=optional; on a platform that has no package, use cargo install.`,
    );
    process.exit(3);
  }
}

/** Under pnpm, only this package can find it. */
function library() {
  try {
    return dirname(require.resolve("playwright-core/package.json"));
  } catch {
    return undefined;
  }
}

// Called through a link named for a provider, the binary is that provider.
const child = spawn(binary(), process.argv.slice(2), {
  argv0: process.argv[1],
  stdio: "inherit",
  env: { UNDERSTUDY_PLAYWRIGHT: library(), ...process.env, UNDERSTUDY_LAUNCHER: String(process.pid) },
});
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) process.on(signal, () => child.kill(signal));
child.on("error", (error) => {
  console.error(`error: cannot start ${child.spawnfile}: ${error.message}`);
  process.exit(3);
});
child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
