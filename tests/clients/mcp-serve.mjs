// Starts `understudy serve` in a sandbox, and connects the official MCP SDK to it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { waitFor } from "../support/wait.mjs";

/** Longer than any test waits, so that an expiry is never taken for a cancellation. */
export const PATIENT = ["--timeout", "1h"];

/** A folder to work in. When the test ends, so does everything that was started through it. */
export function sandbox(t) {
  const home = freshHome();
  const endings = [];
  const options = { cwd: home.project, env: home.env };

  /** The command line of each process that works in the sandbox. */
  const processes = () =>
    readdirSync("/proc").flatMap((pid) => {
      try {
        const ours = /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`).startsWith(home.root);
        return ours ? [readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim()] : [];
      } catch {
        return [];
      }
    });

  t.after(async () => {
    for (const end of endings.reverse()) await end();
    await waitFor("the sandbox's processes to end", () => processes().length === 0);
    home.remove();
  });

  function start(args) {
    const child = spawn(binary(), args, options);
    const [errors, closed] = [text(child.stderr), once(child, "close")];
    endings.push(() => child.kill());
    return { child, ended: async () => ({ code: (await closed)[0], stderr: await errors }) };
  }

  async function connect(transport) {
    const client = new Client({ name: "understudy-tests", version: "0" });
    endings.push(() => client.close());
    await client.connect(transport);
    return caller(client, transport);
  }

  const box = {
    ...home,
    processes,
    start,
    leftovers: () => [...processes(), ...readdirSync(home.env.TMPDIR)],
    launch: (server) => connect(new StdioClientTransport({ ...options, ...server })),
    stdio: (...args) => box.launch({ command: binary(), args: ["serve", ...args] }),
    connect: ({ url, token }) =>
      connect(
        new StreamableHTTPClientTransport(new URL(url), {
          requestInit: { headers: { Authorization: `Bearer ${token}` } },
        }),
      ),
    async listen(...args) {
      const server = start(["serve", "--port", "0", ...args]);
      for await (const line of createInterface(server.child.stdout)) return { ...server, ...JSON.parse(line) };
      throw new Error(`serve printed no address: ${(await server.ended()).stderr}`);
    },
    http: async (...args) => box.connect(await box.listen(...args)),
    /** Runs a scenario's text with `understudy run`, and returns its row. */
    async replay(yaml, ...args) {
      writeFileSync(join(home.project, "replay.yaml"), yaml);
      const run = start(["run", "replay.yaml", "--json", "--out", "replayed", ...args]);
      const printed = await text(run.child.stdout);
      assert.ok(printed, (await run.ended()).stderr);
      return JSON.parse(printed).rows[0];
    },
  };
  return box;
}

async function caller(client, transport) {
  // Once it has listed the tools, the SDK checks every result against its tool's output schema.
  const { tools } = await client.listTools();
  const raw = (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options);
  return {
    client,
    transport,
    tools,
    /** The structured result of a call that must succeed. */
    async call(name, args, options) {
      const result = await raw(name, args, options);
      assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
      return result.structuredContent;
    },
    /** The code and message of a call that must end in a tool error. */
    async refusal(name, args) {
      const result = await raw(name, args);
      assert.ok(result.isError, `${name} succeeded: ${result.content[0].text}`);
      return JSON.parse(result.content[0].text);
    },
  };
}
