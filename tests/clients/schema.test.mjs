// `understudy schema`, as an outside validator and an outside YAML parser take it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv";
import { parse } from "yaml";
import { binary } from "../support/binary.mjs";

const root = join(import.meta.dirname, "../..");
const validator = (...kind) =>
  new Ajv({ validateFormats: false }).compile(JSON.parse(execFileSync(binary(), ["schema", ...kind])));
const read = (path) => parse(readFileSync(join(root, path), "utf8"));
const yamlIn = (folder) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => join(folder, name));

test("every shipped scenario and example is valid", () => {
  const valid = validator();
  const shipped = yamlIn("fixtures/scenarios");
  assert.equal(shipped.length, execFileSync(binary(), ["list"], { encoding: "utf8" }).trim().split("\n").length);
  for (const path of [...shipped, ...yamlIn("examples")]) {
    assert.ok(valid(read(path)), `${path}: ${JSON.stringify(valid.errors)}`);
  }
});

test("each kind's own schema takes a file with every field", () => {
  for (const kind of ["scenario", "rules", "script"]) {
    const valid = validator(kind);
    assert.ok(valid(read(`tests/formats/1/files/${kind}.yaml`)), JSON.stringify(valid.errors));
  }
});

test("a misspelt step, field or value is invalid", () => {
  const valid = validator();
  for (const step of [{ finsh: "T" }, { send: { too: "T" } }, { expect: { run: "T", clock: "continud" } }]) {
    assert.equal(valid({ id: "x", steps: [step] }), false, JSON.stringify(step));
  }
  assert.equal(valid({ rules: [{ when: "a", steps: [{ shel: "ls" }] }] }), false);
});
