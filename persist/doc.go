// Package persist keeps the saved world, an ordered map of opaque keys, in two
// bbolt files in one folder.
//
// It is the engine's own storage layer. A studio meets only [Options] and [Save],
// in the host's API, and [Compact].
//
// Writing random keys to a B+tree is slow, so a commit only appends one entry
// to journal.db. Its changes stay in memory, in layers that reads look through,
// until they are folded: each key's newest value is written to records.db, in key order.
// Opening a store reads back only the entries not yet folded.
//
// An entry's commands and event marks are stored apart from its changes, and
// are kept until [Store.Forget], so that the streams can be repaired
// after a power loss.
//
// Every stored value carries a checksum. The first storage error is final: each
// later call returns it, because memory may by then be ahead of the disk.
package persist
