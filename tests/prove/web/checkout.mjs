// A checkout with our small page as its web app.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { APP, checkout } from "../checkout.mjs";

const own = (name) => readFileSync(join(import.meta.dirname, name), "utf8");
export const PAGE = "apps/web/src/page.mjs";
export const PREPARE = "mkdir -p node_modules && node build.mjs";
export const edited = (from, to) => ({ [PAGE]: own("page.mjs").replace(from, to) });

export function webCheckout(t, flaw = "") {
  const files = { [APP]: own("app.mjs"), "build.mjs": own("build.mjs"), "apps/web/index.html": own("index.html"), ".gitignore": "node_modules\ndist\n" };
  const made = checkout(t, { ...files, ...edited('FLAW = ""', `FLAW = "${flaw}"`) });
  const build = () => execFileSync(process.execPath, ["build.mjs"], { cwd: made.root });
  build();
  return { ...made, build, out: join(made.home.root, "out") };
}
