// The SQL console: runs a query in place, and keeps it in the address.

import { find, targetOf } from "./dom.js";
import { address, coalesced, fetchPage, refill, remember } from "./fetching.js";

/** Browsers limit how often a page may change its address, and servers how long it may be. */
const TYPING_PAUSE = 400;
const LONGEST_DRAFT = 8000;

export function startConsole() {
  const form = /** @type {HTMLFormElement} */ (find("#query"));
  if (!form) return;
  const statement = form.querySelector("textarea");
  const result = document.getElementById("result");
  const button = form.querySelector("button");

  const show = coalesced(async () => {
    result.setAttribute("aria-busy", "true");
    button.textContent = "Running…";
    try {
      refill(result, (await fetchPage(location.href)).getElementById("result"));
    } catch (error) {
      // What is shown would pass for this query's result.
      const problem = Object.assign(document.createElement("div"), { className: "problem", role: "alert" });
      problem.textContent = error.message;
      result.replaceChildren(problem);
    } finally {
      result.removeAttribute("aria-busy");
      button.textContent = "Run";
    }
  });

  let typing = 0;
  function keepDraft() {
    clearTimeout(typing);
    const isRun = statement.value === (address().searchParams.get("query") ?? "");
    remember({ draft: isRun || statement.value.length > LONGEST_DRAFT ? null : statement.value });
  }
  statement.addEventListener("blur", keepDraft);
  statement.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(keepDraft, TYPING_PAUSE);
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(typing);
    remember({ draft: null });
    const url = address({ query: statement.value });
    if (url.href !== location.href) history.pushState(null, "", url);
    show();
  });
  addEventListener("popstate", () => {
    clearTimeout(typing);
    const asked = address().searchParams;
    statement.value = asked.get("draft") ?? asked.get("query") ?? "";
    show();
  });
  statement.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  find(".schema").addEventListener("click", (event) => {
    const { insert } = targetOf(event).dataset;
    if (!insert) return;
    statement.setRangeText(insert, statement.selectionStart, statement.selectionEnd, "end");
    statement.focus();
    keepDraft();
  });
}
