// Package eventlog keeps each partition's commits in a replicated log, so that any process of a
// cluster can carry on from them.
//
// A process copies a partition into a local store with a [Replica], and then takes the log over
// as its [Writer]. Safety rests on one rule: a log accepts an entry only from the writer that
// wrote its last message. Snapshots keep the log short, and a [Restore] starts a new [Generation]
// of logs from a backup.
//
// All of it is built on [Registers] and [Objects], which package natslog implements. The code
// here starts no goroutine, and takes its time and its random ids from the [Cluster], so that a
// simulation can run it deterministically.
package eventlog
