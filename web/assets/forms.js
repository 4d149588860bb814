// Forms change only what their fields hold. The rest of the address, which scripts keep current, stays.

import { findAll } from "./dom.js";
import { address } from "./fetching.js";

/** @param {HTMLFormElement} form */
function narrow(form) {
  const [sent, before] = [new FormData(form), address().searchParams];
  /** @type {import("./fetching.js").Changes} */
  const changes = { offset: null };
  for (const field of findAll("[name]:not([type=hidden])", form)) {
    const name = field.getAttribute("name");
    changes[name] = String(sent.get(name) ?? "").trim() || null;
  }
  // A zoom belongs to its period.
  if (["since", "until"].some((name) => name in changes && changes[name] !== before.get(name))) {
    Object.assign(changes, { from: null, to: null });
  }
  const url = address(changes);
  if (url.href === location.href) location.reload();
  else location.assign(url);
}

export function startForms() {
  for (const form of /** @type {HTMLFormElement[]} */ (findAll("form[data-narrows]"))) {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      narrow(form);
    });
    // A page that the browser kept for Back still has what was typed to leave it.
    addEventListener("pageshow", (event) => event.persisted && form.reset());
  }
  // The server never sees a fragment, but a redirect passes it on.
  const signIn = /** @type {HTMLFormElement} */ (document.querySelector("form[action='/sign-in']"));
  signIn?.addEventListener("submit", () => (signIn.action = `/sign-in${location.hash}`));
}
