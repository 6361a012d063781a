// Publishes what pack.mjs has packed. A run that has failed half-way can be run again.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";

const NAME = "t3-understudy";

/** @param {string} words @returns {never} */
function refuse(words) {
  console.error(`error: ${words}`);
  process.exit(1);
}

/** The hash of what the registry has as this version, if it has one. @param {string} spec @returns {string | undefined} */
function published(spec) {
  const { status, stdout } = spawnSync("npm", ["view", "--json", "--prefer-online", spec, "dist.integrity"], { encoding: "utf8" });
  const answer = JSON.parse(stdout.trim() || "null");
  if (status !== 0 && answer?.error?.code !== "E404") refuse(`the registry cannot be asked for ${spec}: ${answer?.error?.summary}`);
  return typeof answer === "string" ? answer : undefined;
}

const [folder, tag] = process.argv.slice(2);
if (!tag) refuse("usage: node npm/publish.mjs FOLDER vVERSION");
const version = tag.replace(/^v/, "");
/** @param {string} name */
function tarball(name) {
  const path = resolve(folder, `${name}-${version}.tgz`);
  return existsSync(path) ? path : refuse(`${path} is missing. Is ${tag} the version in Cargo.toml, and was each platform built?`);
}

const { optionalDependencies } = JSON.parse(execFileSync("tar", ["-xOf", tarball(NAME), "package/package.json"], { encoding: "utf8" }));
// The main one goes last, since whoever installs it needs the others. All are looked at before any is published.
const due = [...Object.keys(optionalDependencies), NAME].filter((name) => {
  const [own, theirs] = [`sha512-${createHash("sha512").update(readFileSync(tarball(name))).digest("base64")}`, published(`${name}@${version}`)];
  if (theirs && theirs !== own) refuse(`${name}@${version} is published already, with other content. Release a new version`);
  return !theirs;
});
for (const name of due) {
  const { status } = spawnSync("npm", ["publish", tarball(name), "--tag", version.includes("-") ? "next" : "latest"], { stdio: "inherit" });
  if (status !== 0) refuse(`${name} was not published. Run this again to go on from it`);
}
