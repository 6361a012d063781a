// The same steps as calls over MCP, and in a scenario.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";
import { results } from "../support/understudy.mjs";
import { median } from "./proc.mjs";
import { augustFor } from "./share.mjs";

const TURNS = 10;
const STEPS = [{ start: "T" }, { finish: "T" }, ...Array.from({ length: TURNS }, () => [{ send: { to: "T" } }, { finish: "T" }]).flat()];

/** The median turn. @param {number[]} ends When each step returned. */
const turn = (ends) => median(Array.from({ length: TURNS }, (_, place) => ends[2 * place + 3] - ends[2 * place + 1]));

/** @returns {Promise<import("./main.mjs").Ratio[]>} */
export async function doors() {
  const target = augustFor("doors");
  if (!target) return [];
  const [home, client, called] = [freshHome(), new Client({ name: "bench", version: "1" }), []];
  try {
    writeFileSync(join(home.root, "row.yaml"), JSON.stringify({ id: "row", steps: [...STEPS, { expect: { run: "T", status: "completed" } }] }));
    const [{ history }] = (await results(home, ["run", join(home.root, "row.yaml"), "--t3", target])).rows;
    await client.connect(new StdioClientTransport({ command: binary(), args: ["serve", "--tools", "core", "--t3", target], env: { ...home.env, PATH: process.env.PATH } }));
    for (const [step, given] of STEPS.flatMap(Object.entries)) {
      const { isError, content } = await client.callTool({ name: "take_step", arguments: { step, with: given } });
      if (isError) throw new Error(content[0].text);
      called.push(performance.now());
    }
    const [overMcp, inARow] = [turn(called), turn(history.filter(({ kind }) => kind === "ended").map(({ at }) => at))];
    return [{ what: "A turn's two steps over MCP / in a scenario", ratio: overMcp / inARow, atMost: 1.2, from: `${overMcp.toFixed(0)} ms / ${inARow} ms` }];
  } finally {
    await client.close();
    home.remove();
  }
}
