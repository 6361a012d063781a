// Finding a part of a page by the name that a person or a screen reader has for it.
"use strict";

const FIELDS = ["textbox", "searchbox", "combobox", "spinbutton"];
const CONTROLS = [...FIELDS, "button", "link", "checkbox", "radio", "switch", "tab", "option", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem", "slider"];
/** A line of Playwright's tree, which YAML may have put in quotes. */
const NAMED = /^\s*- (')?(\w+) ("(?:[^"\\]|\\.)*")/gm;

/** @param {import("playwright-core").Page} page @param {"control" | "field" | "region"} what @param {string} name @param {number | null} nth */
exports.find = async (page, what, name, nth) => {
  const tree = await page.locator("html").ariaSnapshot();
  const all = [...tree.matchAll(NAMED)].map(([, quote, role, own]) => ({ role, name: String(JSON.parse(quote ? own.replaceAll("''", "'") : own)) }));
  const fitting = all.filter(({ role }) => (what === "region" ? !CONTROLS.includes(role) : (what === "field" ? FIELDS : CONTROLS).includes(role)));
  const matches = fitting.filter((one) => one.name === name);
  const list = (/** @type {typeof all} */ some) => some.map((one) => `${one.role} ${JSON.stringify(one.name)}`).join(", ") || "none";
  if (matches.length < (nth ?? 1)) throw new Error(`${matches.length || "no"} ${what} is named ${JSON.stringify(name)}. The page has: ${list(fitting)}`);
  if (matches.length > 1 && nth === null) throw new Error(`${matches.length} of the page's ${what}s have that name: ${list(matches)}. The page has: ${list(fitting)}`);
  const chosen = matches[(nth ?? 1) - 1];
  const place = matches.filter((one) => one.role === chosen.role).indexOf(chosen);
  return page.getByRole(/** @type {"button"} */ (chosen.role), { name, exact: true }).nth(place);
};
