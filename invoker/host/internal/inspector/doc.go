// Package inspector serves the web pages that show a running [World] and repair it.
//
// Pages are rendered on the server. A small script fetches the open page again each
// second and swaps the parts that changed, so a browser holds nothing of the world
// between two short requests.
package inspector
