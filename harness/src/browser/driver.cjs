// Drives one browser for many rows. It knows Playwright, and nothing of the program whose pages it shows.
//
// The folder that it lies in has its orders and its socket. Each connection is one row, which sends a line of JSON and gets one.
"use strict";
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const readline = require("node:readline");
const { Tab } = require("./tab.cjs");

/** @type {{executable: string, library: string}} */
const orders = JSON.parse(fs.readFileSync(path.join(__dirname, "orders.json"), "utf8"));

/** @param {import("playwright-core").Browser} browser @param {string} nowhere @param {net.Socket} socket */
async function serveRow(browser, nowhere, socket) {
  /** @type {Map<string, Tab>} */
  const tabs = new Map();
  socket.on("close", () => tabs.forEach((tab) => tab.context.close().catch(() => {})));
  for await (const line of readline.createInterface(socket)) {
    const { id, tab: name, kind, ...request } = JSON.parse(line);
    const act = async () => {
      if (kind !== "create") return /** @type {any} */ (tabs.get(name))[kind](request);
      await tabs.get(name)?.context.close();
      tabs.set(name, await Tab.create(browser, nowhere, request));
    };
    const answer = await act().then(
      (value) => ({ id, value: value ?? null }),
      (error) => ({ id, error: String(error.message).split("\nCall log")[0] }),
    );
    socket.write(`${JSON.stringify(answer)}\n`);
  }
}

async function main() {
  /** @type {import("playwright-core")} */
  const { chromium } = require(orders.library);
  // All that is not for a row's server goes to this proxy, which takes nothing.
  const refusing = net.createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(refusing, "listening");
  const nowhere = `http://127.0.0.1:${/** @type {net.AddressInfo} */ (refusing.address()).port}`;
  const quiet = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"];
  const steady = ["--font-render-hinting=none", "--disable-lcd-text", "--disable-partial-raster", "--disable-skia-runtime-opts"];
  const browser = await chromium.launch({ executablePath: orders.executable, args: [...quiet, ...steady], proxy: { server: nowhere } });
  browser.on("disconnected", () => process.exit(1));
  net.createServer((socket) => serveRow(browser, nowhere, socket.on("error", () => {})).catch(() => {})).listen(path.join(__dirname, "socket"));
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
