package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// A codec either writes msgpack or reads it. Each saved type has one function, such as
// [codeOwner], that passes its fields to a codec in order, so the two directions cannot disagree.
// The fields are listed by hand because reflection costs five times as much.
//
// Writing changes no field. It goes to memory and cannot fail, so the encoder's errors are dropped.
// Reading keeps its first error, and leaves every later field as it is.
type codec struct {
	reading bool

	out bytes.Buffer
	enc *msgpack.Encoder

	in  bytes.Reader
	dec *msgpack.Decoder
	err error
}

var codecs = sync.Pool{New: func() any {
	c := &codec{}
	c.enc, c.dec = msgpack.NewEncoder(&c.out), msgpack.NewDecoder(&c.in)
	return c
}}

// encode returns what write wrote, in a slice of its own.
func encode(write func(*codec)) []byte {
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	c.reading = false
	c.out.Reset()
	write(c)
	return bytes.Clone(c.out.Bytes())
}

// appendEncoded is encode for a caller that has a buffer, and so needs no copy.
func appendEncoded(buf []byte, write func(*codec)) []byte {
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	own := c.out
	defer func() { c.out = own }()
	c.reading, c.out = false, *bytes.NewBuffer(buf)
	write(c)
	return c.out.Bytes()
}

// decodeWith lets read read data. Nesting has no limit, so data must have passed a checksum.
// What is read shares no memory with data.
func decodeWith(what string, data []byte, read func(*codec)) error {
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	c.in.Reset(data)
	defer c.in.Reset(nil) // data may be a page of the store's file
	c.reading, c.err = true, nil
	if read(c); c.err != nil {
		return fmt.Errorf("decode %s: %w", what, c.err)
	}
	return nil
}

// decode reads one value, at the cost of an allocation for it.
func decode[T any](what string, data []byte, code func(*codec, *T)) (v T, err error) {
	err = decodeWith(what, data, func(c *codec) { code(c, &v) })
	return v, err
}

// decodeSealed is decode for data that ends with its own checksum.
func decodeSealed[T any](what string, data []byte, code func(*codec, *T)) (v T, err error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return v, errors.New("decode " + what + ": wrong checksum")
	}
	return decode(what, body, code)
}

func read[T any](c *codec, decode func(*msgpack.Decoder) (T, error)) (v T) {
	if c.err == nil {
		v, c.err = decode(c.dec)
	}
	return v
}

func (c *codec) uint64(n *uint64) {
	if c.reading {
		*n = read(c, (*msgpack.Decoder).DecodeUint64)
	} else {
		_ = c.enc.EncodeUint(*n)
	}
}

func (c *codec) int64(n *int64) {
	if c.reading {
		*n = read(c, (*msgpack.Decoder).DecodeInt64)
	} else {
		_ = c.enc.EncodeInt(*n)
	}
}

func (c *codec) int(n *int) {
	wide := int64(*n)
	if c.int64(&wide); c.reading {
		*n = int(wide)
	}
}

func (c *codec) bool(b *bool) {
	if c.reading {
		*b = read(c, (*msgpack.Decoder).DecodeBool)
	} else {
		_ = c.enc.EncodeBool(*b)
	}
}

func (c *codec) string(s *string) {
	if c.reading {
		*s = read(c, (*msgpack.Decoder).DecodeString)
	} else {
		_ = c.enc.EncodeString(*s)
	}
}

func (c *codec) bytes(b *[]byte) {
	if !c.reading {
		_ = c.enc.EncodeBytes(*b)
	} else if n := read(c, (*msgpack.Decoder).DecodeBytesLen); n >= 0 {
		if *b = make([]byte, c.count(n)); c.err == nil {
			c.err = c.dec.ReadFull(*b)
		}
	}
}

// array writes n as the length of an array, or reads a length. It returns that length.
func (c *codec) array(n int) int {
	if c.reading {
		return c.count(read(c, (*msgpack.Decoder).DecodeArrayLen))
	}
	_ = c.enc.EncodeArrayLen(n)
	return n
}

// count refuses a length that the remaining bytes could not fill, since the decoder
// would trust it. The decoder gives -1 for nil, which has no items.
func (c *codec) count(n int) int {
	if n > c.in.Len() {
		c.err = fmt.Errorf("%d items in %d bytes", n, c.in.Len())
		return 0
	}
	return max(n, 0)
}

// codeList reads an empty list as nil.
func codeList[T any](c *codec, items *[]T, code func(*codec, *T)) {
	if n := c.array(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		code(c, &(*items)[i])
	}
}

// extraFields counts the fields of a struct that follow those which it always has.
type extraFields int

// take reports whether n more fields are present, and if so counts them off.
func (e *extraFields) take(n extraFields) bool {
	if *e < n {
		return false
	}
	*e -= n
	return true
}

// begin opens a struct, which is an array of its fields. It must have the required number, and
// is written with optional more. Pass what is left of the result to end.
func (c *codec) begin(required, optional int) extraFields {
	n := c.array(required + optional)
	if n < required && c.err == nil {
		c.err = fmt.Errorf("%d fields where %d belong", n, required)
	}
	return extraFields(n - required)
}

// end skips the fields that a later release has appended.
func (c *codec) end(unknown extraFields) {
	for ; unknown > 0 && c.err == nil; unknown-- {
		c.err = c.dec.Skip()
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal returns a copy of value followed by a CRC-32C of key and value, so that
// a value found under another key is as plainly wrong as an altered one.
func Seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return binary.BigEndian.AppendUint32(sealed, checksum(key, value))
}

// Unseal returns the part of sealed that is the value, if it is what [Seal] made
// for key.
func Unseal(key, sealed []byte) (value []byte, ok bool) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, false
	}
	return sealed[:n:n], true
}

// checksum starts from the key's length, so that bytes cannot pass between key
// and value unseen, and from a non-zero state, so that zeroed bytes never pass.
func checksum(key, value []byte) uint32 {
	seed := uint32(len(key)) + 1 //nolint:gosec // only a seed
	return crc32.Update(crc32.Update(seed, castagnoli, key), castagnoli, value)
}
