// As much of an npm registry as publishing and installing need, on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** `order` has each name as it is published. One for which `refuses` is true gets an error. */
export async function registry() {
  const [packages, tarballs, own] = [new Map(), new Map(), { order: [], refuses: () => false }];
  const server = createServer(async (request, response) => {
    const name = request.url.slice(1);
    if (request.method !== "PUT") {
      const found = tarballs.get(name.split("/").at(-1)) ?? packages.get(name);
      return response.writeHead(found ? 200 : 404).end(found ?? "{}");
    }
    const { _attachments: files, ...manifest } = JSON.parse(await text(request));
    if (own.refuses(name) || packages.has(name)) return response.writeHead(403).end('{"error": "Not now."}');
    for (const [file, { data }] of Object.entries(files)) tarballs.set(file, Buffer.from(data, "base64"));
    packages.set(name, JSON.stringify({ ...manifest, time: Object.fromEntries(Object.keys(manifest.versions).map((version) => [version, "2020-01-01T00:00:00.000Z"])) }));
    own.order.push(name);
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(own, { address: `127.0.0.1:${server.address().port}`, close: () => (server.close(), server.closeAllConnections()) });
}
