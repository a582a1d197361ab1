// Package backend defines what a partition needs from outside itself: a [Store], a [Log], a [Bus]
// and a [Clock]. They are implemented on bbolt by persist, on NATS by streams and eventlog, and
// in memory by the simulation.
package backend
