package record

import (
	"encoding/binary"
	"time"

	"github.com/throughline-engine/throughline/events"
)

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
	// EventStream and CommandStream are the streams' ids (see [events.StreamID]),
	// or zero before the store has met them.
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

// EncodeEntry returns e as msgpack followed by its CRC-32C.
func EncodeEntry(e *Entry) []byte { return AppendEntry(nil, e) }

// AppendEntry is [EncodeEntry] for a caller that has a buffer.
func AppendEntry(buf []byte, e *Entry) []byte {
	out := appendEncoded(buf, func(c *codec) { codeEntry(c, e) })
	return binary.BigEndian.AppendUint32(out, checksum(nil, out[len(buf):]))
}

// DecodeEntry reverses [EncodeEntry], with times in UTC. It reads nothing until
// the checksum holds, and the result shares no memory with data.
func DecodeEntry(data []byte) (*Entry, error) {
	e, err := decodeSealed("entry", data, codeEntry)
	if err != nil {
		return nil, err
	}
	return &e, nil
}

func codeEntry(c *codec, e *Entry) {
	defer c.end(c.begin(6, 0))
	c.uint64(&e.Index)
	c.int64(&e.At)
	codeHead(c, &e.Head)
	codeList(c, &e.Changes, codeChange)
	codeList(c, &e.Outbox, codeCommand)
	codeList(c, &e.Read, codeMark)
}

func codeHead(c *codec, h *Head) {
	// The log's fields are always written, but an older head lacks them.
	const logFields, takeoverFields = 4, 3
	optional := logFields
	if h.Takeover != (Takeover{}) {
		optional += takeoverFields
	}
	extra := c.begin(8, optional)
	c.string((*string)(&h.World))
	c.string(&h.Writer)
	c.uint64(&h.Epoch)
	c.int64(&h.EventStream)
	c.int64(&h.CommandStream)
	codeMark(c, &h.Cursor)
	c.uint64(&h.Issued)
	c.uint64(&h.Published)
	if extra.take(logFields) {
		c.string(&h.Log.Name)
		c.uint64(&h.Log.Entries)
		c.uint64(&h.Log.Bytes)
		c.uint64(&h.Log.After)
	}
	if extra.take(takeoverFields) {
		c.string(&h.Takeover.Writer)
		c.uint64(&h.Takeover.Count)
		c.uint64(&h.Takeover.Published)
	}
	c.end(extra)
}

func codeChange(c *codec, change *Change) {
	defer c.end(c.begin(3, 0))
	c.string(&change.Key)
	c.bytes(&change.Value)
	c.bool(&change.Delete)
}

func codeCommand(c *codec, cmd *events.Command) {
	defer c.end(c.begin(9, 0))
	c.string(&cmd.ID)
	c.string((*string)(&cmd.Owner))
	c.string(&cmd.Name)
	c.string(&cmd.Tree)
	// Seconds and nanoseconds hold any time, the zero one included.
	seconds, nanoseconds := cmd.At.Unix(), int64(cmd.At.Nanosecond())
	c.int64(&seconds)
	c.int64(&nanoseconds)
	if c.reading {
		cmd.At = time.Unix(seconds, nanoseconds).UTC()
	}
	c.string(&cmd.Key)
	c.bool(&cmd.Request)
	c.string((*string)(&cmd.Data))
}

func codeMark(c *codec, m *events.Mark) {
	defer c.end(c.begin(3, 0))
	c.uint64(&m.Sequence)
	c.int64(&m.Time)
	c.string(&m.ID)
}
