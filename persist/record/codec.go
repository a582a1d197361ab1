package record

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// A writer encodes msgpack to memory. That cannot fail, so the encoder's errors are dropped.
// Shapes are written field by field, because reflection costs five times as much.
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

// appendEncoded is encode for a caller that has a buffer, and so needs no copy.
func appendEncoded(buf []byte, write func(*writer)) []byte {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	own := w.buf
	defer func() { w.buf = own }()
	w.buf = *bytes.NewBuffer(buf)
	write(w)
	return w.buf.Bytes()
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

// decode reads one shape. Nesting has no limit, so data must have passed a checksum.
// The result shares no memory with data.
func decode[T any](what string, data []byte, read func(*reader) T) (T, error) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.in.Reset(data)
	defer r.in.Reset(nil) // data may be a page of the store's file
	r.err = nil
	v := read(r)
	if r.err != nil {
		return v, fmt.Errorf("decode %s: %w", what, r.err)
	}
	return v, nil
}

func field[T any](r *reader, read func(*msgpack.Decoder) (T, error)) (v T) {
	if r.err == nil {
		v, r.err = read(r.dec)
	}
	return v
}

func (r *reader) uint() uint64   { return field(r, (*msgpack.Decoder).DecodeUint64) }
func (r *reader) int() int64     { return field(r, (*msgpack.Decoder).DecodeInt64) }
func (r *reader) bool() bool     { return field(r, (*msgpack.Decoder).DecodeBool) }
func (r *reader) string() string { return field(r, (*msgpack.Decoder).DecodeString) }
func (r *reader) array() int     { return r.count(field(r, (*msgpack.Decoder).DecodeArrayLen)) }

func (r *reader) bytes() []byte {
	n := field(r, (*msgpack.Decoder).DecodeBytesLen)
	if n < 0 {
		return nil
	}
	b := make([]byte, r.count(n))
	if r.err == nil {
		r.err = r.dec.ReadFull(b)
	}
	return b
}

// count refuses a length that the remaining bytes could not fill, since the decoder
// would trust it. The decoder gives -1 for nil, which has no items.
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
