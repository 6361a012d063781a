// Which points of a web app's source a page has run, by Chromium's count of each block and the bundle's source maps.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {{path: string, offsets: number[], number: number, first: number}} Watched `first` is the number of its first point.
 * @typedef {{folder: string, is_apart: boolean, watched: Watched[]}} Bundle `is_apart` if the server does not serve it.
 * @typedef {{point: number, file: number, places: [line: number, column: number][]}} Mapped
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** The numbers of one segment of a source map. @param {string} segment */
function decode(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const letter of segment) {
    const digit = DIGITS.indexOf(letter);
    [value, shift] = [value + ((digit & 31) << shift), shift + 5];
    if (digit >= 32) continue;
    numbers.push(value & 1 ? -(value >> 1) : value >> 1);
    [value, shift] = [0, 0];
  }
  return numbers;
}

/** @param {string} text */
const lineStarts = (text) => [0, ...[...text.matchAll(/\r\n|[\r\n\u2028\u2029]/g)].map((end) => end.index + end[0].length)];

/** Where each watched point is in one script: at the code for the nearest word before it on its line, or else the next. @param {string} file @param {Watched[]} watched */
function mapPoints(file, watched) {
  if (!fs.existsSync(file)) return [];
  /** @type {{sources: string[], sourcesContent?: (string | null)[], mappings: string}} */
  const { sources, sourcesContent, mappings } = JSON.parse(fs.readFileSync(file, "utf8"));
  const owners = sources.map((source) => watched.find((one) => one.path === path.resolve(path.dirname(file), source.split("?")[0])));
  if (!owners.some(Boolean)) return [];
  /** By source and line. @type {Map<string, {column: number, place: [number, number]}[]>} */
  const segments = new Map();
  const at = [0, 0, 0, 0];
  for (const [number, line] of mappings.split(";").entries()) {
    at[0] = 0;
    for (const steps of line.split(",").map(decode)) {
      steps.slice(0, 4).forEach((step, place) => (at[place] += step));
      if (steps.length < 4 || !owners[at[1]]) continue;
      const key = `${at[1]}:${at[2]}`;
      segments.set(key, [...(segments.get(key) ?? []), { column: at[3], place: [number, at[0]] }]);
    }
  }
  return owners.flatMap((owner, source) => {
    const text = (owner && sourcesContent?.[source]?.replace(/^\ufeff/, "")) ?? "";
    const starts = lineStarts(text);
    return (owner?.offsets ?? []).map((point, place) => {
      // The text in a JSX element is mapped from where its tag ends, which may be on an earlier line.
      const lead = text.slice(0, point).trimEnd();
      const isText = lead.endsWith(">") && !segments.has(`${source}:${starts.findLastIndex((start) => start <= point)}`);
      const offset = isText ? lead.length : point;
      const line = starts.findLastIndex((start) => start <= offset);
      const own = (segments.get(`${source}:${line}`) ?? []).filter(({ column }) => !isText || column === offset - starts[line]);
      const earlier = own.map(({ column }) => column).filter((column) => column <= offset - starts[line]);
      const nearest = earlier.length > 0 ? Math.max(...earlier) : Math.min(...own.map(({ column }) => column));
      const { first, number } = /** @type {Watched} */ (owner);
      return { point: first + place, file: number, places: own.filter(({ column }) => column === nearest).map((one) => one.place) };
    });
  });
}

/** @type {Map<string, Mapped[]>} */
const known = new Map();

/** @param {Awaited<ReturnType<import("playwright-core").Coverage["stopJSCoverage"]>>} scripts @param {Bundle} bundle @param {{points: number[], files: number[]}} ran */
exports.ranPoints = (scripts, { folder, watched }, ran) => {
  for (const { url, source, functions } of scripts.filter((script) => script.url.startsWith("http"))) {
    const file = path.join(folder, `${new URL(url).pathname}.map`);
    const key = JSON.stringify([file, watched]);
    const mapped = known.get(key) ?? mapPoints(file, watched);
    known.set(key, mapped);
    if (mapped.length === 0) continue;
    const [starts, ranges] = [lineStarts(source ?? ""), functions.flatMap((one) => one.ranges)];
    /** The innermost range decides. @param {[number, number]} place */
    const hasRun = ([line, column]) => {
      const around = ranges.filter((range) => range.startOffset <= starts[line] + column && starts[line] + column < range.endOffset);
      return around.sort((one, other) => one.endOffset - one.startOffset - (other.endOffset - other.startOffset))[0]?.count > 0;
    };
    ran.files.push(...new Set(mapped.map((one) => one.file)));
    ran.points.push(...mapped.filter(({ places }) => places.some(hasRun)).map(({ point }) => point));
  }
};
