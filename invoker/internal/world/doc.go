// Package world is the inside of an Invoker: the owners in memory, and all that runs for them.
package world
