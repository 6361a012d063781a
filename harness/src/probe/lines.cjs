// Which places in some files have run, by V8's own count of each block.
"use strict";
const fs = require("node:fs");
const inspector = require("node:inspector");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const zlib = require("node:zlib");

/** `length` and `offsets` count UTF-16 units after any byte-order mark. @typedef {{path: string, length: number, offsets: number[]}} WatchedFile */

/**
 * Code that comes from Node's compile cache counts no blocks. A folder in the place of a file's entry keeps it out.
 * @param {string} file
 */
function keepOutOfCache(file) {
  const folder = Module.getCompileCacheDir?.();
  if (!folder) return;
  // The key is a checksum of a byte for CommonJS or ESM, and the name.
  for (const key of [`\0${file}`, `\x01${pathToFileURL(file)}`]) {
    const entry = path.join(folder, zlib.crc32(key).toString(16).padStart(8, "0"));
    try {
      if (fs.statSync(entry, { throwIfNoEntry: false })?.isFile()) fs.rmSync(entry, { force: true });
      fs.mkdirSync(entry, { recursive: true });
    } catch {
      // Another server has just done the same, or the cache is read-only. Code without counts is never taken to have run.
    }
  }
}

/** The place of the first of the sorted `offsets` that is at least `offset`. @param {number[]} offsets @param {number} offset */
function placeOf(offsets, offset) {
  let [low, high] = [0, offsets.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (offsets[middle] < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** `marks` is shared by all threads. It has a byte for each offset, and then one for each file. @param {WatchedFile[]} files @param {Uint8Array} marks */
exports.watchLines = (files, marks) => {
  const points = marks.length - files.length;
  /** @type {Map<string, WatchedFile & {number: number, first: number, shift?: number}>} */
  const byUrl = new Map();
  let first = 0;
  for (const [number, file] of files.entries()) {
    const watched = { ...file, number, first };
    byUrl.set(file.path, watched).set(pathToFileURL(file.path).href, watched);
    first += file.offsets.length;
    keepOutOfCache(file.path);
  }
  const session = new inspector.Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  /** @param {inspector.Profiler.ScriptCoverage} script */
  function noteScript({ url, functions }) {
    const file = byUrl.get(url) ?? byUrl.get(url.split("?")[0]);
    if (!file) return;
    // The first range that is ever given is the whole script's. Only in plain CommonJS does it have the byte-order mark.
    const shift = (file.shift ??= Number(functions[0].ranges[0].endOffset === file.length + 1));
    const ranges = functions.flatMap(({ ranges, isBlockCoverage }) => ranges.map((range) => ({ ...range, hasRun: isBlockCoverage && range.count > 0 })));
    // The innermost range decides, so it is painted last.
    ranges.sort((one, other) => one.startOffset - other.startOffset || other.endOffset - one.endOffset);
    const ran = new Uint8Array(file.offsets.length);
    for (const { startOffset, endOffset, hasRun } of ranges) {
      ran.fill(Number(hasRun), placeOf(file.offsets, startOffset - shift), placeOf(file.offsets, endOffset - shift));
    }
    ran.forEach((hasRun, place) => hasRun && Atomics.store(marks, file.first + place, 1));
    Atomics.store(marks, points + file.number, 1);
  }

  /** @param {number} from @param {number} to */
  const taken = (from, to) => Array.from({ length: to - from }, (_, place) => place).filter((place) => Atomics.exchange(marks, from + place, 0));
  return {
    /** Marks what this thread has run since it last did. */
    note: () => session.post("Profiler.takePreciseCoverage", (_, reading) => reading?.result.forEach(noteScript)),
    /** What all threads have marked since the last time. */
    take: () => ({ points: taken(0, points), files: taken(points, marks.length) }),
  };
};
