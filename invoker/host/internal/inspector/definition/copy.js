// Copies the place on the source page.

document.getElementById("copy")?.addEventListener("click", async ({ target }) => {
  const place = document.getElementById("place");
  if (!(place instanceof HTMLInputElement && target instanceof Element)) return;
  place.select();
  try {
    await navigator.clipboard.writeText(place.value);
    target.textContent = "Copied";
  } catch {
    // A page that is served without TLS has no clipboard, and the text is selected.
    target.textContent = "Press Ctrl+C";
  }
});
