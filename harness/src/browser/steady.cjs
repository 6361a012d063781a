// Taking out of a picture and a tree what only tells how fast the machine was, and when and where the row ran.
"use strict";
/* global document, MutationObserver, NodeFilter */

/** When the row began, the time now, and the server's home. @typedef {[number, number, string]} Span */

/**
 * Seconds become `0s`, and a time of day between these two becomes noon. It also runs in the page, so it uses nothing else here.
 * @param {string} text @param {Span} span
 */
function steadyText(text, [began, now, home]) {
  const day = 1440;
  const [first, last] = [began, now].map((time) => Math.floor(time / 60_000));
  return text.replaceAll(home, "~").replace(/\b\d+(\.\d+)?m?s\b/g, "0s").replace(/\b(\d\d?):(\d\d)(:\d\d)?(?:(\s)([AP])M)?\b/g, (time, hours, minutes, seconds, space, half) => {
    const minute = 60 * (half ? (Number(hours) % 12) + (half === "P" ? 12 : 0) : Number(hours)) + Number(minutes);
    const isOwn = (((minute - first) % day) + day) % day <= last - first + 1;
    return isOwn ? `12:00${seconds ? ":00" : ""}${half ? `${space}PM` : ""}` : time;
  });
}

/** @param {typeof steadyText} steady @param {Span} span */
function holdSteady(steady, span) {
  /** Each text as the page wrote it, and as it is shown. @type {Map<Node, [string, string]>} */
  const changed = new Map();
  const rewrite = () => {
    for (const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
      const [node, own] = [walker.currentNode, walker.currentNode.nodeValue ?? ""];
      const shown = node.parentElement?.closest("script, style, [contenteditable=true]") ? own : steady(own, span);
      if (shown !== own) changed.set(node, [own, (node.nodeValue = shown)]);
    }
  };
  const observer = new MutationObserver(rewrite);
  rewrite();
  observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  return () => {
    observer.disconnect();
    for (const [node, [own, shown]] of changed) if (node.nodeValue === shown) node.nodeValue = own;
  };
}

exports.steadyText = steadyText;

/** Does that to a page's text, until the function that it returns is called. @param {import("playwright-core").Page} page @param {Span} span */
exports.steadyPage = async (page, span) => {
  const restore = await page.evaluateHandle(`(() => (${holdSteady})(${steadyText}, ${JSON.stringify(span)}))()`);
  return () => restore.evaluate((call) => /** @type {() => void} */ (call)());
};
