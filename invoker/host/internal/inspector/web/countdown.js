// Counts down each element with data-until, a moment in Unix milliseconds by the server's clock.
// The browser's own date is never read, since it may be wrong.

// origin is the server's time at which performance.now() was zero.
let origin = 0;

/**
 * @param {Document} page
 * @param {number} receivedAt by performance.now().
 */
export function setClock(page, receivedAt) {
  origin = Number(page.body.dataset.now) - receivedAt;
}

/**
 * Writes a duration as web.Length does.
 * @param {number} milliseconds
 */
function length(milliseconds) {
  const s = Math.max(0, Math.round(milliseconds / 1000));
  const parts = [`${Math.floor(s / 86400)}d`, `${Math.floor(s / 3600) % 24}h`, `${Math.floor(s / 60) % 60}m`, `${s % 60}s`];
  const counts = (/** @type {string} */ part) => !part.startsWith("0");
  const first = parts.findIndex(counts);
  return first < 0 ? "0s" : parts.slice(first, first + 2).filter(counts).join(" ");
}

/** @param {Document} page */
export function countDown(page) {
  for (const element of page.querySelectorAll("[data-until]")) {
    const text = length(Number(element.getAttribute("data-until")) - origin - performance.now());
    if (element.textContent !== text) element.textContent = text;
  }
}

const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
setClock(document, navigation?.responseStart ?? 0);
setInterval(countDown, 250, document);
