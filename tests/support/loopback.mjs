import { once } from "node:events";
import { createServer } from "node:http";

/** Serves `handle(request, response)` on a free loopback port. */
export async function serveLoopback(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
