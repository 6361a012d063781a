// Every entry of a real program's surface has a verdict, and the fake keeps to it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as claude from "./claude/real.mjs";
import * as codex from "./codex/real.mjs";
import * as opencode from "./opencode/real.mjs";
import { Stage } from "./stage.mjs";
import { probes } from "./surface/fake.mjs";
import { namesIn, page, ROOT, surface } from "./surface/files.mjs";
import { offered } from "./surface/real.mjs";

/** A program has flags and requests that it keeps out of its help and its types. */
const MAY_BE_HIDDEN = ["Flags", "Control requests"];

/** What a host cannot send as a request: the program sends it, or it is a notification. */
const isNoRequest = (entry, reason) => /sends it/.test(reason) || ["initialized", "session/cancel"].includes(entry);

async function prepare(t, program, side) {
  const stage = new Stage();
  t.after(() => stage.close());
  await stage.prepare(program, side);
  return stage;
}

for (const [name, real] of Object.entries({ claude, codex, opencode })) {
  const sections = surface(name);

  test(`${name}: all that the real program offers has one verdict`, async (t) => {
    const faults = [];
    for (const [section, names] of Object.entries(await offered[name](await prepare(t, { name, real }, "real")))) {
      assert.ok(names.length >= 10, `only ${names.length} were read for ${section}`);
      const listed = sections[section].flatMap(({ entries }) => entries.flatMap(namesIn));
      const note = (what, these) => faults.push(...[...new Set(these)].map((each) => `${section}: ${each} ${what}`));
      note("has no verdict", names.filter((each) => !listed.includes(each)));
      note("has two", listed.filter((each, at) => listed.indexOf(each) !== at));
      if (!MAY_BE_HIDDEN.includes(section)) note("is gone", listed.filter((each) => !names.includes(each)));
    }
    assert.deepEqual(faults, [], `fake-provider/surface/${name}.txt is out of date:\n${faults.join("\n")}`);
  });

  for (const [section, groups] of Object.entries(sections)) {
    test(`${name}: the fake refuses by name what it lacks, and no more: ${section}`, async (t) => {
      const attempt = await probes[name][section](await prepare(t, { name }, "fake"));
      for (const { verdict, reason, entries } of groups) {
        assert.ok(verdict !== "no effect" || reason, `${entries[0]} has no effect, and no reason for that`);
        // A command that is taken would start serving, and other tests start each.
        if (section === "Commands" && verdict !== "refused") continue;
        for (const entry of entries.filter((entry) => !isNoRequest(entry, reason))) {
          const answer = JSON.stringify(await attempt(entry));
          if (verdict === "refused") {
            assert.ok(answer.match(/the understudy fake lacks .*/)?.[0].includes(namesIn(entry).at(-1)), `${entry}: ${answer}`);
          } else if (!/is refused/.test(reason)) {
            assert.doesNotMatch(answer, /fake lacks|unknown variant `\w+\/|Unsupported control|Method not found/, entry);
          }
        }
      }
    });
  }
}

test("the page of the surface is current", () => {
  const path = join(ROOT, "docs/reference/surface.md");
  if (process.env.UPDATE_DOCS) writeFileSync(path, page());
  assert.ok(readFileSync(path, "utf8") === page(), `${path} is stale; run this file with UPDATE_DOCS=1`);
});
