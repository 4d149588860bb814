// Fetches what the server rendered and puts it in place. The scripts never build markup from data.

import { findAll } from "./dom.js";

/** @typedef {Record<string, string | number | boolean | null>} Changes */

/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * A reply that succeeded; otherwise throws with the server's own words.
 * @param {string | URL} url
 * @param {HeadersInit} [headers]
 */
export async function request(url, headers) {
  const reply = await fetch(url, { headers }).catch(() => Promise.reject(new Error("The server cannot be reached.")));
  if (reply.ok) return reply;
  const text = await reply.text();
  let words = parse(text).querySelector(".problem")?.textContent;
  if (reply.headers.get("content-type") === "application/json") {
    const { message, hints } = JSON.parse(text);
    words = [message, ...hints].join("; ");
  }
  if (reply.status === 401) words = "The session has ended. Reload to sign in again.";
  throw new Error(words ?? `The server answered ${reply.status} ${reply.statusText}.`);
}

/** @type {(url: string | URL, headers?: HeadersInit) => Promise<Document>} */
export const fetchPage = async (url, headers) => parse(await (await request(url, headers)).text());

/**
 * This view's address, with some parameters set, or removed where they are null.
 * @param {Changes} changes
 */
export function address(changes = {}) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, String(value));
  }
  url.search = url.search.replaceAll("%2F", "/").replaceAll("%3A", ":");
  return url;
}

let shown = location.search;

/**
 * Puts a change to the view into its address.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(null, "", address(changes));
  shown = location.search;
}

/** Whether Back or Forward has led, within this document, to an address that it does not show. */
export const isOutOfStep = () => location.search !== shown;

/** @type {(part: string, changes?: Changes) => Promise<HTMLElement>} */
export const fetchPart = async (part, changes) => (await fetchPage(address({ part, ...changes }))).body;

/**
 * Replaces an element's content, and keeps what the reader had unfolded, scrolled to and focused on.
 * @param {HTMLElement} element
 * @param {HTMLElement} source
 */
export function refill(element, source) {
  /** @param {string} selector */
  const all = (selector) => findAll(selector, element);
  const folds = () => /** @type {HTMLDetailsElement[]} */ (all("details[data-key]"));
  const unfolded = new Map(folds().map((it) => [it.dataset.key, it.open]));
  const scrolled = all("[data-scrolled]").map((it) => it.scrollTop);
  /** @param {Element} it */
  const identity = (it) => it.getAttribute("data-entry") ?? it.getAttribute("rel") ?? it.getAttribute("href") ?? it.parentElement.dataset.key;
  const focused = element !== document.activeElement && element.contains(document.activeElement);
  const focus = focused ? identity(document.activeElement) : undefined;

  element.replaceChildren(...source.childNodes);
  for (const it of folds()) it.open = unfolded.get(it.dataset.key) ?? it.open;
  all("[data-scrolled]").forEach((it, index) => (it.scrollTop = scrolled[index] ?? 0));
  if (focus) all("a, summary").find((it) => identity(it) === focus)?.focus({ preventScroll: true });
}

let toastTimer = 0;

/** @param {string} words */
export function toast(words) {
  const element = document.getElementById("toast");
  element.textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 2000 + words.length * 60);
}

/** @param {Error} error */
export const complain = (error) => toast(error.message);

/**
 * Runs `work` one call at a time. Calls made meanwhile come to one more run.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let wanted = false;
  const drain = async () => {
    while (wanted) {
      wanted = false;
      await work().catch(complain);
    }
    running = null;
  };
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}

/**
 * Whether a click is meant for this page, and not for a new tab or window.
 * @param {MouseEvent} click
 */
export const isPlain = (click) => click.button === 0 && !(click.ctrlKey || click.metaKey || click.shiftKey || click.altKey);
