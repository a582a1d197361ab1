// Package cluster is what the processes of a partitioned world share through NATS.
//
// Safety rests on one thing: a partition's [Log] takes an entry only from the writer that
// wrote its last message. The rest only makes that rare to matter. A [Lease] keeps two
// processes from fighting over a log, and the [Roster] lets each work out, by [Plan], which
// leases to ask for.
//
// Snapshots and saves are objects with unique names, since Object Store has no
// compare-and-set. A register, which is the last message on a subject of the log's stream,
// says which object counts.
package cluster
