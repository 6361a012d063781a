// The real builds that the environment names.
import { freshHome } from "../support/home.mjs";

export const { UNDERSTUDY_T3_AUGUST: august, UNDERSTUDY_T3_JULY: july } = process.env;
export const onAugust = { skip: !august && "UNDERSTUDY_T3_AUGUST is not set" };
export const onBoth = { skip: onAugust.skip || (!july && "UNDERSTUDY_T3_JULY is not set") };

export function homeFor(t) {
  const home = freshHome();
  t.after(home.remove);
  return home;
}

export const idsWith = ({ rows }, verdict) => rows.filter((row) => row.verdict === verdict).map((row) => row.id);
