// Posts forms without leaving the page. A form that has succeeded gets the event "posted".

import { ask, refuse, tell } from "./frame.js";
import { refresh } from "./live.js";
import { busy, press, pressing, stilled } from "./steady.js";

// What is on its way cannot be sent again, however slow the answer is.
/** @type {Set<string>} */
const posting = new Set();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  // Attributes are read as such, since a field named "action" hides the form's property.
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  const address = location.origin + (event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"));
  const body = new URLSearchParams([...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]));
  const request = `${address} ${body}`;
  if (pressing() || posting.has(request)) return;
  press();
  posting.add(request);
  form.ariaBusy = "true";
  try {
    const question = await busy(post(form, address, body, { "Inspector-Ask": "yes" }));
    if (question && (await ask(question))) {
      for (const [name, value] of Object.entries(question.fields ?? {})) body.set(name, value);
      await busy(post(form, address, body, {}));
    }
  } finally {
    posting.delete(request);
    form.ariaBusy = null;
  }
});

/**
 * Posts a form, and shows what came of it or else returns the server's question.
 * @param {HTMLFormElement} form
 * @param {string} address
 * @param {URLSearchParams} body
 * @param {Record<string, string>} headers
 * @returns {Promise<import("./frame.js").Question | undefined>}
 */
async function post(form, address, body, headers) {
  try {
    const response = await fetch(address, { method: "POST", body, headers });
    const text = (await response.text()).trim();
    await stilled();
    if (response.headers.get("Content-Type")?.startsWith("application/json") && response.ok) return JSON.parse(text);
    if (response.ok) succeed(form, text);
    else refuse(text || `The answer was ${response.status}, with no reason.`);
    const next = response.headers.get("Location");
    if (next) {
      location.assign(next);
      return undefined;
    }
  } catch (error) {
    refuse(`No answer came, so it may or may not have been done. Check before you try again. (${error})`);
  }
  await refresh();
  return undefined;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} text
 */
function succeed(form, text) {
  tell(text);
  if (form.hasAttribute("data-reset")) form.reset();
  for (const box of form.querySelectorAll("[data-once]")) if (box instanceof HTMLInputElement) box.checked = false;
  form.dispatchEvent(new Event("posted", { bubbles: true }));
}
