// Ties the timeline's picture, its list and the chosen entry together. The address holds all their state.

import { find, findAll, targetOf } from "./dom.js";
import { address, coalesced, complain, fetchPart, isOutOfStep, isPlain, refill, remember } from "./fetching.js";
import { followGestures } from "./gestures.js";
import { bind } from "./keys.js";
import { Picture } from "./picture.js";

/** The parameters that choose an entry. */
const CHOICES = ["entry", "near", "request", "version"];

/** @param {URL} url */
const hasChoice = (url) => CHOICES.some((name) => url.searchParams.has(name));

/**
 * What decides which entries a view has.
 * @param {URL} url
 */
const subject = (url) =>
  JSON.stringify([url.pathname, ...["object", "namespace", "uid", "user", "since", "until"].map((name) => url.searchParams.get(name)?.trim() || null)]);

/** Returns what to do with a newer version of the page. */
export function startExplorer() {
  const section = document.getElementById("timeline");
  if (!section) return undefined;
  const [list, detail] = [find("#entries"), find("#entry")];
  const even = /** @type {HTMLInputElement} */ (find("#even"));
  const chosen = () => find("[data-time]", detail)?.dataset;
  const chosenTime = () => chosen() && Number(chosen().time);

  function scrollToChosen() {
    const row = find("[aria-current]", list);
    const isHidden = row && (row.offsetTop < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight);
    if (isHidden) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }

  /** @param {boolean} isFromElsewhere */
  function bringIntoSight(isFromElsewhere) {
    if (isFromElsewhere) section.scrollIntoView({ block: "start" });
    detail.scrollIntoView({ block: "nearest" });
  }

  const relist = coalesced(async () => {
    refill(list, await fetchPart("list"));
    scrollToChosen();
  });
  const picture = new Picture(find(".picture", section), relist);
  followGestures(picture);

  // In turn, so that each of several quick steps starts from where the last one ended.
  let choosing = Promise.resolve();
  /** @param {() => Element | undefined} findLink */
  function choose(findLink) {
    const show = async () => {
      const link = findLink();
      if (!link) return;
      const wanted = new URL(link.getAttribute("href"), location.href).searchParams;
      remember(Object.fromEntries(CHOICES.map((name) => [name, wanted.get(name)])));
      refill(detail, await fetchPart("entry"));
      detail.scrollTop = 0;
      picture.reveal(Number(chosen()?.laneTop), chosenTime());
      picture.redraw();
      relist();
      bringIntoSight(!section.contains(link) && link.isConnected);
    };
    choosing = choosing.then(show).catch(complain);
  }

  document.addEventListener("click", (event) => {
    const link = targetOf(event).closest("a[href]");
    const url = link && new URL(link.getAttribute("href"), location.href);
    if (!url || !hasChoice(url) || url.hash !== "#timeline" || subject(url) !== subject(address()) || !isPlain(event)) return;
    event.preventDefault();
    choose(() => link);
  });

  /** @type {Record<string, () => void>} */
  const moves = {
    in: () => picture.zoom(0.5, chosenTime()),
    out: () => picture.zoom(2, chosenTime()),
    earlier: () => picture.pan(-0.25),
    later: () => picture.pan(0.25),
    fit: () => picture.fit(),
  };
  for (const button of findAll("[data-move]", section)) button.addEventListener("click", moves[button.dataset.move]);
  even.addEventListener("change", () => {
    remember({ even: even.checked || null });
    picture.redraw();
  });
  picture.element.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: moves.earlier, ArrowRight: moves.later }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move();
  });

  /** @type {(rel: string, end: number) => void} */
  const step = (rel, end) => choose(() => (chosen() ? find(`[rel=${rel}]`, detail) : findAll(".row", list).at(end)));
  bind("j", () => step("next", 0));
  bind("k", () => step("prev", -1));
  bind("+ =", moves.in);
  bind("- _", moves.out);
  bind("0", moves.fit);
  bind("h", moves.earlier);
  bind("l", moves.later);
  bind("e", () => even.click());

  picture.reveal(Number(picture.groups.dataset.laneTop));
  // A list that lacks its beginning is read from its end.
  if (list.firstElementChild?.matches(".beyond")) list.scrollTop = list.scrollHeight;
  scrollToChosen();
  addEventListener("popstate", () => isOutOfStep() && location.reload());
  const arrival = /** @type {PerformanceNavigationTiming} */ (performance.getEntriesByType("navigation")[0]);
  if (hasChoice(address()) && arrival?.type === "navigate") {
    // After the browser's own jump to the fragment.
    addEventListener("load", () => requestAnimationFrame(() => bringIntoSight(true)));
  }

  return async (/** @type {Document} */ page) => {
    const fresh = page.getElementById("timeline");
    section.className = fresh.className;
    const asked = location.search;
    const [listed, shown] = await Promise.all([fetchPart("list"), fetchPart("entry"), picture.regroup(find(".groups", fresh))]);
    refill(list, listed);
    // Only if the reader has not chosen another entry meanwhile.
    if (location.search === asked) refill(detail, shown);
  };
}
