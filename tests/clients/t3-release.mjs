import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serveLoopback } from "../support/loopback.mjs";
import { waitFor } from "../support/wait.mjs";

/** The released T3, which has the older orchestrator. */
export const T3 = join(import.meta.dirname, "../node_modules/@t3code/t3-linux-x64/t3");

/** An environment in which T3 finds no agent CLI, neither on PATH nor through the login shell, and reports nothing. */
export function sealedEnvironment({ env, bin }) {
  for (const tool of ["bash", "git", "printenv", "sh", "sleep"]) {
    const path = execFileSync("/bin/sh", ["-c", `command -v ${tool}`], { encoding: "utf8" });
    symlinkSync(path.trim(), join(bin, tool));
  }
  const shell = join(bin, "login-shell");
  writeFileSync(shell, '#!/bin/sh\nexec /bin/sh -c "$2"\n', { mode: 0o755 });
  return { ...env, PATH: bin, SHELL: shell, T3CODE_TELEMETRY_ENABLED: "false" };
}

/** Starts T3 on `t3Home` and signs in. `atEnd` is given the function that stops it. */
export async function startT3({ t3Home, cwd, env, atEnd }) {
  const { url, close } = await serveLoopback();
  close();
  const token = randomUUID();
  const bootstrap = {
    mode: "desktop",
    noBrowser: true,
    port: Number(new URL(url).port),
    t3Home,
    host: "127.0.0.1",
    desktopBootstrapToken: token,
    tailscaleServeEnabled: false,
    tailscaleServePort: 443,
  };
  const server = spawn(T3, ["start", "--bootstrap-fd", "0", "--log-level", "debug"], { cwd, env });
  const exited = once(server, "exit");
  // The fakes exit when their input closes.
  atEnd(() => (server.kill("SIGKILL"), exited));
  server.stdin.end(JSON.stringify(bootstrap) + "\n");
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
  await waitFor("T3 to start", () => {
    if (server.exitCode !== null) throw new Error(`T3 exited:\n${log}`);
    return log.includes("startup phase: complete");
  });

  async function request(path, options) {
    const response = await fetch(url + path, options);
    if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
    return response.json();
  }
  const form = new URLSearchParams({
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    subject_token: token,
    subject_token_type: "urn:t3:params:oauth:token-type:environment-bootstrap",
    requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
  });
  const grant = await request("/oauth/token", { method: "POST", body: form });
  const headers = { authorization: `Bearer ${grant.access_token}`, "content-type": "application/json" };
  return {
    dispatch(type, fields) {
      const body = JSON.stringify({ type, commandId: randomUUID(), createdAt: new Date().toISOString(), ...fields });
      return request("/api/orchestration/dispatch", { method: "POST", headers, body });
    },
    thread: async (id) => (await request(`/api/orchestration/threads/${id}`, { headers })).thread,
  };
}
