// Node preloads this into each thread of a server. It knows Node, and nothing of the program.
//
// The folder that it lies in has its orders, and the socket on which the main thread answers: a line of JSON for a line.
"use strict";
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const readline = require("node:readline");
const { isMainThread } = require("node:worker_threads");
const { watchLines } = require("./lines.cjs");
const workers = require("./workers.cjs");

/** With a `clock`, which is the file for its shift, it also controls the server. @type {{files: import("./lines.cjs").WatchedFile[], clock: string | null}} */
const orders = JSON.parse(fs.readFileSync(path.join(__dirname, "orders.json"), "utf8"));

const marks = new Uint8Array(workers.shared("lines", orders.files.reduce((sum, file) => sum + 1 + file.offsets.length, 0)));
const lines = orders.files.length > 0 ? watchLines(orders.files, marks) : undefined;
const gather = workers.everywhere("lines", () => void lines?.note());
workers.reach(__filename, gather);

/** @type {Record<string, (request: any) => unknown>} */
const answers = {
  lines: () => (gather(), lines?.take() ?? { points: [], files: [] }),
  ...(orders.clock ? require("./controls.cjs").control(orders.clock, path.join(__dirname, "commits")) : {}),
};

/** @type {net.Socket | undefined} */
let client;
/** @param {unknown} reply */
const tell = (reply) => client?.write(`${JSON.stringify(reply)}\n`);

process.on("exit", isMainThread ? () => tell({ id: 0, value: answers.lines({}) }) : () => gather());
if (isMainThread) {
  const server = net.createServer((socket) => {
    client = Object.assign(socket.unref(), { isTheProbes: true });
    const requests = readline.createInterface(socket).on("error", () => {});
    requests.on("line", async (line) => {
      const request = JSON.parse(line);
      tell({ id: request.id, value: (await answers[request.kind](request)) ?? null });
    });
  });
  server.listen(path.join(__dirname, "socket")).unref();
}
