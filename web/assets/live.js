// Keeps the view up to date: when the head of the log moves, the parts marked `data-live` are fetched again.

import { find, findAll } from "./dom.js";
import { fetchPage, refill, request } from "./fetching.js";
import { bind } from "./keys.js";

const SHORTEST_PAUSE = 2000;
/** An open page keeps the server busy for at most about a tenth of the time. */
const PAUSE_PER_WORK = 9;

/** @param {(page: Document) => Promise<void>} [afterUpdate] */
export function followUpdates(afterUpdate) {
  const button = document.getElementById("live");
  if (!button) return;
  if (find("[data-mistaken]")) return button.remove();
  // A view may leave its slowest part to the first update.
  const isComplete = !find("[data-pending]");
  let head = isComplete ? find("#record").dataset.head : "";
  let paused = false;
  const shown = new Map(findAll("[data-live]").map((it) => [it.id, it.innerHTML]));

  /** @param {Error} [problem] */
  function indicate(problem) {
    button.className = `quiet ${paused ? "paused" : problem ? "lost" : ""}`;
    button.textContent = paused ? "Paused" : problem ? "Not updating" : "Live";
    button.title = problem?.message ?? "Pause or resume updates (p)";
  }

  async function update() {
    if ((await (await request("/pulse")).json()) === head) return;
    // A query runs only when it is asked to, so the console takes its bar from a page without one.
    const page = await fetchPage(location.pathname === "/sql" ? "/sql" : location.href, { "kinquest-update": "true" });
    if (paused) return;
    head = page.getElementById("record").dataset.head;
    for (const region of findAll("[data-live]")) {
      const fresh = page.getElementById(region.id);
      if (!fresh || fresh.innerHTML === shown.get(region.id)) continue;
      shown.set(region.id, fresh.innerHTML);
      region.className = fresh.className;
      refill(region, fresh);
    }
    await afterUpdate?.(page);
  }

  async function poll() {
    const started = performance.now();
    // Replacing the text would undo a selection that the reader is about to copy.
    if (!paused && !document.hidden && !String(getSelection())) await update().then(() => indicate(), indicate);
    setTimeout(poll, Math.max(SHORTEST_PAUSE, Math.min(60_000, (performance.now() - started) * PAUSE_PER_WORK)));
  }

  button.addEventListener("click", () => {
    paused = !paused;
    indicate();
  });
  bind("p", () => button.click());
  setTimeout(poll, isComplete ? SHORTEST_PAUSE : 0);
}
