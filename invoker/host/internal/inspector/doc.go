// Package inspector guards the web pages that show a running world and repair it.
//
// The packages below it are the pages: web has what they all share, and each of the others is
// a section, with its own templates, stylesheet and script. Pages are rendered on the server.
// A script fetches the open page again each second and patches what changed, so a browser holds
// nothing of the world between two short requests.
package inspector
