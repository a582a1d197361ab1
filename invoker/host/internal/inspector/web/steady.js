// Makes a click or a key do what the user saw, and do it once, on a page that changes by itself.

import { purpose } from "./patch.js";

// All in milliseconds.
const doubleClick = 500; // A second press within this time of the first is part of it.
const stillness = 350; // After a press, nothing moves for this long.
const reaction = 250; // Nobody can have meant a button that appeared or moved so lately.
const aiming = 1500; // A pointer that moved on a control so lately is about to press it.

const controls = "a[href], button, input, select, textarea, summary, label";

// The clock starts with the click that opened the page, whose second half may land here.
let pressedAt = 0;
let pointer = { x: -1, y: -1, movedAt: -Infinity, down: false };
/** @type {WeakMap<Element, number>} */
const changedAt = new WeakMap();
let holds = 0;

const since = (/** @type {number} */ moment) => performance.now() - moment;

/** @returns {Promise<void>} */
const sleep = (/** @type {number} */ time) => new Promise((resolve) => setTimeout(resolve, Math.ceil(time) + 1));

/**
 * Marks the page with data-busy while it may ignore input.
 * @template T
 * @param {Promise<T>} work
 */
export async function busy(work) {
  document.documentElement.toggleAttribute("data-busy", ++holds > 0);
  try {
    return await work;
  } finally {
    document.documentElement.toggleAttribute("data-busy", --holds > 0);
  }
}

/** Records a press that does something. */
export function press() {
  pressedAt = performance.now();
  pointer.movedAt = -Infinity; // The user is now waiting to see what came of it.
  void busy(sleep(doubleClick));
}

/** Resolves when the page may change after the last press. */
export const stilled = () => sleep(stillness - since(pressedAt));

/** Says that the last press is too recent for another, as when a script submits a form. */
export const pressing = () => since(pressedAt) < doubleClick;

/**
 * Has a control that has just appeared ignore presses for a moment.
 * @param {Element} control
 */
export function arm(control) {
  changedAt.set(control, performance.now());
  void busy(sleep(reaction));
}

const pointedAt = () => document.elementFromPoint(pointer.x, pointer.y)?.closest(controls);

/** Says that the page must not change yet, because a control is about to be pressed or just was. */
export function held() {
  return since(pressedAt) < stillness || ((pointer.down || since(pointer.movedAt) < aiming) && Boolean(pointedAt()));
}

/** Returns, for each button that posts a form, where it is and what it would send. */
function survey() {
  const buttons = /** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll("form[method=post] button, button[form]"));
  return new Map(
    [...buttons].map((button) => {
      // The keyboard finds the focused button wherever it is.
      const { x, y } = button.matches(":focus-visible") ? { x: 0, y: 0 } : button.getBoundingClientRect();
      return [button, [Math.round(x), Math.round(y), button.disabled, button.form && purpose(button.form)].join()];
    }),
  );
}

/**
 * Changes the page. The control under the pointer keeps its place on the screen, and the focus
 * stays where it was or nearby.
 * @param {() => void} change
 */
export function steadily(change) {
  const before = survey();
  const anchor = pointedAt();
  const top = anchor?.getBoundingClientRect().top ?? 0;
  const focused = [];
  for (let e = document.activeElement; e instanceof HTMLElement && e !== document.body; e = e.parentElement) focused.push(e);

  change();

  const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - top : 0;
  if (shift) {
    document.body.style.minHeight = `${scrollY + shift + innerHeight}px`; // A short page has no room to scroll.
    scrollBy(0, shift);
  }
  refocus(focused);
  for (const [button, state] of survey()) if (before.get(button) !== state) arm(button);
}

/**
 * If the focused control has gone, what held it takes the focus. Another control takes it only if
 * it has data-focus and follows the user's own press, so that Enter never does the unexpected.
 * @param {HTMLElement[]} focused the element that had the focus, and its ancestors.
 */
function refocus(focused) {
  const nearest = focused.find((e) => e.isConnected && !e.matches(":disabled"));
  if (!nearest) return;
  const lost = nearest !== focused[0];
  if (lost) nearest.tabIndex = -1;
  const successor = nearest.tabIndex < 0 && since(pressedAt) < 3000 ? nearest.querySelector("[data-focus]:not(:disabled)") : null;
  (successor instanceof HTMLElement ? successor : nearest).focus({ preventScroll: true });
}

addEventListener("pointermove", (event) => {
  // A hand that rests on the mouse after a click is not aiming again.
  if (Math.hypot(event.clientX - pointer.x, event.clientY - pointer.y) < 3) return;
  const down = event.buttons > 0;
  pointer = { x: event.clientX, y: event.clientY, movedAt: since(pressedAt) < doubleClick ? -Infinity : performance.now(), down };
});
addEventListener("pointerdown", (event) => (pointer = { ...pointer, x: event.clientX, y: event.clientY, down: event.button === 0 }), true);
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (pointer.down = false));
document.documentElement.addEventListener("pointerleave", () => (pointer.x = pointer.y = -1));

// Enter and Space make a click too. Its time is when the user made it, however late a busy browser delivers it.
addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  const second = event.isTrusted && event.timeStamp - pressedAt < doubleClick && (pressedAt > 0 || Boolean(button));
  const unseen = button && event.timeStamp - (changedAt.get(button) ?? -Infinity) < reaction;
  if (!second && !unseen) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// A key that is held down presses once.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}, true);

void busy(sleep(doubleClick - since(pressedAt)));
