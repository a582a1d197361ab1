// Package progress lets long work tell its caller how far it has got.
package progress
