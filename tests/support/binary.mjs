import { existsSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";

/** The path of the understudy binary under test. */
export function binary() {
  const path = resolve(process.env.UNDERSTUDY_BIN ?? join(import.meta.dirname, "../../target/debug/understudy"));
  if (!existsSync(path)) throw new Error(`${path} is missing: run cargo build, or set UNDERSTUDY_BIN`);
  return path;
}

/** Makes a link named `program` (claude, codex or opencode) in `folder`. Called through it, the binary is that fake. */
export function linkFake(folder, program) {
  const link = join(folder, program);
  symlinkSync(binary(), link);
  return link;
}
