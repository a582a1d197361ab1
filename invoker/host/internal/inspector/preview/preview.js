// The keys of a sandbox, its fields that post as they change, and the way back to it.

import { refuse, tell } from "../web/frame.js";
import { refresh } from "../web/live.js";
import { busy } from "../web/steady.js";

// Keys and changes post in order, without the wait that guards against a double click. A writer
// reads fast, and can take any step back.
let queue = Promise.resolve();

/** @param {() => Promise<void>} work */
function inTurn(work) {
  queue = busy(queue.then(work).catch((error) => refuse(`No answer came: ${error}`)));
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} [button]
 */
async function post(form, button) {
  const body = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  const response = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body });
  if (response.ok) tell("");
  else refuse(await response.text());
  await refresh();
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof Element) || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // Fields take every key, and other controls take Enter.
  if (target.closest(key === "Enter" ? "input, select, button, a, summary" : "input, select")) return;
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (!/^([1-9ynb]|Enter)$/.test(name)) return;
  inTurn(async () => {
    const button = document.querySelector(`[data-press="${name}"]:enabled`);
    if (!(button instanceof HTMLButtonElement) || !button.form) return;
    toChat();
    await post(button.form, button);
  });
});

document.addEventListener("change", ({ target }) => {
  const form = target instanceof HTMLSelectElement ? target.form : null;
  if (form?.hasAttribute("data-instant")) inTurn(() => post(form));
});

/** Shows the newest line, and takes the focus from a button that Enter would press again. */
function toChat() {
  const chat = document.getElementById("chat");
  chat?.focus({ preventScroll: true });
  chat?.scrollTo(0, 0); // It is laid out from the bottom.
}

document.addEventListener("posted", ({ target }) => {
  if (!(target instanceof HTMLFormElement)) return;
  if (target.hasAttribute("data-to-chat")) toChat();
  if (target.hasAttribute("data-variable")) target.reset();
});

// A field keeps what was typed in it, until the sandbox has another value for it.
/** @type {WeakMap<Element, string>} */
const given = new WeakMap();

function followValues() {
  for (const field of document.querySelectorAll("#stage select, #variables input[name=value]")) {
    if (!(field instanceof HTMLSelectElement || field instanceof HTMLInputElement)) continue;
    const value = field instanceof HTMLInputElement ? field.defaultValue : [...field.options].find((o) => o.defaultSelected)?.value;
    if (value === undefined || value === given.get(field)) continue;
    given.set(field, value);
    field.value = value;
  }
}

document.addEventListener("patched", followValues);
followValues();

// Each tab remembers its sandbox, so that the list of scenes can lead back to it, or give it up for the next.
const remembered = "preview.sandbox";
const former = sessionStorage.getItem(remembered);
const shown = document.getElementById("sandbox")?.dataset.sandbox;
const resume = document.querySelector("#resume a");
if (shown) {
  sessionStorage.setItem(remembered, shown);
  toChat();
} else if (resume && former) {
  document.addEventListener("formdata", (event) => {
    if (event.target instanceof HTMLFormElement && event.target.method === "post") event.formData.set("former", former);
  });
  const address = `/preview/sandbox?${new URLSearchParams({ id: former })}`;
  resume.setAttribute("href", address);
  const { ok } = await fetch(location.origin + address, { method: "HEAD" });
  resume.parentElement?.toggleAttribute("hidden", !ok);
}
