// OpenAI's TypeScript SDK, which runs `codex exec`. It has no requests for permission.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Codex } from "@openai/codex-sdk";
import { SCHEMA } from "../fidelity/steps.mjs";
import { script } from "../support/script.mjs";
import { place } from "./place.mjs";

test("the Codex SDK plays a turn with tools, and resumes its thread in another sandbox", async (t) => {
  const home = place(t, "codex");
  const codex = new Codex({ codexPathOverride: home.fake, env: home.env });
  const options = { workingDirectory: home.project, skipGitRepoCheck: true };
  const edit = (path) => ({ edit: { path, text: "one\n" } });

  const thread = codex.startThread({ ...options, sandboxMode: "workspace-write" });
  const { items, finalResponse } = await thread.run(script([edit("first"), { shell: "cat first" }, { say: "Done." }]));
  assert.deepEqual(items.map(({ type }) => type), ["file_change", "command_execution", "agent_message"]);
  assert.deepEqual([items[1].aggregated_output, finalResponse], ["one\n", "Done."]);

  const resumed = codex.resumeThread(thread.id, { ...options, sandboxMode: "read-only" });
  const turn = await resumed.run(script([edit("second"), { say: "Prose." }]), { outputSchema: SCHEMA });
  assert.deepEqual([resumed.id, home.has("second")], [thread.id, false]);
  assert.deepEqual(JSON.parse(turn.finalResponse), { title: "understudy" });

  await assert.rejects(resumed.run(script([{ fail: "usage-limit" }])), /usage limit/);
  await assert.rejects(codex.resumeThread("missing", options).run("Hello."), /no rollout found/);
});
