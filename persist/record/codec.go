package record

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// A writer writes msgpack to memory, which cannot fail.
type writer struct {
	buf bytes.Buffer
	enc *msgpack.Encoder
}

var writers = sync.Pool{New: func() any {
	w := &writer{}
	w.enc = msgpack.NewEncoder(&w.buf)
	return w
}}

// encode returns what write wrote, in a slice of its own.
func encode(write func(*writer)) []byte {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.buf.Reset()
	write(w)
	return bytes.Clone(w.buf.Bytes())
}

func (w *writer) array(n int)     { _ = w.enc.EncodeArrayLen(n) }
func (w *writer) uint(n uint64)   { _ = w.enc.EncodeUint(n) }
func (w *writer) int(n int64)     { _ = w.enc.EncodeInt(n) }
func (w *writer) bool(b bool)     { _ = w.enc.EncodeBool(b) }
func (w *writer) string(s string) { _ = w.enc.EncodeString(s) }
func (w *writer) bytes(b []byte)  { _ = w.enc.EncodeBytes(b) }

func writeList[T any](w *writer, items []T, write func(*writer, *T)) {
	w.array(len(items))
	for i := range items {
		write(w, &items[i])
	}
}

// A reader keeps its first error, and reads zeros from then on.
type reader struct {
	in  bytes.Reader
	dec *msgpack.Decoder
	err error
}

var readers = sync.Pool{New: func() any {
	r := &reader{}
	r.dec = msgpack.NewDecoder(&r.in)
	return r
}}

// decode reads one shape. msgpack trusts the lengths that it reads, so data
// must have passed a checksum. The result shares no memory with data.
func decode[T any](what string, data []byte, read func(*reader) T) (T, error) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	defer r.in.Reset(nil)
	r.in.Reset(data)
	r.err = nil
	v := read(r)
	if r.err != nil {
		return v, fmt.Errorf("decode %s: %w", what, r.err)
	}
	return v, nil
}

func field[T any](r *reader, read func() (T, error)) (v T) {
	if r.err == nil {
		v, r.err = read()
	}
	return v
}

func (r *reader) uint() uint64   { return field(r, r.dec.DecodeUint64) }
func (r *reader) int() int64     { return field(r, r.dec.DecodeInt64) }
func (r *reader) bool() bool     { return field(r, r.dec.DecodeBool) }
func (r *reader) string() string { return field(r, r.dec.DecodeString) }
func (r *reader) bytes() []byte  { return field(r, r.dec.DecodeBytes) }

func (r *reader) array() int { return r.count(field(r, r.dec.DecodeArrayLen)) }

// count refuses a length that the remaining bytes could not fill.
func (r *reader) count(n int) int {
	if n > r.in.Len() {
		r.err = fmt.Errorf("%d items in %d bytes", n, r.in.Len())
		return 0
	}
	return max(n, 0)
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
		r.err = r.dec.Skip()
	}
}
