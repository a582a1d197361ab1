// Package probe looks at a running world from outside, so that the demo and the
// tests judge it by what a game server would see.
package probe
