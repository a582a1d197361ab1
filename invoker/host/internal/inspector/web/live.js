// Keeps the page up to date. After each change, the document gets the event "patched".

import { countDown, setClock } from "./countdown.js";
import { part } from "./frame.js";
import { patch } from "./patch.js";
import { held, steadily } from "./steady.js";

const interval = 1000;
let timer = 0;
let round = 0;
// owed says that the page was asked for and has not been patched yet, which a static page must remember.
let owed = false;

/** Fetches the page at the current address, and patches it in. */
export async function refresh() {
  owed = true;
  await poll(true);
}

/** @param {boolean} asked by the user's own action, whose result shows wherever the pointer is. */
async function poll(asked) {
  clearTimeout(timer);
  const mine = ++round;
  const whole = owed || !part("page").hasAttribute("data-static");
  try {
    const fresh = document.hidden ? null : await fetchPage(whole);
    if (mine !== round) return;
    if (fresh && (asked || !held())) show(fresh, whole);
  } catch (error) {
    if (mine !== round) return;
    warn(error instanceof Error ? error.message : String(error));
  }
  timer = setTimeout(poll, interval, false);
}

/** @param {boolean} whole or else only the frame. */
async function fetchPage(whole) {
  // The origin leaves out any password in the address, which fetch would refuse.
  const response = await fetch(location.origin + location.pathname + location.search, {
    headers: whole ? {} : { "Inspector-Frame-Only": "yes" },
    signal: AbortSignal.timeout(15000),
  });
  const receivedAt = performance.now();
  const text = await response.text();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  if (!fresh.getElementById("page")) throw new Error(fresh.title || text.slice(0, 200) || `status ${response.status}`);
  setClock(fresh, receivedAt);
  countDown(fresh);
  return fresh;
}

/**
 * @param {Document} fresh
 * @param {boolean} whole
 */
function show(fresh, whole) {
  // A failure that may pass does not replace a good page, and with it what the user has typed.
  const outage = document.getElementById("outage") ? null : fresh.getElementById("outage");
  const ids = whole && !outage ? ["status", "alerts", "page"] : ["status", "alerts"];
  warn(outage?.textContent ?? "");
  if (ids.includes("page")) owed = false;
  if (ids.every((id) => part(id).isEqualNode(part(id, fresh)))) return;
  steadily(() => {
    for (const id of ids) patch(part(id), part(id, fresh));
    document.dispatchEvent(new Event("patched"));
  });
}

/** @param {string} cause is empty if the page is up to date. */
function warn(cause) {
  const offline = part("offline");
  const text = cause && `This page is out of date, and keeps trying to reach the orchestrator: ${cause}`;
  offline.hidden = !cause;
  if (offline.textContent !== text) offline.textContent = text;
}

document.addEventListener("visibilitychange", () => poll(false));
timer = setTimeout(poll, interval, false);
