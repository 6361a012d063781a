// Makes apps/web/dist: the page's script as it is, with a source map in which each character stands for itself.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";

const text = readFileSync("apps/web/src/page.mjs", "utf8");
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const digits = (value) => (value < 32 ? DIGITS[value] : DIGITS[32 + (value % 32)] + digits(value >> 5));
const lines = text.split("\n");
const mapped = lines.map((line, number) => (number === 0 ? "AAAA" : `AAC${digits(2 * lines[number - 1].length + 1).replace(/^B$/, "A")}`) + ",CAAC".repeat(line.length));

mkdirSync("apps/web/dist", { recursive: true });
writeFileSync("apps/web/dist/page.js", text);
writeFileSync("apps/web/dist/page.js.map", JSON.stringify({ version: 3, sources: ["../src/page.mjs"], sourcesContent: [text], mappings: mapped.join(";") }));
copyFileSync("apps/web/index.html", "apps/web/dist/index.html");
