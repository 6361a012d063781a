// Opens report.html in headless Chromium, which is the program in CHROMIUM or else `chromium` on PATH.
/* global document, getComputedStyle */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { binary } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";

let home, browser, url;

before(async () => {
  home = freshHome();
  const hostile = join(import.meta.dirname, "../reports/hostile.yaml");
  const sides = ["--before", "builtin:before", "--after", "builtin:after", "--fixes", "R2"];
  const options = { cwd: home.project, env: home.env, encoding: "utf8" };
  const compared = spawnSync(binary(), ["compare", hostile, "R2", "send-race", ...sides, "--out", "out"], options);
  assert.equal(compared.status, 0, compared.stdout + compared.stderr);
  url = pathToFileURL(join(home.project, "out/report.html")).href;
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  await browser?.close();
  home?.remove();
});

/** The report, offline. `noise` gathers every further request and every complaint of the browser. */
async function open(t, options = {}) {
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 800 }, ...options });
  t.after(() => page.close());
  const noise = [];
  page.on("request", (request) => request.url() === url || noise.push(request.url()));
  page.on("console", (message) => noise.push(message.text()));
  await page.goto(url);
  return { page, noise };
}

const unfoldAll = (page) => page.locator("details").evaluateAll((all) => all.forEach((one) => (one.open = true)));

test("a row unfolds by keyboard and shows a hostile prompt as text", async (t) => {
  const { page, noise } = await open(t);
  const prompt = page.locator("#hostile-claude .chart q", { hasText: "onerror" }).first();
  assert.equal(await prompt.isVisible(), false);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await prompt.waitFor();
  assert.equal(
    await prompt.innerText(),
    "<img src=x onerror=\"document.title='taken'\"></pre></q>{{ 7 * 7 }} &amp;\n```\n</details> @everyone \\u{1b}[2J \\u{0} \\u{202e}",
  );
  assert.match(await page.locator("#hostile-claude .title").innerText(), /^<\/summary><script>/);
  assert.match(await page.locator("#hostile-claude .lanes span").first().getAttribute("title"), /^"><b>T/);

  await unfoldAll(page);
  assert.equal(await page.locator("script, img, a, i").count(), 0);
  assert.match(await page.title(), /^understudy: /);
  assert.deepEqual(noise, []);
});

test("the clock's anchor follows the first turn before the fix, and leads it after", async (t) => {
  const { page } = await open(t);
  await page.locator("#R2-claude > summary").click();
  const [old, fixed] = await page.locator("#R2-claude section").all();
  // The step is the cause of the turn's end. The fake's own word of that end can be heard after the next run has begun.
  const story = async (side) =>
    (await side.locator(".what").allInnerTexts()).flatMap((line) => line.match(/anchor|queued$|^finish/) ?? []);
  assert.deepEqual(await story(old), ["queued", "finish", "anchor"]);
  assert.deepEqual(await story(fixed), ["anchor", "queued", "finish"]);
  assert.match(await old.locator(".mismatch").innerText(), /expected clock=continued/);
  assert.equal(await fixed.locator(".mismatch").count(), 0);
  assert.equal((await old.boundingBox()).y, (await fixed.boundingBox()).y);
});

test("a searched row lists the orders behind each outcome", async (t) => {
  const { page } = await open(t);
  await page.locator("#send-race-claude > summary").click();
  assert.equal(await page.locator("#send-race-claude section").last().locator(".order:visible").count(), 12);
});

test("with everything unfolded, a narrow window does not scroll sideways", async (t) => {
  const { page } = await open(t, { viewport: { width: 360, height: 700 } });
  await unfoldAll(page);
  const overflowing = await page.evaluate(() =>
    [...document.querySelectorAll("html, main, section")].filter((box) => box.scrollWidth > box.clientWidth).length,
  );
  assert.equal(overflowing, 0);
});

test("the page follows the reader's choice of light or dark", async (t) => {
  const { page } = await open(t);
  const isLightOnDark = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    const colours = await page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      return [color, backgroundColor];
    });
    const [text, ground] = colours.map((colour) => Number(colour.match(/\d+/)[0]));
    return text > ground;
  };
  assert.deepEqual([await isLightOnDark("light"), await isLightOnDark("dark")], [false, true]);
});
