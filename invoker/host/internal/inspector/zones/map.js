// The element <zone-map>. It draws its attribute data-scene in a shadow tree, which a refresh leaves
// alone. The view and the chosen NPC are kept in the page's address, by which the server chooses the scene.

import { refresh } from "../web/live.js";
import { draw, shape } from "./draw.js";
import { View } from "./view.js";

/** @typedef {import("./view.js").Point} Point */
/** @typedef {import("./view.js").Area} Area */

// In pixels: how near a click must be to a dot, how far a press may move and still be a click, the
// room around a zone that is fitted, and the step of an arrow key.
const reach = 16, slip = 5, margin = 56, stride = 80;
// A zone whose NPCs stand together is shown at least this wide, in the game's units.
const leastSpan = 20;

/** @param {string} name */
const parameter = (name) => new URLSearchParams(location.search).get(name);

/** @param {string} name @param {string} value */
function setParameter(name, value) {
  const address = new URL(location.href);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address.search);
  refresh();
}

class ZoneMap extends HTMLElement {
  static observedAttributes = ["data-scene"];

  #drawing = shape("svg", { part: "drawing", "aria-hidden": "true" });
  #view = new View();
  /** @type {import("./draw.js").Scene} */
  #scene = { bounds: [0, 0, 0, 0], marks: [], crowds: [] };
  // The view follows the whole zone until the user moves it.
  #follows = true;
  #measured = false;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #travelled = 0;
  #frame = 0;
  #settling = 0;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(this.#drawing);
    new ResizeObserver(() => this.#resize()).observe(this);
    this.addEventListener("keydown", (event) => this.#key(event));
    this.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.addEventListener("pointerdown", (event) => this.#press(event));
    this.addEventListener("pointermove", (event) => this.#drag(event));
    this.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#travelled < slip) this.#click(this.#pixelOf(event));
    });
    this.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
  }

  attributeChangedCallback() {
    this.#scene = JSON.parse(this.dataset.scene ?? "");
    if (!this.#measured) return;
    // Fitting at every refresh would make the map shake whenever somebody moves.
    const [left, bottom, right, top] = this.#view.area(), bounds = this.#scene.bounds;
    if (this.#follows && (bounds[0] < left || bounds[1] < bottom || bounds[2] > right || bounds[3] > top)) this.#fit();
    this.#redraw();
  }

  /** Does what a button names. @param {string | undefined} action */
  act(action) {
    if (action === "fit") {
      clearTimeout(this.#settling);
      this.#follows = true;
      this.#fit();
      this.#redraw();
      setParameter("area", "");
    } else if (action === "locate" && this.#scene.chosen) {
      [this.#view.x, this.#view.y] = this.#scene.chosen.pos;
      this.#view.zoom(this.#scene.crowds.length > 0 ? 8 : 1);
      this.scrollIntoView({ block: "nearest" });
      this.#moved();
    } else if (action === "in" || action === "out") {
      this.#view.zoom(action === "in" ? 2 : 1 / 2);
      this.#moved();
    }
  }

  #resize() {
    if (this.clientWidth === 0) return;
    Object.assign(this.#view, { width: this.clientWidth, height: this.clientHeight });
    const area = (parameter("area") ?? "").split(",").map(Number);
    if (!this.#measured && area.length === 4) {
      this.#follows = false;
      this.#view.fit(/** @type {Area} */ (area), 0);
    }
    this.#measured = true;
    if (this.#follows) this.#fit();
    else this.#moved();
    this.#redraw();
  }

  #fit() {
    const [left, bottom, right, top] = this.#scene.bounds, more = Math.max(0, leastSpan - Math.max(right - left, top - bottom)) / 2;
    this.#view.fit([left - more, bottom - more, right + more, top + more], margin);
  }

  #redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#drawing.replaceChildren(...draw(this.#scene, this.#view)));
  }

  // The server is asked for what has come into view once the user pauses.
  #moved() {
    this.#follows = false;
    this.#redraw();
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => setParameter("area", this.#view.area().map((n) => Number(n.toFixed(3))).join()), 120);
  }

  /** @param {MouseEvent} event @returns {Point} */
  #pixelOf(event) {
    const box = this.#drawing.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: [stride, 0], ArrowRight: [-stride, 0], ArrowUp: [0, stride], ArrowDown: [0, -stride] }[event.key];
    const action = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    if (step) {
      this.#view.pan(step[0], step[1]);
      this.#moved();
    } else if (action) this.act(action);
    else if (event.key.toLowerCase() === "n") this.#chooseNext(this.#scene.marks.filter((m) => !m.player));
    else if (event.key === "Escape") setParameter("npc", "");
    else return;
    event.preventDefault();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A touchpad sends a pinch as small steps of the wheel with the control key.
    this.#view.zoom(2 ** (-pixels / (event.ctrlKey ? 100 : 300)), this.#pixelOf(event));
    this.#moved();
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0) return;
    this.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#pixelOf(event));
    this.#travelled = this.#pointers.size > 1 ? slip : 0;
  }

  /** One pointer pans, and two also zoom about their middle. @param {PointerEvent} event */
  #drag(event) {
    const from = this.#pointers.get(event.pointerId), to = this.#pixelOf(event);
    if (!from) return;
    this.#travelled = Math.max(this.#travelled, distance(from, to));
    if (this.#travelled < slip) return;
    this.#pointers.set(event.pointerId, to);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      this.#view.zoom(Math.max(distance(to, other), 1) / Math.max(distance(from, other), 1), [(from[0] + other[0]) / 2, (from[1] + other[1]) / 2]);
    }
    this.#view.pan((to[0] - from[0]) / this.#pointers.size, (to[1] - from[1]) / this.#pointers.size);
    this.#moved();
  }

  /** @param {Point} pixel */
  #click(pixel) {
    /** @param {{pos: number[]}} thing */
    const away = (thing) => distance(this.#view.pixel(thing.pos), pixel);
    const npcs = this.#scene.marks.filter((m) => !m.player), nearest = Math.min(reach, ...npcs.map(away));
    // Clicking again goes through the NPCs that stand on one spot.
    const under = npcs.filter((m) => away(m) < Math.min(nearest + 3, reach));
    if (under.length > 0) this.#chooseNext(under);
    else if (this.#scene.crowds.some((c) => away(c) < reach)) {
      this.#view.zoom(4, pixel);
      this.#moved();
    }
  }

  /** @param {import("./draw.js").Mark[]} npcs */
  #chooseNext(npcs) {
    if (npcs.length === 0) return;
    this.#scene.chosen = npcs[(npcs.findIndex((m) => m.id === parameter("npc")) + 1) % npcs.length];
    this.#redraw();
    setParameter("npc", this.#scene.chosen.id);
  }
}

/** @param {Point} a @param {Point} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

customElements.define("zone-map", ZoneMap);

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-map]"), map = document.querySelector("zone-map");
  if (button instanceof HTMLElement && map instanceof ZoneMap) map.act(button.dataset.map);
});
