package record

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Each shape is a msgpack array of this many fields. A later release may append
// more, which are skipped.
const (
	entryFields    = 6
	headFields     = 8
	logFields      = 4 // which a head may lack
	takeoverFields = 3 // which follow those, if there has been one
	changeFields   = 3
	commandFields  = 9
	markFields     = 3
)

// EncodeEntry returns e as msgpack followed by its CRC-32C.
func EncodeEntry(e *Entry) []byte { return AppendEntry(nil, e) }

// AppendEntry is [EncodeEntry] for a caller that has a buffer.
func AppendEntry(buf []byte, e *Entry) []byte {
	out := appendEncoded(buf, func(w *writer) { w.entry(e) })
	return binary.BigEndian.AppendUint32(out, checksum(nil, out[len(buf):]))
}

// DecodeEntry reverses [EncodeEntry], with times in UTC. It reads nothing until
// the checksum holds, and the result shares no memory with data.
func DecodeEntry(data []byte) (*Entry, error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return nil, errors.New("decode entry: wrong checksum")
	}
	e, err := decode("entry", body, (*reader).entry)
	if err != nil {
		return nil, err
	}
	return &e, nil
}

func (w *writer) entry(e *Entry) {
	w.array(entryFields)
	w.uint(e.Index)
	w.int(e.At)
	w.head(&e.Head)
	writeList(w, e.Changes, (*writer).change)
	writeList(w, e.Outbox, (*writer).command)
	writeList(w, e.Read, (*writer).mark)
}

func (r *reader) entry() Entry {
	defer r.skip(r.fields(entryFields))
	return Entry{
		Index:   r.uint(),
		At:      r.int(),
		Head:    r.head(),
		Changes: readList(r, (*reader).change),
		Outbox:  readList(r, (*reader).command),
		Read:    readList(r, (*reader).mark),
	}
}

func (w *writer) head(h *Head) {
	fields, tookOver := headFields+logFields, h.Takeover != Takeover{}
	if tookOver {
		fields += takeoverFields
	}
	w.array(fields)
	w.string(string(h.World))
	w.string(h.Writer)
	w.uint(h.Epoch)
	w.int(h.EventStream)
	w.int(h.CommandStream)
	w.mark(&h.Cursor)
	w.uint(h.Issued)
	w.uint(h.Published)
	w.string(h.Log.Name)
	w.uint(h.Log.Entries)
	w.uint(h.Log.Bytes)
	w.uint(h.Log.After)
	if tookOver {
		w.string(h.Takeover.Writer)
		w.uint(h.Takeover.Count)
		w.uint(h.Takeover.Published)
	}
}

func (r *reader) head() Head {
	extra := r.fields(headFields)
	h := Head{
		World:         events.World(r.string()),
		Writer:        r.string(),
		Epoch:         r.uint(),
		EventStream:   r.int(),
		CommandStream: r.int(),
		Cursor:        r.mark(),
		Issued:        r.uint(),
		Published:     r.uint(),
	}
	if extra >= logFields {
		h.Log, extra = LogPlace{Name: r.string(), Entries: r.uint(), Bytes: r.uint(), After: r.uint()}, extra-logFields
	}
	if extra >= takeoverFields {
		h.Takeover, extra = Takeover{Writer: r.string(), Count: r.uint(), Published: r.uint()}, extra-takeoverFields
	}
	r.skip(extra)
	return h
}

func (w *writer) change(c *Change) {
	w.array(changeFields)
	w.string(c.Key)
	w.bytes(c.Value)
	w.bool(c.Delete)
}

func (r *reader) change() Change {
	defer r.skip(r.fields(changeFields))
	return Change{Key: r.string(), Value: r.bytes(), Delete: r.bool()}
}

func (w *writer) command(c *events.Command) {
	w.array(commandFields)
	w.string(c.ID)
	w.string(string(c.Owner))
	w.string(c.Name)
	w.string(c.Tree)
	// Seconds and nanoseconds hold any time, the zero one included.
	w.int(c.At.Unix())
	w.int(int64(c.At.Nanosecond()))
	w.string(c.Key)
	w.bool(c.Request)
	w.string(string(c.Data))
}

func (r *reader) command() events.Command {
	defer r.skip(r.fields(commandFields))
	return events.Command{
		ID:      r.string(),
		Owner:   events.Owner(r.string()),
		Name:    r.string(),
		Tree:    r.string(),
		At:      time.Unix(r.int(), r.int()).UTC(),
		Key:     r.string(),
		Request: r.bool(),
		Data:    events.Body(r.string()),
	}
}

func (w *writer) mark(m *events.Mark) {
	w.array(markFields)
	w.uint(m.Sequence)
	w.int(m.Time)
	w.string(m.ID)
}

func (r *reader) mark() events.Mark {
	defer r.skip(r.fields(markFields))
	return events.Mark{Sequence: r.uint(), Time: r.int(), ID: r.string()}
}
