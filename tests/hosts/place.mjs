// A home with a fake in it, for a host that is not ours.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { linkFake } from "../support/binary.mjs";
import { freshHome } from "../support/home.mjs";

/** `open` takes what must be closed before the home is removed. */
export function place(t, program) {
  const home = freshHome();
  const open = [];
  t.after(async () => {
    for (const close of open) await close();
    home.remove();
  });
  return { ...home, open, fake: linkFake(home.bin, program), has: (name) => existsSync(join(home.project, name)) };
}

/** For a host that hands its own environment on to the program. */
export function moveInto({ env, open }) {
  const before = process.env;
  process.env = { ...env };
  open.push(() => (process.env = before));
}
