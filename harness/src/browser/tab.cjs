// One page with a profile of its own, and each thing that can be asked of it.
"use strict";
/* global document, window, requestAnimationFrame */
const fs = require("node:fs");
const path = require("node:path");
const { ranPoints } = require("./coverage.cjs");
const { find } = require("./names.cjs");
const { steadyPage, steadyText } = require("./steady.cjs");

/**
 * @typedef {object} Setting
 * @property {string} origin
 * @property {{name: string, value: string}[]} cookies
 * @property {{width: number, height: number}} viewport
 * @property {boolean} dark
 * @property {number} shift How far the server's clock is ahead.
 * @property {number} began When the row began, by that clock.
 * @property {string} home The server's.
 * @property {number} timeout
 * @property {string} hidden A pattern for what is taken out of the server's answers.
 * @property {import("./coverage.cjs").Bundle | null} bundle
 */

/** Where only loopback is up, a browser says that it is offline. */
function ownTheConnection() {
  Object.defineProperty(Object.getPrototypeOf(navigator), "onLine", { get: () => !Reflect.get(window, Symbol.for("offline")) });
}

/** Playwright's clock only logs what a timer throws. */
function reportTimersErrors() {
  for (const name of ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback"]) {
    const start = Reflect.get(window, name);
    /** @param {Function} callback @returns {(...given: unknown[]) => void} */
    const reporting = (callback) => (...given) => {
      try {
        callback(...given);
      } catch (error) {
        window.reportError(error);
      }
    };
    Reflect.set(window, name, (/** @type {unknown} */ callback, /** @type {unknown[]} */ ...rest) => start(typeof callback === "function" ? reporting(callback) : callback, ...rest));
  }
}

/** The server's answer to a GET, as the page is to have it. @param {import("playwright-core").Request} request @param {(text: string) => string} hide */
async function answerTo(request, hide) {
  const response = await fetch(request.url(), { headers: await request.allHeaders(), redirect: "manual" });
  const headers = Object.fromEntries([...response.headers].filter(([name]) => !/^(content-(length|encoding)|transfer-encoding)$/.test(name)));
  const body = headers["content-type"]?.includes("json") ? hide(await response.text()) : Buffer.from(await response.arrayBuffer());
  return { status: response.status, headers, body };
}

class Tab {
  /** What has passed on its sockets, and what it has thrown, since the last look. @type {object[]} */
  traffic = [];
  /** @type {string[]} */
  errors = [];
  /** @type {Set<() => void>} */
  sockets = new Set();
  /** @type {Set<import("playwright-core").Request>} */
  loading = new Set();
  /** @type {{points: number[], files: number[]}} */
  ran = { points: [], files: [] };
  isOffline = false;
  isCovering = false;
  socketCount = 0;

  /** @param {import("playwright-core").BrowserContext} context @param {import("playwright-core").Page} page @param {Setting} setting */
  constructor(context, page, setting) {
    this.context = context;
    this.page = page;
    this.setting = setting;
    page.on("pageerror", (error) => this.errors.push(error.stack ?? error.message));
    page.on("crash", () => this.errors.push("the page crashed"));
    page.on("request", (request) => this.loading.add(request));
    page.on("requestfinished", (request) => this.loading.delete(request));
    page.on("requestfailed", (request) => this.loading.delete(request));
  }

  /** @param {import("playwright-core").Browser} browser @param {string} nowhere @param {Setting} setting */
  static async create(browser, nowhere, setting) {
    const { origin, viewport, bundle } = setting;
    const context = await browser.newContext({
      viewport,
      colorScheme: setting.dark ? "dark" : "light",
      reducedMotion: "reduce",
      locale: "en-US",
      timezoneId: "UTC",
      serviceWorkers: "block",
      acceptDownloads: false,
      proxy: { server: nowhere, bypass: `<-loopback>,${new URL(origin).host}` },
    });
    context.setDefaultTimeout(setting.timeout);
    await context.addCookies(setting.cookies.map((cookie) => ({ ...cookie, url: origin, httpOnly: true })));
    // A page that we serve from a file counts as one from the internet, and needs leave to reach its own server.
    if (bundle?.is_apart) await context.grantPermissions(["local-network-access"], { origin });
    await context.addInitScript(ownTheConnection);
    await context.clock.install({ time: Date.now() + setting.shift });
    await context.addInitScript(reportTimersErrors);
    await context.tracing.start({ snapshots: true });
    const tab = new Tab(context, await context.newPage(), setting);
    const hide = (/** @type {string} */ text) => text.replace(new RegExp(setting.hidden, "g"), "");

    await context.routeWebSocket((url) => url.host === new URL(origin).host, (client) => tab.relay(client, hide));
    await context.route((url) => url.origin === origin && (url.pathname.startsWith("/api/") || Boolean(bundle?.is_apart)), async (route, request) => {
      const { pathname } = new URL(request.url());
      const file = bundle?.is_apart && path.join(bundle.folder, request.isNavigationRequest() ? "index.html" : pathname);
      try {
        if (tab.isOffline) await route.abort();
        else if (file && fs.statSync(file, { throwIfNoEntry: false })?.isFile()) await route.fulfill({ path: file });
        else if (request.method() !== "GET" || request.resourceType() !== "fetch") await route.continue();
        else await route.fulfill(await answerTo(request, hide));
      } catch {
        // The server is down, or the page has gone.
        await route.abort().catch(() => {});
      }
    });
    return tab;
  }

