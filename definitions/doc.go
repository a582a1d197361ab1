// Package definitions is the sample game, written as a studio would write its
// own: with nothing but the public API.
package definitions
