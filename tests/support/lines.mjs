/**
 * Calls `onLine` for each line of a stream. Node 24's `readline` also ends one at U+2028, which JSON allows in a text.
 * @param {import("node:stream").Readable} stream @param {(line: string) => void} onLine
 */
export function eachLine(stream, onLine) {
  let rest = "";
  return stream
    .setEncoding("utf8")
    .on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      lines.forEach((line) => onLine(line));
    })
    .on("end", () => rest && onLine(rest));
}
