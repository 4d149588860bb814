import { startConsole } from "./console.js";
import { findAll, targetOf } from "./dom.js";
import { startExplorer } from "./explorer.js";
import { complain, request, toast } from "./fetching.js";
import { startForms } from "./forms.js";
import { bind } from "./keys.js";
import { followUpdates } from "./live.js";

function switchTheme() {
  const root = document.documentElement;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark";
  // Choosing the system's theme means following it again.
  if (root.dataset.theme === systemTheme) localStorage.removeItem("theme");
  else localStorage.setItem("theme", root.dataset.theme);
}

/**
 * Downloads by script, so that a failure or a cut result is said on the page.
 * @param {HTMLFormElement} form
 */
async function download(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  const reply = await request(`${form.action}?${new URLSearchParams(fields)}`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await reply.blob());
  link.download = /filename="(.*)"/.exec(reply.headers.get("content-disposition"))[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  const isCut = reply.headers.get("kinquest-truncated") === "true";
  toast(`Saved ${link.download}${isCut ? `, with only the first ${reply.headers.get("kinquest-rows")} rows` : ""}`);
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.matches("[data-download]")) return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  download(form).catch(complain).finally(() => (button.disabled = false));
});

document.addEventListener("click", (event) => {
  const target = targetOf(event);
  if (!target.closest(".menu")) document.querySelector(".menu[open]")?.removeAttribute("open");
  const command = target.closest(".facts .command");
  if (command) {
    navigator.clipboard?.writeText(command.textContent).then(() => {
      getSelection().removeAllRanges();
      toast("Copied");
    }, complain);
  }
});

const showKeys = () => document.querySelector("dialog")?.showModal();
document.getElementById("theme")?.addEventListener("click", switchTheme);
document.getElementById("help")?.addEventListener("click", showKeys);
bind("d", switchTheme);
bind("?", showKeys);

// A wait chain that is wider than the screen begins in its middle.
for (const figure of findAll("#waits figure")) figure.scrollLeft = (figure.scrollWidth - figure.clientWidth) / 2;

startForms();
startConsole();
followUpdates(startExplorer());
