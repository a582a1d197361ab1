package record

import (
	"encoding/binary"
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// A Message is an event that an owner in a partitioned world has sent to one owner or to all. It
// stays saved with its sender until that has read it back from the event stream.
type Message struct {
	// To is empty for a broadcast.
	From, To events.Owner
	Name     string
	Data     events.Body
	// Hops is the length of the chain of messages that ends with this one, and Fan the
	// product of how many were sent at each of its links.
	Hops, Fan uint64
	// Erased is an owner whose erasure set off the chain, and whom it must not bring back.
	Erased events.Owner
}

// A MessageBatch is a run of one partition's messages, as one event carries them.
type MessageBatch struct {
	// Generation is that of the world in which they were sent.
	Generation string
	Sender     int
	// First is the number of the first message.
	First    uint64
	Messages []Message
}

// MessageKey returns the key of a partition's message. They are numbered from 1, with no holes.
func MessageKey(number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(MessagePrefix), number))
}

// MessageNumber reverses [MessageKey].
func MessageNumber(key string) uint64 {
	return binary.BigEndian.Uint64([]byte(key[len(MessagePrefix):]))
}

// EncodeMessage returns the value of a message's key.
func EncodeMessage(m *Message) []byte { return encode(func(w *writer) { w.message(m) }) }

// DecodeMessage reverses [EncodeMessage].
func DecodeMessage(data []byte) (Message, error) { return decode("message", data, (*reader).message) }

// EncodeMessageBatch returns a batch of messages as they are saved, which must be consecutive.
func EncodeMessageBatch(generation string, sender int, saved []Change) []byte {
	return Seal(nil, encode(func(w *writer) {
		w.array(4)
		w.string(generation)
		w.int(int64(sender))
		w.uint(MessageNumber(saved[0].Key))
		writeList(w, saved, func(w *writer, c *Change) { w.buf.Write(c.Value) })
	}))
}

// DecodeMessageBatch reverses [EncodeMessageBatch].
func DecodeMessageBatch(data []byte) (MessageBatch, error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return MessageBatch{}, errors.New("decode message batch: wrong checksum")
	}
	return decode("message batch", body, func(r *reader) MessageBatch {
		defer r.skip(r.fields(4))
		return MessageBatch{Generation: r.string(), Sender: int(r.int()), First: r.uint(), Messages: readList(r, (*reader).message)}
	})
}

// EncodeHeard returns the value of [HeardKey].
func EncodeHeard(heard []uint64) []byte {
	return encode(func(w *writer) { writeList(w, heard, func(w *writer, n *uint64) { w.uint(*n) }) })
}

// DecodeHeard reverses [EncodeHeard].
func DecodeHeard(data []byte) ([]uint64, error) {
	return decode("heard messages", data, func(r *reader) []uint64 { return readList(r, (*reader).uint) })
}

func (w *writer) message(m *Message) {
	w.array(7)
	w.string(string(m.From))
	w.string(string(m.To))
	w.string(m.Name)
	w.string(string(m.Data))
	w.uint(m.Hops)
	w.uint(m.Fan)
	w.string(string(m.Erased))
}

func (r *reader) message() Message {
	defer r.skip(r.fields(7))
	return Message{
		From: events.Owner(r.string()), To: events.Owner(r.string()), Name: r.string(), Data: events.Body(r.string()),
		Hops: r.uint(), Fan: r.uint(), Erased: events.Owner(r.string()),
	}
}
