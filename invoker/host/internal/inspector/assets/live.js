// Keeps the page up to date, and posts its forms without leaving it.

const offline = document.getElementById("offline");
const notice = document.getElementById("notice");

// patch makes a node like a fresh one in place, which keeps focus, scrolling and what was typed.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const chosen = old.value;
  const olds = [...old.childNodes], freshes = [...fresh.childNodes];
  freshes.forEach((child, i) => (i < olds.length ? patch(olds[i], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
  // A choice stays with its value and not its position, or a repair could hit the wrong node.
  if (old.nodeName === "SELECT") old.value = chosen;
}

let timer, round = 0, pressed = false;

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  if (!document.hidden) {
    try {
      const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(15000) });
      const text = await response.text();
      if (mine !== round) return;
      const fresh = new DOMParser().parseFromString(text, "text/html");
      if (!fresh.getElementById("page")) throw new Error(text);
      // A button must not come to mean something else in the middle of a click.
      if (!pressed) for (const id of ["status", "page"]) patch(document.getElementById(id), fresh.getElementById(id));
      offline.hidden = true;
    } catch (error) {
      offline.textContent = `This page is out of date, and keeps trying to reach the orchestrator: ${error.message}`;
      offline.hidden = false;
    }
  }
  if (mine === round) timer = setTimeout(refresh, 1000);
}

let fading;

function tell(text, ok) {
  notice.textContent = text;
  notice.className = ok ? "" : "refused";
  notice.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (notice.hidden = true), ok ? 2500 : 10000);
}

// A double click sends once.
const posting = new Set();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (posting.has(form) || (question && !confirm(question))) return;
  posting.add(form);
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body, signal: AbortSignal.timeout(15000) });
    // Leave to pay again is given for one repair.
    if (form.elements.pay_again) form.elements.pay_again.checked = false;
    tell(await response.text(), response.ok);
  } catch (error) {
    tell(`No answer came, so it may or may not have been sent: ${error.message}`, false);
  }
  posting.delete(form);
  refresh();
});

document.addEventListener("pointerdown", (event) => (pressed = event.button === 0 && event.target.closest("button") !== null));
for (const name of ["pointerup", "pointercancel"]) document.addEventListener(name, () => (pressed = false));
document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, 1000);
