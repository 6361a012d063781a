// What the reference lacks for a browser: a sign-in, and the web app's files.
import { existsSync, readFileSync } from "node:fs";

const BUNDLE = new URL("../../web/dist/", import.meta.url);
let bearer;

export const reply = (text) => text;

export function request(text, client) {
  const [, path] = /^(?:GET|POST) (\S+) HTTP/.exec(text) ?? [];
  const answer = (type, body, more = "") => {
    client.end(`HTTP/1.1 200 OK\r\nconnection: close\r\n${more}content-type: ${type}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    return "";
  };
  if (path === "/api/auth/pairing-token") {
    [bearer] = /^authorization: .*\r\n/im.exec(text);
    return answer("application/json", '{"credential": "a-pairing-credential"}');
  }
  if (path === "/api/auth/browser-session") return answer("application/json", "{}", "set-cookie: session=a-browsers-session; HttpOnly\r\n");
  if (!path || !text.includes("session=a-browsers-session") || path.startsWith("/ws")) return text;
  if (path.startsWith("/api/")) return text.replace("\r\n", `\r\n${bearer}`);
  const [type, name] = path === "/page.js" ? ["text/javascript", "page.js"] : ["text/html", "index.html"];
  return answer(type, existsSync(new URL(name, BUNDLE)) ? readFileSync(new URL(name, BUNDLE), "utf8") : "");
}
