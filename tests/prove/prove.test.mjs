// What `prove` finds, what it says, and how it could pass wrongly.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "yaml";
import { binary } from "../support/binary.mjs";
import { APP, checkout, CLAIM, RENAME } from "./checkout.mjs";

const app = (body) => ({ [APP]: `export function reply(text) {\n${body}\n  return text;\n}\n` });
/** Only an interrupted run shows this fault. The second condition never holds. */
const FAULT = `  if (text.includes('"status":"interrupted"'))
    return text.replaceAll('"status":"interrupted"', '"status":  "cancelled"');
  if (text === "<script>alert(1)</script>")
    return "";`;

test("a fault is found with no row written, in plain words, beside the line that never ran", async (t) => {
  const { write, start, run, home } = checkout(t, app(""));
  write(app(FAULT));
  const out = join(home.root, "out");
  const { child, output, ended } = start(["prove", "--for", "5m", "--out", out]);
  const interrupt = () => output.stderr.includes("found: ") && !child.killed && child.kill("SIGINT");
  child.stderr.on("data", interrupt);
  assert.equal((await ended).code, 130);

  const { findings, lines } = JSON.parse(readFileSync(join(out, "result.json")));
  assert.deepEqual([lines.changed, lines.ran, lines.files[0].missed], [4, 3, [5]]);
  const found = findings.find((finding) => finding.is_confirmed && !finding.row);
  assert.deepEqual(found.lines, [{ path: APP, lines: [2, 3, 4] }]);
  assert.ok(existsSync(join(out, found.scenario)));
  const [markdown, page] = ["report.md", "report.html"].map((name) => readFileSync(join(out, name), "utf8"));
  assert.match(markdown, /^## understudy: incomplete; so far .*; ran 3 of 4 changed lines\n/);
  assert.match(markdown, /1\. The user starts the thread[^]*its steps ran: .*app\.mjs:2-4\n[^]*repeat: understudy [^]*### Lines never run/);
  assert.match(page, /class="missed edit">(?:(?!<\/tr>)[^])*never ran(?:(?!<\/tr>)[^])*return &quot;&quot;/);
  assert.ok(!page.includes("<script>"));
  assert.equal((await run(["report", out])).code, 0);
  assert.equal(readFileSync(join(out, "report.md"), "utf8"), markdown);
  assert.deepEqual(readdirSync(home.env.TMPDIR), []);
});

test("a change with no effect shows none, and the search stops early and says so", async (t) => {
  const { write, run } = checkout(t, app("  const one = text.length;\n  String(one);"));
  write(app("  // Renamed.\n  const other = text.length;\n  String(other);"));
  const { code, stdout } = await run(["prove", "--for", "5m"]);
  assert.equal(code, 0, stdout);
  assert.match(stdout, /It stopped early[^]*no regression, no other difference; ran 2 of 2 changed lines/);
});

test("a difference alone does not fail it, and a row that regresses does", async (t) => {
  const { write, run, aside } = checkout(t, app(""));
  write(app(`  text = ${RENAME};`));
  const differing = await run(["prove", "--for", "2s", "--json"]);
  assert.equal(differing.code, 0, differing.stderr);
  assert.ok(differing.result.findings.some(({ id }) => id.includes("title")));

  const { code, stdout } = await run(["prove", aside("claim.yaml", CLAIM.replace("is: X", "is: T")), "--for", "1s"]);
  assert.equal(code, 1);
  assert.match(stdout, /Claims not proved[^]*pass before and fail after[^]*Regressions[^]*0 of 1 claim proved, 1 regression/);
});

test("a claim that runs none of the changed lines is not proved, though it fails before and passes after", async (t) => {
  // What makes the difference is in no file that git knows.
  const secret = { [APP]: `import { existsSync } from "node:fs";\nconst isNew = existsSync(new URL("./ignored", import.meta.url));\nexport const reply = (text) => (isNew ? ${RENAME} : text);\n` };
  const { write, run, aside } = checkout(t, { ...secret, ".gitignore": "node_modules\nignored\n" });
  write({ [APP]: `${secret[APP]}const LIMIT = 1;\nexport const mend = (text) => text.slice(LIMIT);\n`, "apps/server/src/ignored": "" });
  const claim = aside("claim.yaml", CLAIM);
  for (const args of [["prove", claim, "--for", "1s"], ["compare", claim, "--before", "git:main", "--after", ".", "--fixes", "claim"]]) {
    const { code, stdout } = await run(args);
    assert.equal(code, 1);
    assert.match(stdout, /ran none of the changed lines/);
  }
});

test("a change to a constant alone can be proved", async (t) => {
  const withFlag = (flag) => ({ [APP]: `const RENAMES = ${flag};\nexport const reply = (text) => (RENAMES ? ${RENAME} : text);\n` });
  const { write, run, aside } = checkout(t, withFlag(false));
  write(withFlag(true));
  const { code, stdout } = await run(["prove", aside("claim.yaml", CLAIM), "--for", "1s"]);
  assert.equal(code, 0, stdout);
  assert.match(stdout, /Claims proved[^]*1 of 1 claim proved.*ran 0 of 1 changed line, and 1 only as the server started/);
});

test("an MCP client gets the report", async (t) => {
  const { write, root, env } = checkout(t, app(""));
  write(app(`  text = ${RENAME};`));
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: binary(), args: ["serve"], cwd: root, env }));
  try {
    const prove = (given) => client.callTool({ name: "prove", arguments: given }, undefined, { timeout: 600_000 });
    const { verdict, report } = (await prove({ scenarios: [CLAIM], for: "1s" })).structuredContent;
    assert.equal(verdict, "pass");
    assert.match(report, /1 of 1 claim proved, no regression.*ran 1 of 1 changed line/);
    assert.match((await prove({ base: "mian" })).content[0].text, /understudy_invalid.*no revision `mian`/);
  } finally {
    await client.close();
  }
});

test("the example workflow posts the report, whether or not it passes", (t) => {
  const { steps } = parse(readFileSync(join(import.meta.dirname, "../../examples/github-workflow.yml"), "utf8")).jobs.prove;
  for (const [wanted, code, words] of [["X", 0, /1 of 1 claim proved/], ["Y", 1, /0 of 1 claim proved/]]) {
    const { write, commit, root, env, home } = checkout(t, app(""));
    write({ ...app(`  text = ${RENAME};`), "claims/claim.yaml": CLAIM.replace("is: X", `is: ${wanted}`) });
    commit();
    const own = { ...env, RUNNER_TEMP: home.root, GITHUB_STEP_SUMMARY: join(home.root, "summary.md"), T3_INSTALL: "mkdir node_modules", TIME: "1s" };
    const run = (name) => spawnSync("bash", ["-ec", steps.find((step) => step.name === name).run], { cwd: root, env: own }).status;
    assert.deepEqual(["Prove", "Post the report"].map(run), [code, 0]);
    assert.match(readFileSync(own.GITHUB_STEP_SUMMARY, "utf8"), words);
    for (const path of steps.at(-1).with.path.trim().split("\n")) assert.ok(existsSync(path.replace("${{ runner.temp }}", home.root)), path);
  }
});
