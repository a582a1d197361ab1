// Package nodes is how stories are written: trees of nodes that wait for
// events and time, keep variables and send commands.
//
// A definition is immutable and shared by every owner that runs it. All that
// changes is read and written through a [Context], which is what lets an
// Invoker save a tree between any two steps and rebuild it later. So a lambda
// must keep no state of its own, read no clock and do no I/O.
//
// The library's nodes use nothing but the contract in [Node], which is open to
// your own.
package nodes
