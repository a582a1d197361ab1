// The parts of the frame that scripts use: notices, the question before a change, and the search key.

import { arm, press } from "./steady.js";

/**
 * Returns an element that every page has.
 * @param {string} id
 * @param {Document} page
 */
export function part(id, page = document) {
  return /** @type {HTMLElement} */ (page.getElementById(id));
}

let fading = 0;

/**
 * Shows for a moment what has been done.
 * @param {string} text
 */
export function tell(text) {
  part("refusal").hidden = true;
  part("notice").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => part("notice").replaceChildren(), Math.max(3000, 60 * text.length));
}

/**
 * Shows why something was not done, until it is dismissed or the next form is answered.
 * @param {string} text
 */
export function refuse(text) {
  tell("");
  part("refusal").hidden = false;
  part("refusal-cause").textContent = text;
}

/**
 * A web.Question.
 * @typedef {object} Question
 * @property {string} title
 * @property {string} [text]
 * @property {string[]} [effects]
 * @property {string} [warning]
 * @property {string} verb
 * @property {Record<string, string>} [fields]
 */

const dialog = /** @type {HTMLDialogElement} */ (part("confirm"));

/**
 * Resolves to whether the user has confirmed. The focus starts on Cancel.
 * @param {Question} question
 * @returns {Promise<boolean>}
 */
export async function ask({ title, text = "", effects = [], warning = "", verb }) {
  if (dialog.open) return false; // The question that is being read must not turn into another.
  for (const [name, words] of Object.entries({ title, text, warning, yes: verb })) part(`confirm-${name}`).textContent = words;
  part("confirm-effects").replaceChildren(...effects.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  dialog.returnValue = "";
  dialog.showModal();
  dialog.querySelectorAll("button").forEach(arm);
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

dialog.addEventListener("submit", press);

part("refusal-dismiss").addEventListener("click", () => {
  press();
  tell("");
});

addEventListener("keydown", (event) => {
  if (dialog.open || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") tell("");
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "/" && !typing) {
    event.preventDefault();
    part("find").focus();
  }
});
