// Folds drawings, turns them, and moves through their boxes by keyboard.

const root = document.documentElement;
root.toggleAttribute("data-diagram", localStorage.getItem("diagram") === "true");

/** @param {Element} within */
const foldsIn = (within) => /** @type {NodeListOf<HTMLInputElement>} */ (within.querySelectorAll(".fold input"));

document.addEventListener("click", ({ target }) => {
  const tool = target instanceof Element ? target.closest("button[name=drawing]") : null;
  if (!(tool instanceof HTMLButtonElement)) return;
  if (tool.value === "layout") {
    localStorage.setItem("diagram", String(root.toggleAttribute("data-diagram")));
    return;
  }
  // The root stays open, since a drawing of one box would say nothing.
  for (const fold of foldsIn(tool.closest("section") ?? root)) fold.checked = tool.value === "fold" && fold.closest(".drawing li li") !== null;
});

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
}

/**
 * @param {Element} box
 * @param {string} selector
 */
function follow(box, selector) {
  const link = box.matches(selector) ? box : box.querySelector(selector);
  if (link instanceof HTMLElement) link.click();
}

document.addEventListener("keydown", (event) => {
  const box = event.target instanceof Element ? event.target.closest(".drawing .node, .drawing .omitted a") : null;
  const drawing = box?.closest(".drawing");
  if (!box || !drawing || event.altKey || event.ctrlKey || event.metaKey) return;
  const shown = [...drawing.querySelectorAll(".node, .omitted a")].filter((each) => each.checkVisibility());
  const at = shown.indexOf(box);
  const [fold] = foldsIn(box);
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowDown: () => focus(shown[at + 1]),
    ArrowUp: () => focus(shown[at - 1]),
    Home: () => focus(shown[0]),
    End: () => focus(shown.at(-1)),
    ArrowLeft() {
      if (fold && !fold.checked) fold.checked = true;
      else focus(box.closest("ul")?.closest(".drawing li")?.querySelector(".node"));
    },
    ArrowRight() {
      if (fold?.checked) fold.checked = false;
      else if (fold) focus(shown[at + 1]);
    },
    Enter: () => follow(box, "a.lead, .omitted a"),
    o: () => follow(box, "a.runs"),
    s: () => follow(box, "a.place"),
    c: () => follow(box, "a.code"),
  };
  // Enter on a link inside a box is that link's own.
  if (!Object.hasOwn(keys, event.key) || (event.key === "Enter" && event.target !== box)) return;
  event.preventDefault();
  keys[event.key]();
});

// A link to a box leaves the keyboard there.
const focusTarget = () => focus(document.querySelector(".drawing li:target > .node"));
addEventListener("hashchange", focusTarget);
addEventListener("load", focusTarget);
