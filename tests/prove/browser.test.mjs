// Each browser step in a real browser, and each way in which one could pass wrongly.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary } from "../support/binary.mjs";
import { edited, PAGE, PREPARE, webCheckout } from "./web/checkout.mjs";

const OPEN = "- start: {name: T, prompt: Hello.}\n- open: T\n";
const ABSENT = `- expect: {page: true, value: "!text.contains('Secret')"}\n`;
const SOON = ["--timeout", "5s"];
const files = (folder, end) => readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(end)).sort();
/** The width and height in a PNG's header. */
const size = (path) => [16, 20].map((at) => readFileSync(path).readUInt32BE(at));

test("every step, mixed with the others", async (t) => {
  const { row, out } = webCheckout(t);
  const { verdict, reason } = await row(`${OPEN}- expect: {page: Hello.}
- expect: {page: true, at: marker, value: "!text.contains('understudy')"}
- type: Typed.
- press: {key: Enter, as: typed}
- expect: {run: typed, status: queued, delivery: queued}
- open: {thread: T, tab: other, dark: true, phone: true}
- tab: offline
- type: {text: Clicked., tab: main}
- click: {name: Send, tab: main, as: clicked}
- tab: online
- expect: {page: Clicked., at: back}
- screenshot: phone
- finish: T
- expect: {run: typed, at: next, status: running, received: 1}
- tab: {does: reload, tab: main}
- type: {text: Sought., into: Search, tab: main}
- click: {name: Twin, nth: 2, tab: main}
- expect: {page: pressed 4, tab: main, at: twin, value: "tree.contains('Sought.')"}
- advance: 10m
- expect: {page: Open for 10m, tab: main, at: later}
- screenshot: {name: whole, tab: main}
- screenshot: {name: part, region: Messages, tab: main}\n`);
  assert.equal(verdict, "pass", reason);
  const [part, phone, whole] = files(out, ".png").map((path) => size(join(out, path)));
  assert.deepEqual([phone, whole], [[390, 844], [1280, 800]]);
  assert.ok(part[1] < 200);
});

for (const [flaw, words] of Object.entries({ blank: /it is blank/, deaf: /not connected/, elsewhere: /does not follow T/, behind: /behind the server on T/ })) {
  test(`a page that is ${flaw} does not satisfy a check that something is absent`, async (t) => {
    const { code, reason } = await webCheckout(t, flaw).row(`${OPEN}- send: {to: T, message: Secret}\n${ABSENT}`, ...SOON);
    assert.notEqual(code, 0);
    assert.match(reason, words);
  });
}

test("nor does one that is offline, and a sound one fails that check with a picture and a trace", async (t) => {
  const { row, out } = webCheckout(t);
  assert.match((await row(`${OPEN}- tab: offline\n- send: {to: T, message: Secret}\n${ABSENT}`)).reason, /offline proves nothing/);
  assert.equal((await row(`${OPEN}- send: {to: T, message: Secret}\n${ABSENT}`)).verdict, "fail");
  assert.match(files(out, ".png").join(), /failed-step-4/);
  assert.ok(readFileSync(join(out, files(out, ".zip")[0])).includes("trace.trace"));
});

test("an uncaught error fails the row, and so does a name that fits no control or several", async (t) => {
  const { row } = webCheckout(t);
  const reasons = { Break: /nothing caught: TypeError/, Sned: /no control is named "Sned".*button "Send", button "Break"/, Twin: /2 of the page's controls/ };
  for (const [name, words] of Object.entries(reasons)) {
    const { verdict, reason } = await row(`${OPEN}- click: ${name}\n- expect: {page: Hello.}\n`);
    assert.equal(verdict, "fail");
    assert.match(reason, words);
  }
});

test("a page reaches no other server", async (t) => {
  let visits = 0;
  const other = createServer((socket) => (visits++, socket.end("HTTP/1.1 204 No Content\r\n\r\n"))).listen(0, "127.0.0.1");
  t.after(() => other.close());
  await once(other, "listening");
  const { verdict, reason } = await webCheckout(t).row(`${OPEN}- type: "http://127.0.0.1:${other.address().port}/"\n- click: Reach\n- expect: {page: refused}\n`);
  assert.deepEqual([verdict, visits], ["pass", 0], reason);
});

test("bad input is an error that names its cause", async (t) => {
  const { row, write, env, run, aside } = webCheckout(t);
  const check = `${OPEN}- expect: {page: Hello.}\n`;
  assert.match((await row(`${OPEN}- screenshot: ../../up\n`)).reason, /a picture's name is/);
  write(edited("Open for", "Up for"));
  assert.match((await row(check)).reason, /dist that is not built from apps\/web\/src\/page.mjs/);
  const failing = await run(["compare", aside("own.yaml", `id: own\nsteps:\n${check}`), "--before", "git:main", "--after", ".", "--prepare", "echo no room; exit 3"]);
  assert.match(failing.stdout + failing.stderr, /--prepare[^]*no room/);
  env.CHROMIUM = "no-such-browser";
  assert.match((await row(check)).reason, /CHROMIUM names no-such-browser/);
});

test("each side shows its own source, what differs is marked and stays text, and the page's lines count", async (t) => {
  const { write, run, aside, state, out } = webCheckout(t);
  const row = aside("own.yaml", `id: own\nsteps:\n${OPEN}- screenshot: whole\n- screenshot: {name: part, region: Messages}\n- expect: {page: Hello.}\n`);
  write({ [PAGE]: edited("Open for", "<script>Up for")[PAGE].replace('field.value = "";', 'field.value = " ";') });
  const earlier = state();
  const { code, result, stderr } = await run(["compare", row, "--before", "git:main", "--after", ".", "--prepare", PREPARE, "--out", out, "--json"]);
  assert.equal(code, 0, result?.after?.rows[0].reason ?? stderr);
  assert.deepEqual(state(), earlier);
  assert.deepEqual([result.lines.changed, result.lines.ran], [2, 1]);
  const [markdown, page] = ["report.md", "report.html"].map((name) => readFileSync(join(out, name), "utf8"));
  assert.match(page, /&lt;script&gt;Up for/);
  assert.ok(!page.includes("<script>Up") && !/(?<![\\`"] ?)<script>Up/.test(markdown.replace(/(`+)[^]*?\1/g, "")));
  const marked = files(out, ".png").map((path) => basename(path)).filter((name) => name.includes("marked"));
  assert.deepEqual(marked.map((name) => /whole|part/.exec(name)[0]), ["whole"]);
  assert.ok(markdown.includes(marked[0]));
});

test("an MCP client gets the tree as text, and a picture as an image", async (t) => {
  const { root, env } = webCheckout(t);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: binary(), args: ["serve", "--t3", "."], cwd: root, env }));
  try {
    const call = (name, given) => client.callTool({ name, arguments: given });
    await call("start_thread", { name: "T", prompt: "Hello." });
    assert.match((await call("open_page", { thread: "T" })).structuredContent.tree, /listitem: Hello\./);
    const { content } = await call("screenshot", { name: "whole" });
    assert.equal(Buffer.from(content.find(({ type }) => type === "image").data, "base64").toString("latin1", 1, 4), "PNG");
  } finally {
    await client.close();
  }
});
