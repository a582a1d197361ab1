// Makes a page like a fresh copy in place, which keeps focus, scrolling and what was typed.

// The user or a script sets these, so a fresh page that lacks them does not take them away.
const local = new Set(["open", "tabindex", "aria-busy"]);

/**
 * What a form sends besides what the user enters.
 * @param {Element} form
 */
export function purpose(form) {
  const hidden = [...form.querySelectorAll("input[type=hidden]")];
  return JSON.stringify([form.getAttribute("action"), hidden.map((input) => [input.getAttribute("name"), input.getAttribute("value")])]);
}

/**
 * Only nodes with the same key are patched into each other. A control's key is what it does,
 * so one that would do something else is replaced.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const own = node.getAttribute("id") ?? node.getAttribute("data-key");
  const attributes = (/** @type {string[]} */ ...names) => JSON.stringify([node.nodeName, own, names.map((name) => node.getAttribute(name))]);
  if (node.matches("button, option, [type=checkbox], [type=radio]")) return attributes("name", "value", "formaction");
  if (node.matches("input, select, textarea")) return attributes("name", "type");
  if (node.matches("form") && own === null) return purpose(node);
  return own === null ? node.nodeName : `${node.nodeName}#${own}`;
}

/**
 * @param {Node} old
 * @param {Node} fresh has the same key, and is taken apart.
 */
export function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const name of old.getAttributeNames()) {
    if (!local.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const chosen = old instanceof HTMLSelectElement ? old.value : "";
  patchChildren(old, fresh);
  // A choice that has gone leaves none. Falling back to another could repair the wrong node.
  if (old instanceof HTMLSelectElement && chosen) old.value = chosen;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchChildren(old, fresh) {
  const unused = Map.groupBy([...old.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((child) => ({ child, match: unused.get(keyOf(child))?.pop() }));
  // With those gone first, the ones that stay seldom have to move.
  for (const gone of [...unused.values()].flat()) gone.remove();
  let next = old.firstChild;
  for (const { child, match } of pairs) {
    // The spaces between elements move instead, since an element that moves loses its scroll position.
    while (match instanceof Element && next instanceof Text) {
      const space = next;
      next = space.nextSibling;
      space.remove();
    }
    if (match === next) next = match.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) patch(match, child);
  }
}