  /** @param {import("playwright-core").WebSocketRoute} client @param {(text: string) => string} hide */
  relay(client, hide) {
    if (this.isOffline) return void client.close();
    const [socket, server] = [this.socketCount++, client.connectToServer()];
    const close = () => {
      if (this.sockets.delete(close)) this.traffic.push({ socket, kind: "closed" });
      for (const end of [client, server]) end.close().catch(() => {});
    };
    this.sockets.add(close);
    client.onMessage((frame) => (this.traffic.push({ socket, kind: "sent", text: String(frame) }), server.send(frame)));
    server.onMessage((frame) => (this.traffic.push({ socket, kind: "received", text: String(frame) }), client.send(typeof frame === "string" ? hide(frame) : frame)));
    for (const end of [client, server]) end.onClose(close);
  }

  /** Loads a page, or without a `path` the same one again. @param {{path: string | null}} request */
  async load({ path }) {
    await this.cover();
    this.sockets.forEach((close) => close());
    this.loading.clear();
    this.isCovering = Boolean(this.setting.bundle?.watched.length);
    if (this.isCovering) await this.page.coverage.startJSCoverage({ resetOnNavigation: false });
    await this.page.goto(path ? this.setting.origin + path : this.page.url());
  }

  /** Which of the watched points it has run. */
  async cover() {
    if (this.isCovering && this.setting.bundle) ranPoints(await this.page.coverage.stopJSCoverage(), this.setting.bundle, this.ran);
    this.isCovering = false;
    return this.ran;
  }

  /** The page a moment later. */
  async look() {
    // All that it has received by now is in what it shows after the next frames.
    const [traffic, wasLoading] = [this.traffic.splice(0), this.loading.size > 0];
    const text = await this.page.evaluate(async () => {
      await document.fonts.ready;
      for (let frames = 0; frames < 4; frames++) await new Promise(requestAnimationFrame);
      // Of an element that is not shown, `innerText` has the text all the same.
      return document.body?.checkVisibility({ opacityProperty: true }) ? document.body.innerText : "";
    });
    const tree = await this.page.locator("html").ariaSnapshot();
    const [path, errors] = [decodeURIComponent(new URL(this.page.url()).pathname), this.errors.splice(0)];
    return { path, text, tree, steady: steadyText(tree, this.span()), traffic, errors, is_loading: wasLoading || this.loading.size > 0 };
  }

  /** @returns {import("./steady.cjs").Span} */
  span() {
    return [this.setting.began, Date.now() + this.setting.shift, this.setting.home];
  }

  /** @param {{name: string, nth: number | null}} request */
  async click({ name, nth }) {
    await (await find(this.page, "control", name, nth)).click();
  }

  /** @param {{into: string | null, composer: string, text: string}} request */
  async type({ into, composer, text }) {
    const field = into === null ? this.page.locator(composer) : await find(this.page, "field", into, null);
    if ((await field.count()) !== 1) throw new Error("the page has no composer; name a field with `into`");
    await field.focus();
    await this.page.keyboard.insertText(text);
  }

  /** @param {{key: string}} request */
  press({ key }) {
    return this.page.keyboard.press(key);
  }

  /** @param {{is_offline: boolean}} request */
  async connect({ is_offline }) {
    this.isOffline = is_offline;
    if (is_offline) this.sockets.forEach((close) => close());
    await this.context.setOffline(is_offline);
    await this.page.evaluate((isOffline) => {
      Reflect.set(window, Symbol.for("offline"), isOffline);
      window.dispatchEvent(new Event(isOffline ? "offline" : "online"));
    }, is_offline);
  }

  /** Its timers that fall due each fire once. @param {{shift: number}} request */
  async follow({ shift }) {
    await this.context.clock.fastForward(shift - this.setting.shift);
    this.setting.shift = shift;
  }

  /** @param {{region: string | null}} request */
  async picture({ region }) {
    const shown = region === null ? this.page : await find(this.page, "region", region, null);
    const restore = await steadyPage(this.page, this.span());
    try {
      const options = /** @type {const} */ ({ animations: "disabled", caret: "hide" });
      /** @type {Buffer[]} */
      let [last, png] = [Buffer.alloc(0), await shown.screenshot(options)];
      // A list may still be finding its scroll position.
      for (let tries = 0; tries < 5 && !png.equals(last); tries++) [last, png] = [png, await shown.screenshot(options)];
      const tree = await ("ariaSnapshot" in shown && shown !== this.page ? shown : this.page.locator("html")).ariaSnapshot();
      return { png: png.toString("base64"), tree: steadyText(tree, this.span()) };
    } finally {
      await restore();
    }
  }

  /** Writes all since the last trace. @param {{file: string}} request */
  async trace({ file }) {
    await this.context.tracing.stopChunk({ path: file });
    await this.context.tracing.startChunk();
  }
}

exports.Tab = Tab;
