// One request looks at a bounded part of the world, so a list may come back short. This follows
// the list's own link until the page is full or nothing is left.

/** @param {HTMLElement} sequel The links below a list. */
async function fill(sequel) {
  const list = document.getElementById(sequel.dataset.list ?? "");
  const status = sequel.querySelector("[role=status]");
  const link = sequel.querySelector("a[rel=next]");
  if (!list || !status || !(link instanceof HTMLAnchorElement)) return;

  let wanted = Number(sequel.dataset.wanted);
  // The link is hidden meanwhile, since it would move under the pointer as the list grows.
  link.hidden = true;
  status.textContent = "Looking further…";
  try {
    while (wanted > 0) {
      const response = await fetch(location.origin + link.pathname + link.search, { signal: AbortSignal.timeout(15000) });
      if (!response.ok) throw new Error(`the orchestrator answered ${response.status}`);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const items = [...(page.getElementById(list.id)?.children ?? [])];
      list.append(...items);
      wanted -= items.length;
      const next = page.getElementById(sequel.id)?.querySelector("a[rel=next]")?.getAttribute("href");
      if (!next) {
        link.remove();
        break;
      }
      link.href = next;
    }
    link.textContent = "Next";
    status.textContent = "";
  } catch (error) {
    status.textContent = `The search stopped short: ${error instanceof Error ? error.message : error}`;
  }
  link.hidden = false;
}

for (const sequel of document.querySelectorAll(".sequel[data-wanted]")) {
  if (sequel instanceof HTMLElement && Number(sequel.dataset.wanted) > 0) fill(sequel);
}
