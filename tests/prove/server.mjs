// A small Node server that stands where T3's would. The reference does its work, and `app.mjs` sees and may alter each
// reply. It may also alter a request, or answer it itself.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";

const { binary } = JSON.parse(readFileSync(new URL("./config.json", import.meta.url), "utf8"));
const { reply, request = (text) => text } = await import("./app.mjs");
const [words, input] = [process.argv.slice(2), { line: "" }];

if (words[0] === "start") {
  const bootstrap = JSON.parse(readFileSync(0, "utf8"));
  const spare = createServer().listen(0, "127.0.0.1");
  await once(spare, "listening");
  const { port } = spare.address();
  await once(spare.close(), "close");
  const front = createServer({ noDelay: true }, (client) => {
    const inner = connect({ port, host: "127.0.0.1", noDelay: true });
    client.on("error", () => inner.destroy()).on("end", () => inner.end());
    client.on("data", (bytes) => inner.write(request(bytes.toString("latin1"), client), "latin1"));
    inner.on("error", () => client.destroy());
    // A reply keeps its length, so that the frames around it stay whole.
    inner.on("data", (bytes) => client.write(reply(bytes.toString("latin1")), "latin1")).on("end", () => client.end());
  });
  await once(front.listen(bootstrap.port, "127.0.0.1"), "listening");
  input.line = `${JSON.stringify({ ...bootstrap, port })}\n`;
}

// It must die with us, and it opens its input by name, which takes a pipe.
const script = 'exec setpriv --pdeathsig KILL "$@" < <(printf %s "$LINE")';
const options = { stdio: ["ignore", "inherit", "inherit"], env: { ...process.env, LINE: input.line } };
const reference = spawn("bash", ["-c", script.replace("setpriv", "env -u LINE setpriv"), "server", binary, "__reference", "after", ...words], options);
process.on("SIGTERM", () => reference.kill());
reference.on("exit", (code) => process.exit(code ?? 1));
