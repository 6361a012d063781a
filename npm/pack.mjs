// Packs the npm package, and a platform's package for each binary that is given.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const NAME = "t3-understudy";
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-arm64", "darwin-x64"];

const root = join(import.meta.dirname, "..");
const manifest = readFileSync(join(root, "Cargo.toml"), "utf8");
const [version, description, license] = ["version", "description", "license"].map(
  (key) => manifest.match(new RegExp(`^${key} = "(.*)"`, "m"))?.[1],
);

const playwright = JSON.parse(readFileSync(join(root, "fixtures/programs/package.json"), "utf8")).dependencies["playwright-core"];

/**
 * @param {string} out
 * @param {object} fields Those of its package.json.
 * @param {Record<string, string>} files Where each comes from, by its name in the package. The first is executable.
 */
function pack(out, fields, files) {
  const folder = mkdtempSync(join(tmpdir(), "understudy-pack-"));
  try {
    writeFileSync(join(folder, "package.json"), JSON.stringify({ version, description, license, ...fields }, null, 2));
    for (const [name, from] of Object.entries({ ...files, LICENSE: join(root, "LICENSE") })) copyFileSync(from, join(folder, name));
    chmodSync(join(folder, Object.keys(files)[0]), 0o755);
    execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(out)], { cwd: folder, stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [out, ...given] = process.argv.slice(2);
const binaries = given.map((word) => word.split(/=(.*)/s));
if (binaries.length === 0 || binaries.some(([platform, path]) => !PLATFORMS.includes(platform) || !path)) {
  console.error(`usage: node npm/pack.mjs FOLDER PLATFORM=BINARY...\nPLATFORM is ${PLATFORMS.join(", ")}`);
  process.exit(2);
}

mkdirSync(out, { recursive: true });
for (const [platform, path] of binaries) {
  const [os, cpu] = platform.split("-");
  pack(out, { name: `${NAME}-${platform}`, os: [os], cpu: [cpu], preferUnplugged: true }, { understudy: path });
}
pack(
  out,
  {
    name: NAME,
    bin: { understudy: "understudy.cjs" },
    // It drives the browser that the user has, and downloads none.
    dependencies: { "playwright-core": playwright },
    engines: { node: ">=18" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`${NAME}-${platform}`, version])),
  },
  { "understudy.cjs": join(root, "npm/understudy.cjs"), "README.md": join(root, "README.md") },
);
