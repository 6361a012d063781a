// A hub, driven through `understudy hub` as another project's harness would drive it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { binary } from "../support/binary.mjs";
import { waitFor } from "../support/wait.mjs";

/** Starts a hub, and names it in the environment of `home`. */
export async function startHub(t, home) {
  home.env.UNDERSTUDY_HUB = join(home.root, "hub.sock");
  const child = spawn(binary(), ["hub", "start"], { env: home.env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  t.after(() => (child.kill(), closed));
  await Promise.race([
    once(child.stdout, "data"),
    closed.then(() => Promise.reject(new Error("the hub did not start"))),
  ]);

  async function run(...args) {
    const { stdout } = await promisify(execFile)(binary(), ["hub", ...args], { env: home.env });
    return stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
  const entries = async (kind) => (await run("journal")).filter((entry) => entry.kind === kind);
  return {
    entries,
    first: (kind) => waitFor(`${kind} in the journal`, async () => (await entries(kind))[0]),
    wait: (gate) => run("wait", gate),
    release: (gate) => run("release", gate),
  };
}
