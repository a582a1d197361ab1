// Package partition is the state machine that reads events, steps them, commits the results and
// publishes the commands. A world that has one process is one partition.
//
// A [Partition] has no goroutine, lock or clock. Its driver gives [Partition.Step] one [Input] at
// a time, with the present time, and carries out the effects that come back. Each write to disk
// and each use of the network is a [Task], which the driver runs and then gives back as an input.
// Step itself only reads the store, and swaps its files in a load. Package runner is the driver of
// a real process, and package sim drives the same code on fakes.
//
// An event goes through three stages, which overlap:
//
//   - read.go fetches events from the bus, and deliver.go steps them in the Invoker.
//   - commit.go writes all that has been stepped as one entry, to the log and then to the store. It
//     starts as soon as the last commit has ended, so entries grow under load and nothing waits when idle.
//   - publish.go sends the commands of durable entries to the bus.
//
// A stage that falls behind stalls the one before it. session.go connects to the bus, and
// reconcile.go first repairs whatever a crash has left different between the store and the streams.
// Everything else asks for what it needs through a [Client].
package partition
