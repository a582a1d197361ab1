package record

import "github.com/throughline-engine/throughline/events"

// A Change sets or deletes one key of the saved world.
type Change struct {
	Key string
	// Value belongs to the change, and nobody writes to it afterwards. Index
	// keys have an empty one.
	Value  []byte
	Delete bool
}

// An Entry is one commit: all of it becomes durable, or none.
type Entry struct {
	// Index counts entries from 1, with no holes.
	Index uint64
	// At is the writer's wall clock in Unix nanoseconds.
	At int64
	// Head is where the writer stands after this entry.
	Head Head
	// Changes apply in order.
	Changes []Change
	// Outbox holds the commands numbered up to Head.Issued. None may be
	// published before the entry is durable.
	Outbox []events.Command
	// Read marks the events that this entry consumed, in stream order.
	Read []events.Mark
}

// A Head ties a store to its streams. It is not part of the saved world, so
// loading a save does not rewind it.
type Head struct {
	World events.World
	// Writer is a random name for this store's run of command numbers, by which
	// it recognises its own marks in the command stream.
	Writer string
	// Epoch is that of the newest command ids.
	Epoch uint64
	// EventStream and CommandStream are the streams' creation times in Unix
	// nanoseconds, or zero before the store has met them.
	EventStream, CommandStream int64
	// Cursor is the last event consumed.
	Cursor events.Mark
	// Issued counts the commands ever committed, and Published those of them
	// that the command stream has acknowledged.
	Issued, Published uint64
	// Log is zero unless the store is a copy of one partition of a cluster.
	Log LogPlace
	// Takeover is zero unless Writer was named to follow a loss, a load or a restore.
	Takeover Takeover
}

// A Takeover is where a store took over the command stream. The stream has no mark of the new
// Writer until that has published, so until then the store knows the stream by this.
type Takeover struct {
	// Writer and Count are the position that the stream had.
	Writer string
	Count  uint64
	// Published is the store's own count at that moment.
	Published uint64
}

// A LogPlace is where an entry stands in its partition's replicated log.
type LogPlace struct {
	// Name is that of the log.
	Name string
	// Entries counts those up to this one, and Bytes what those before it took.
	Entries, Bytes uint64
	// After is a sequence of the log's stream that comes before this entry.
	After uint64
}
