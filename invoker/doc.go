// Package invoker is the pure core that runs definitions for many owners.
//
// It does no I/O, reads no clock and starts no goroutine: events and time go
// in, and commands and changed records come out. A Go game can embed it with
// [Invoker.HandleEvent], [Invoker.Update], [Invoker.Commands],
// [Invoker.Snapshot] and [Invoker.Restore]. A host that keeps the world on disk
// gives it a [Source] and commits each [Batch].
package invoker
