// The frame runs this before it shows anything, whereas the modules load later. Until forms.js has
// loaded, the browser would post a form itself, even on the second half of a double click.
// This listens on the window, after forms.js on the document, which skips an event that is already prevented.

addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.getAttribute("method") === "post") event.preventDefault();
});
