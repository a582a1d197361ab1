package record

import (
	"encoding/binary"
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// A Letter is a message or a broadcast that an owner in a partitioned world has sent. It
// stays saved with its sender until that has read it back from the event stream.
type Letter struct {
	// To is empty for a broadcast.
	From, To events.Owner
	Name     string
	Data     events.Body
	// Hops is the length of the chain of letters that ends with this one, and Fan the
	// product of how many were sent at each of its links.
	Hops, Fan uint64
	// Erased is an owner whose erasure set off the chain, and whom it must not bring back.
	Erased events.Owner
}

// A Parcel is a run of one partition's letters, as one event carries them.
type Parcel struct {
	// Generation is that of the world in which they were sent.
	Generation string
	Sender     int
	// First is the number of the first letter.
	First   uint64
	Letters []Letter
}

// LetterKey returns the key of a partition's letter. They are numbered from 1, with no holes.
func LetterKey(number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(LetterPrefix), number))
}

// LetterNumber reverses [LetterKey].
func LetterNumber(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[len(LetterPrefix):])) }

// EncodeLetter returns the value of a letter's key.
func EncodeLetter(l *Letter) []byte { return encode(func(w *writer) { w.letter(l) }) }

// DecodeLetter reverses [EncodeLetter].
func DecodeLetter(data []byte) (Letter, error) { return decode("letter", data, (*reader).letter) }

// EncodeParcel returns a parcel of letters as they are saved, which must be consecutive.
func EncodeParcel(generation string, sender int, saved []Change) []byte {
	return Seal(nil, encode(func(w *writer) {
		w.array(4)
		w.string(generation)
		w.int(int64(sender))
		w.uint(LetterNumber(saved[0].Key))
		writeList(w, saved, func(w *writer, c *Change) { w.buf.Write(c.Value) })
	}))
}

// DecodeParcel reverses [EncodeParcel].
func DecodeParcel(data []byte) (Parcel, error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return Parcel{}, errors.New("decode parcel: wrong checksum")
	}
	return decode("parcel", body, func(r *reader) Parcel {
		defer r.skip(r.fields(4))
		return Parcel{Generation: r.string(), Sender: int(r.int()), First: r.uint(), Letters: readList(r, (*reader).letter)}
	})
}

// EncodeHeard returns the value of [HeardKey].
func EncodeHeard(heard []uint64) []byte {
	return encode(func(w *writer) { writeList(w, heard, func(w *writer, n *uint64) { w.uint(*n) }) })
}

// DecodeHeard reverses [EncodeHeard].
func DecodeHeard(data []byte) ([]uint64, error) {
	return decode("heard letters", data, func(r *reader) []uint64 { return readList(r, (*reader).uint) })
}

func (w *writer) letter(l *Letter) {
	w.array(7)
	w.string(string(l.From))
	w.string(string(l.To))
	w.string(l.Name)
	w.string(string(l.Data))
	w.uint(l.Hops)
	w.uint(l.Fan)
	w.string(string(l.Erased))
}

func (r *reader) letter() Letter {
	defer r.skip(r.fields(7))
	return Letter{
		From: events.Owner(r.string()), To: events.Owner(r.string()), Name: r.string(), Data: events.Body(r.string()),
		Hops: r.uint(), Fan: r.uint(), Erased: events.Owner(r.string()),
	}
}
