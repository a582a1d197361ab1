package record

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/tinylib/msgp/msgp"
)

// A writer writes msgpack to memory, which cannot fail.
type writer struct{ buf []byte }

var writers = sync.Pool{New: func() any { return &writer{} }}

// encode returns what write wrote, in a slice of its own.
func encode(write func(*writer)) []byte {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.buf = w.buf[:0]
	write(w)
	return bytes.Clone(w.buf)
}

func (w *writer) array(n int)     { w.buf = msgp.AppendArrayHeader(w.buf, uint32(n)) }
func (w *writer) uint(n uint64)   { w.buf = msgp.AppendUint64(w.buf, n) }
func (w *writer) int(n int64)     { w.buf = msgp.AppendInt64(w.buf, n) }
func (w *writer) bool(b bool)     { w.buf = msgp.AppendBool(w.buf, b) }
func (w *writer) string(s string) { w.buf = msgp.AppendString(w.buf, s) }

func (w *writer) bytes(b []byte) {
	if b == nil {
		w.buf = msgp.AppendNil(w.buf)
	} else {
		w.buf = msgp.AppendBytes(w.buf, b)
	}
}

func writeList[T any](w *writer, items []T, write func(*writer, *T)) {
	w.array(len(items))
	for i := range items {
		write(w, &items[i])
	}
}

// A reader keeps its first error, and reads zeros from then on.
type reader struct {
	rest []byte
	err  error
}

// decode reads one shape. Nesting has no limit, so data must have passed a checksum.
// The result shares no memory with data.
func decode[T any](what string, data []byte, read func(*reader) T) (T, error) {
	r := reader{rest: data}
	v := read(&r)
	if r.err != nil {
		return v, fmt.Errorf("decode %s: %w", what, r.err)
	}
	return v, nil
}

func field[T any](r *reader, read func([]byte) (T, []byte, error)) (v T) {
	if r.err == nil {
		v, r.rest, r.err = read(r.rest)
	}
	return v
}

func (r *reader) uint() uint64   { return field(r, msgp.ReadUint64Bytes) }
func (r *reader) int() int64     { return field(r, msgp.ReadInt64Bytes) }
func (r *reader) bool() bool     { return field(r, msgp.ReadBoolBytes) }
func (r *reader) string() string { return field(r, msgp.ReadStringBytes) }
func (r *reader) array() int     { return r.count(field(r, msgp.ReadArrayHeaderBytes)) }

func (r *reader) bytes() []byte {
	if msgp.IsNil(r.rest) {
		r.skip(1)
		return nil
	}
	return bytes.Clone(field(r, msgp.ReadBytesZC))
}

// count refuses a length that the remaining bytes could not fill.
func (r *reader) count(n uint32) int {
	if uint64(n) > uint64(len(r.rest)) {
		r.err = fmt.Errorf("%d items in %d bytes", n, len(r.rest))
		return 0
	}
	return int(n)
}

func readList[T any](r *reader, read func(*reader) T) []T {
	n := r.array()
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = read(r)
	}
	return items
}

// fields opens a shape, and returns how many fields follow the known ones.
// Callers defer a skip of those.
func (r *reader) fields(known int) (extra int) {
	n := r.array()
	if r.err == nil && n < known {
		r.err = fmt.Errorf("%d fields where %d belong", n, known)
	}
	return n - known
}

func (r *reader) skip(n int) {
	for ; n > 0 && r.err == nil; n-- {
		r.rest, r.err = msgp.Skip(r.rest)
	}
}
