// The keyboard. Views bind their own keys, and a later binding replaces an earlier one.

import { find, findAll, targetOf } from "./dom.js";

/** @type {Map<string, () => void>} */
const actions = new Map();
let goingSomewhere = false;

/** @type {(keys: string, action: () => void) => void} */
export function bind(keys, action) {
  for (const key of keys.split(" ")) actions.set(key, action);
}

/** @param {number} by */
function step(by) {
  const marked = findAll("[data-stop]").filter((it) => it.checkVisibility());
  const stops = marked.map((it) => (it.matches("a, summary") ? it : it.querySelector("a"))).filter(Boolean);
  stops[Math.max(0, stops.findIndex((it) => it === document.activeElement) + by)]?.focus();
}

bind("/", () => find("input[type=search]")?.focus());
bind("g", () => (goingSomewhere = true));
bind("j", () => step(1));
bind("k", () => step(-1));

document.addEventListener("keydown", (event) => {
  const isTyping = targetOf(event).matches("textarea, input:not([type=checkbox])");
  if (event.key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    if (isTyping) targetOf(event).blur();
  }
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;

  const destination = goingSomewhere && find(`[data-go="${CSS.escape(event.key)}"]`);
  goingSomewhere = false;
  const action = destination ? () => destination.click() : actions.get(event.key);
  if (action) {
    event.preventDefault();
    action();
  }
});
