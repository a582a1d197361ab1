// The frame runs this before it shows anything, whereas the modules load later. Until forms.js has
// loaded, the browser would post a form itself, even on the second half of a double click.
// This listener is on the window, so that of forms.js on the document comes first.

addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.getAttribute("method") === "post") event.preventDefault();
});
