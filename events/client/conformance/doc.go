// Package conformance holds the one scenario that tests every client, in any language. It has only tests, and
// its README.md says how to run them on a client.
package conformance
