// The TypeScript example in docs/standalone.md, taken from that page.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { linkFake } from "../support/binary.mjs";
import { place } from "./place.mjs";

const MODULES = join(import.meta.dirname, "node_modules");
const [, EXAMPLE] = readFileSync(join(import.meta.dirname, "../../docs/standalone.md"), "utf8").match(/^````ts\n(.*?)^````/ms);

test("the example has the right types and passes, and fails once its hook lets the command through", (t) => {
  const { project, env } = place(t, "claude");
  mkdirSync(join(project, "fakes"));
  linkFake(join(project, "fakes"), "claude");
  symlinkSync(join(import.meta.dirname, "../node_modules"), join(project, "node_modules"));
  writeFileSync(join(project, "right.mts"), EXAMPLE);
  writeFileSync(join(project, "wrong.mts"), EXAMPLE.replace('"block"', '"approve"'));
  const node = (...args) => spawnSync(process.execPath, args, { cwd: project, env, encoding: "utf8" });

  const types = ["--strict", "--skipLibCheck", "--lib", "es2022", "--typeRoots", join(MODULES, "@types"), "--types", "node"];
  const compiled = node(join(MODULES, "typescript/bin/tsc"), "--module", "nodenext", ...types, "right.mts", "wrong.mts");
  assert.equal(compiled.status, 0, compiled.stdout);
  const [right, wrong] = [node("right.mjs"), node("wrong.mjs")];
  assert.equal(right.status, 0, right.stdout);
  assert.equal(wrong.status, 1);
  assert.match(wrong.stdout, /ERR_ASSERTION/);
});
