package record

import (
	"encoding/binary"

	"github.com/throughline-engine/throughline/events"
)

// A Message is an event that an owner in a partitioned world has sent to one owner or to all. It
// stays saved with its sender until that has read it back from the event stream.
type Message struct {
	// To is empty for a broadcast. Both are empty for a partition's report of how far it has settled.
	From, To events.Owner
	Name     string
	Data     events.Body
	// Hops is the length of the chain of messages that ends with this one, and Fan the
	// product of how many were sent at each of its links.
	Hops, Fan uint64
	// Erased is an owner whose erasure set off the chain, and whom it must not bring back.
	Erased events.Owner
	// Clock is the time of its cause on the sender's clock, and Calendar the same in Unix
	// nanoseconds. Both are zero if the release that sent it did not record them.
	Clock, Calendar int64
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
func EncodeMessage(m *Message) []byte { return encode(func(c *codec) { codeMessage(c, m) }) }

// DecodeMessage reverses [EncodeMessage].
func DecodeMessage(data []byte) (Message, error) { return decode("message", data, codeMessage) }

func codeMessage(c *codec, m *Message) {
	extra := c.begin(7, 2)
	c.string((*string)(&m.From))
	c.string((*string)(&m.To))
	c.string(&m.Name)
	c.string((*string)(&m.Data))
	c.uint64(&m.Hops)
	c.uint64(&m.Fan)
	c.string((*string)(&m.Erased))
	if extra.take(2) {
		c.int64(&m.Clock)
		c.int64(&m.Calendar)
	}
	c.end(extra)
}

// EncodeMessageBatch returns a batch of messages as they are saved, which must be consecutive.
func EncodeMessageBatch(generation string, sender int, saved []Change) []byte {
	b := MessageBatch{Generation: generation, Sender: sender, First: MessageNumber(saved[0].Key)}
	return Seal(nil, encode(func(c *codec) {
		codeBatch(c, &b, &saved, func(c *codec, message *Change) { c.out.Write(message.Value) })
	}))
}

// DecodeMessageBatch reverses [EncodeMessageBatch].
func DecodeMessageBatch(data []byte) (MessageBatch, error) {
	return decodeSealed("message batch", data, func(c *codec, b *MessageBatch) { codeBatch(c, b, &b.Messages, codeMessage) })
}

// codeBatch takes the messages apart from b, since a sender has them encoded already.
func codeBatch[M any](c *codec, b *MessageBatch, messages *[]M, code func(*codec, *M)) {
	defer c.end(c.begin(4, 0))
	c.string(&b.Generation)
	c.int(&b.Sender)
	c.uint64(&b.First)
	codeList(c, messages, code)
}
