package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
)

// Each shape is a msgpack array of this many fields. A later release may append
// more, which are skipped.
const (
	entryFields   = 6
	headFields    = 8
	changeFields  = 3
	commandFields = 9
	markFields    = 3
)

// EncodeEntry returns e as msgpack followed by its CRC-32C.
func EncodeEntry(e *Entry) []byte {
	buf := bytes.NewBuffer(make([]byte, 0, roomFor(e)))
	w := entryWriter{msgpack.GetEncoder()}
	defer msgpack.PutEncoder(w.enc)
	w.enc.Reset(buf)

	w.array(entryFields)
	w.uint(e.Index)
	w.int(e.At)
	w.head(&e.Head)
	w.array(len(e.Changes))
	for i := range e.Changes {
		w.change(&e.Changes[i])
	}
	w.array(len(e.Outbox))
	for i := range e.Outbox {
		w.command(&e.Outbox[i])
	}
	w.array(len(e.Read))
	for _, m := range e.Read {
		w.mark(m)
	}
	return binary.BigEndian.AppendUint32(buf.Bytes(), checksum(nil, buf.Bytes()))
}

// roomFor estimates e's encoded size, to spare the buffer from growing.
func roomFor(e *Entry) int {
	n := 128 + crc32.Size
	for i := range e.Changes {
		n += 8 + len(e.Changes[i].Key) + len(e.Changes[i].Value)
	}
	for i := range e.Outbox {
		c := &e.Outbox[i]
		n += 32 + len(c.ID) + len(c.Owner) + len(c.Name) + len(c.Tree) + len(c.Key) + len(c.Data)
	}
	for i := range e.Read {
		n += 20 + len(e.Read[i].ID)
	}
	return n
}

// DecodeEntry reverses [EncodeEntry], with times in UTC. It reads nothing until
// the checksum holds, and the result shares no memory with data.
func DecodeEntry(data []byte) (*Entry, error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return nil, errors.New("decode entry: wrong checksum")
	}
	r := &entryReader{in: bytes.NewReader(body), dec: msgpack.GetDecoder()}
	defer msgpack.PutDecoder(r.dec)
	r.dec.Reset(r.in)

	extra := r.fields(entryFields)
	e := &Entry{
		Index:   r.uint(),
		At:      r.int(),
		Head:    r.head(),
		Changes: entryList(r, r.change),
		Outbox:  entryList(r, r.command),
		Read:    entryList(r, r.mark),
	}
	r.skip(extra)
	if r.err != nil {
		return nil, fmt.Errorf("decode entry: %w", r.err)
	}
	return e, nil
}

// An entryWriter writes to memory, which cannot fail.
type entryWriter struct{ enc *msgpack.Encoder }

func (w entryWriter) array(n int)     { _ = w.enc.EncodeArrayLen(n) }
func (w entryWriter) uint(n uint64)   { _ = w.enc.EncodeUint(n) }
func (w entryWriter) int(n int64)     { _ = w.enc.EncodeInt(n) }
func (w entryWriter) bool(b bool)     { _ = w.enc.EncodeBool(b) }
func (w entryWriter) string(s string) { _ = w.enc.EncodeString(s) }
func (w entryWriter) bytes(b []byte)  { _ = w.enc.EncodeBytes(b) }

func (w entryWriter) head(h *Head) {
	w.array(headFields)
	w.string(string(h.World))
	w.string(h.Writer)
	w.uint(h.Epoch)
	w.int(h.EventStream)
	w.int(h.CommandStream)
	w.mark(h.Cursor)
	w.uint(h.Issued)
	w.uint(h.Published)
}

func (w entryWriter) change(c *Change) {
	w.array(changeFields)
	w.string(c.Key)
	w.bytes(c.Value)
	w.bool(c.Delete)
}

func (w entryWriter) command(c *events.Command) {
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

func (w entryWriter) mark(m events.Mark) {
	w.array(markFields)
	w.uint(m.Sequence)
	w.int(m.Time)
	w.string(m.ID)
}

// An entryReader keeps its first error, and reads zeros from then on.
type entryReader struct {
	in  *bytes.Reader
	dec *msgpack.Decoder
	err error
}

func entryField[T any](r *entryReader, decode func() (T, error)) (v T) {
	if r.err == nil {
		v, r.err = decode()
	}
	return v
}

func entryList[T any](r *entryReader, item func() T) []T {
	n := r.array()
	if n <= 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}

func (r *entryReader) uint() uint64   { return entryField(r, r.dec.DecodeUint64) }
func (r *entryReader) int() int64     { return entryField(r, r.dec.DecodeInt64) }
func (r *entryReader) bool() bool     { return entryField(r, r.dec.DecodeBool) }
func (r *entryReader) string() string { return entryField(r, r.dec.DecodeString) }
func (r *entryReader) bytes() []byte  { return entryField(r, r.dec.DecodeBytes) }

func (r *entryReader) array() int {
	n := entryField(r, r.dec.DecodeArrayLen)
	if n > r.in.Len() {
		r.err = fmt.Errorf("%d items in %d bytes", n, r.in.Len())
		return 0
	}
	return n
}

// fields opens a shape, and returns how many fields follow the known ones.
func (r *entryReader) fields(known int) (extra int) {
	n := r.array()
	if r.err == nil && n < known {
		r.err = fmt.Errorf("%d fields where %d belong", n, known)
	}
	return n - known
}

func (r *entryReader) skip(n int) {
	for ; n > 0 && r.err == nil; n-- {
		r.err = r.dec.Skip()
	}
}

func (r *entryReader) head() Head {
	defer r.skip(r.fields(headFields))
	return Head{
		World:         events.World(r.string()),
		Writer:        r.string(),
		Epoch:         r.uint(),
		EventStream:   r.int(),
		CommandStream: r.int(),
		Cursor:        r.mark(),
		Issued:        r.uint(),
		Published:     r.uint(),
	}
}

func (r *entryReader) change() Change {
	defer r.skip(r.fields(changeFields))
	return Change{Key: r.string(), Value: r.bytes(), Delete: r.bool()}
}

func (r *entryReader) command() events.Command {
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

func (r *entryReader) mark() events.Mark {
	defer r.skip(r.fields(markFields))
	return events.Mark{Sequence: r.uint(), Time: r.int(), ID: r.string()}
}
