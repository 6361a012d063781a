// The same script means the same on every protocol.
//
// A row has a `play` and one list of facts to `expect`. Where a protocol cannot express the script, `except` gives the
// reason, what happens instead and, if it must differ, the play. `hub`, `asks`, `plans` and `mcp` say how to set the stage.
import { test } from "node:test";
import { Stage } from "../fidelity/stage.mjs";
import { acp } from "./adapters/acp.mjs";
import { claude } from "./adapters/claude.mjs";
import { codex } from "./adapters/codex.mjs";
import { opencode } from "./adapters/opencode.mjs";
import { Agent } from "./agent.mjs";
import { startHub } from "./hub.mjs";
import { faults } from "./table/faults.mjs";
import { journal } from "./table/journal.mjs";
import { scripts } from "./table/scripts.mjs";
import { tools } from "./table/tools.mjs";
import { turns } from "./table/turns.mjs";
import { work } from "./table/work.mjs";

for (const [title, row] of Object.entries({ ...scripts, ...tools, ...work, ...turns, ...faults, ...journal })) {
  for (const [name, open] of Object.entries({ claude, codex, opencode, acp })) {
    const { play, expect, because } = { ...row, ...row.except?.[name] };
    test(`${name}: ${title}${because ? ` (not here: ${because})` : ""}`, async (t) => {
      const stage = new Stage();
      t.after(() => stage.close());
      await stage.prepare({ name }, "fake");
      const hub = row.hub && (await startHub(t, stage.home));
      const server = row.mcp && (await stage.mcpServer());
      const mcp = server && { url: server.url, headers: { Authorization: "Bearer own-token" } };
      const agent = new Agent(stage, await open(stage, { asks: row.asks, plans: row.plans, mcp }), hub, expect);
      agent.writeRules("rules: []");
      await play(agent, server);
      await agent.allExpected();
    });
  }
}
