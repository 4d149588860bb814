// The timeline's picture. The server draws it in groups of lanes, and only those in sight are fetched.

import { find, findAll } from "./dom.js";
import { address, coalesced, fetchPart, refill, remember } from "./fetching.js";

const AHEAD = 300;
const SHORTEST_WINDOW = 500;

/** A drawing's time scale: times in microseconds, running evenly between its knots. */
class Scale {
  /** @param {Element} svg */
  constructor(svg) {
    this.knots = svg.getAttribute("data-scale").split(" ").map((pair) => pair.split(":").map(Number));
    const [[left, from], [right, to]] = [this.knots[0], this.knots.at(-1)];
    this.left = left;
    this.right = right;
    this.from = from;
    this.to = to;
  }

  /** @type {(value: number, given: 0 | 1, wanted: 0 | 1) => number} */
  #convert(value, given, wanted) {
    const after = this.knots.findIndex((knot) => knot[given] >= value);
    if (after <= 0) return this.knots.at(after)[wanted];
    const [a, b] = [this.knots[after - 1], this.knots[after]];
    return a[wanted] + ((b[wanted] - a[wanted]) * (value - a[given])) / (b[given] - a[given]);
  }

  time = (/** @type {number} */ x) => Math.round(this.#convert(x, 0, 1));
  x = (/** @type {number} */ time) => this.#convert(time, 1, 0);
}

/** @param {number} micros */
const rfc3339 = (micros) =>
  new Date(Math.floor(micros / 1000)).toISOString().replace("Z", `${String(micros % 1000).padStart(3, "0")}Z`);

export class Picture {
  /** Counts changes to what is drawn; a group is current when it was drawn for the latest. */
  #edition = 0;
  #drawn = new WeakMap();
  /** The scale of the whole timeline. Zoom and pan move along it, so quiet hours pass in a few steps. */
  #whole;
  /** The window that was last asked for, which may be ahead of the one that is drawn. */
  #window;

  /**
   * @param {HTMLElement} element
   * @param {() => void} onMove
   */
  constructor(element, onMove) {
    this.element = element;
    this.axis = find(".axis", element);
    this.groups = find(".groups", element);
    this.onMove = onMove;
    this.#whole = this.scale;
    this.#window = [this.scale.from, this.scale.to];
    element.addEventListener("scroll", this.#draw, { passive: true });
    let width = 0;
    new ResizeObserver(() => {
      if (width !== element.clientWidth) this.redraw();
      width = element.clientWidth;
    }).observe(element);
  }

  get scale() {
    return new Scale(this.axis.firstElementChild);
  }

  redraw() {
    this.#edition += 1;
    return this.#draw();
  }

  /**
   * Takes the groups of a newer timeline, keeping what is drawn until it has been drawn again.
   * @param {HTMLElement} fresh
   */
  regroup(fresh) {
    const [own, wanted] = [findAll(".group", this.groups), findAll(".group", fresh)];
    own.slice(wanted.length).forEach((group) => group.remove());
    own.slice(0, wanted.length).forEach((group, index) => {
      group.dataset.height = wanted[index].dataset.height;
      if (!this.#isInSight(group)) this.#empty(group);
    });
    this.groups.append(...wanted.slice(own.length));
    return this.redraw();
  }

  /** @param {HTMLElement} group */
  #isInSight(group) {
    const { scrollTop, clientHeight } = this.element;
    return group.offsetTop < scrollTop + clientHeight + AHEAD && group.offsetTop + group.offsetHeight > scrollTop - AHEAD;
  }

  /** @param {HTMLElement} group */
  #empty(group) {
    group.style.height = `${group.dataset.height}px`;
    group.replaceChildren();
    this.#drawn.delete(group);
  }

  #draw = coalesced(async () => {
    const [edition, width, moves] = [this.#edition, this.element.clientWidth, this.#window];
    if (!width) return;
    const groups = findAll(".group", this.groups);
    const isStale = (/** @type {HTMLElement} */ part) => this.#drawn.get(part) !== edition;
    const due = groups.filter((group) => isStale(group) && this.#isInSight(group));
    const isZoomed = address().searchParams.has("from");
    const [axis, whole, ...lanes] = await Promise.all([
      isStale(this.axis) && fetchPart("axis", { width }),
      isStale(this.axis) && isZoomed && fetchPart("axis", { width, from: null, to: null }),
      ...due.map((group) => fetchPart("lanes", { width, group: groups.indexOf(group) })),
    ]);

    // Everything changes in one frame, so that lanes and axis never disagree.
    for (const group of groups.filter((it) => it.firstChild && !due.includes(it))) {
      if (isStale(group) || !this.#isInSight(group)) this.#empty(group);
    }
    due.forEach((group, index) => {
      refill(group, lanes[index]);
      group.style.height = `${group.dataset.height}px`;
      this.#drawn.set(group, edition);
    });
    if (!axis) return;
    refill(this.axis, axis);
    this.#drawn.set(this.axis, edition);
    this.#whole = whole ? new Scale(whole.firstElementChild) : this.scale;
    if (moves === this.#window) this.#window = [this.scale.from, this.scale.to];
  });

  /**
   * Shows the time between two instants, or everything if that is what they span.
   * @type {(from: number, to: number) => void}
   */
  show(from, to) {
    const middle = Math.round((from + to) / 2);
    if (to - from < SHORTEST_WINDOW) [from, to] = [middle - SHORTEST_WINDOW / 2, middle + SHORTEST_WINDOW / 2];
    this.#window = [from, to];
    const isWhole = from <= this.#whole.from && to >= this.#whole.to;
    const changes = isWhole ? { from: null, to: null } : { from: rfc3339(from), to: rfc3339(to) };
    remember(changes);
    this.redraw();
    this.onMove();
  }

  fit() {
    this.show(this.#whole.from, this.#whole.to);
  }

  /**
   * Moves the window's ends along the whole scale, keeping it inside.
   * @param {(left: number, right: number) => number[]} change
   */
  #move(change) {
    const whole = this.#whole;
    const [left, right] = change(whole.x(this.#window[0]), whole.x(this.#window[1]));
    const back = Math.max(0, whole.left - left) - Math.max(0, right - whole.right);
    if (right - left >= whole.right - whole.left) this.fit();
    else this.show(whole.time(left + back), whole.time(right + back));
  }

  /**
   * A factor below 1 zooms in, around a time or else the middle.
   * @type {(factor: number, time?: number) => void}
   */
  zoom(factor, time) {
    this.#move((left, right) => {
      const fixed = this.contains(time) ? this.#whole.x(time) : (left + right) / 2;
      return [fixed - (fixed - left) * factor, fixed + (right - fixed) * factor];
    });
  }

  /** @param {number} share Of the window. */
  pan(share) {
    this.#move((left, right) => [left + (right - left) * share, right + (right - left) * share]);
  }

  /** @param {number} time */
  contains(time) {
    return this.#window[0] <= time && time <= this.#window[1];
  }

  /**
   * Brings a time, if one is given, and the lane that begins at `top` into sight.
   * @type {(top: number, time?: number) => void}
   */
  reveal(top, time) {
    const { scrollTop, clientHeight } = this.element;
    const room = clientHeight - this.axis.offsetHeight;
    if (top < scrollTop || top + 64 > scrollTop + room) this.element.scrollTop = top - room / 3;
    if (time === undefined || this.contains(time)) return;
    this.#move((left, right) => [this.#whole.x(time) - (right - left) / 2, this.#whole.x(time) + (right - left) / 2]);
  }
}
