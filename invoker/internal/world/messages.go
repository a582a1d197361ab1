package world

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// Content that goes over one of these limits fails its tree, and nothing else stops.
const (
	// maxHops is the length of a chain of messages and broadcasts, each caused by the one before.
	maxHops = 64
	// maxCascade is how many messages one event or timer may cause in all.
	maxCascade = 100_000
	// maxFan does that job among partitions, where nobody sees a whole cascade. It bounds the
	// product of how many were sent at each link of a chain.
	maxFan = 10 * maxCascade
)

// A messageQueue holds the messages between owners that one event or timer has caused. It is
// emptied before the World returns, so one commit holds both the sending and the delivery.
//
// In a partitioned world, the commit holds a saved copy in place of the delivery, even for a
// broadcast or a message within the partition. The host publishes saved messages to the event
// stream, perhaps more than once, and every partition reads them all. So all see one order and
// agree on which copy counts, and a sender that has read its message back can delete it.
type messageQueue struct {
	env        *exec.Env
	broadcasts *broadcastQueue
	held       *heldInputs
	settler    *settler
	queue      []message
	// erased is an owner that has just been erased, which an answer must not bring back.
	erased events.Owner

	record.Partition
	// read holds, for each partition, the number of its last message that this one has read.
	read []uint64
	// unsaved says that the record of read is out of date.
	unsaved bool
	// written is the number of this partition's latest saved message.
	written uint64
	// unreadBroadcasts counts the broadcasts among the saved messages not yet read back.
	unreadBroadcasts int
	// fan is the Fan of the saved message that is being delivered, or zero.
	fan uint64
}

type message struct {
	event events.Event
	hops  uint64
	// at is the time of its cause.
	at int64
}

func (q *messageQueue) open(keys *keyspace.Keyspace) error {
	q.read = make([]uint64, max(q.Count, 1))
	if q.Index < 0 || q.Index >= len(q.read) {
		return fmt.Errorf("there is no partition %d of %d", q.Index, q.Count)
	}
	saved, err := keys.Get(record.HeardKey)
	if saved != nil {
		if q.read, err = record.DecodeHeard(saved); err == nil && len(q.read) != q.Count {
			err = fmt.Errorf("the world has %d partitions, not %d", len(q.read), q.Count)
		}
	}
	if err != nil {
		return err
	}
	q.written = q.read[q.Index]
	return keys.Each(record.MessagePrefix, func(key string, value []byte) error {
		m, err := record.DecodeMessage(value)
		if q.written = record.MessageNumber(key); m.To == "" {
			q.unreadBroadcasts++
		}
		return err
	})
}

func (q *messageQueue) partitioned() bool { return q.Count > 1 }

// mustSave reports whether messages are saved rather than delivered. A single partition must
// save them while restored messages or held inputs are waiting, or they would overtake those.
func (q *messageQueue) mustSave() bool {
	return q.partitioned() || q.read[0] < q.written || len(q.held.owners) > 0
}

func (q *messageQueue) Send(e events.Event, hops uint64, at int64) error {
	switch sent := uint64(len(q.queue)); {
	case sent >= maxCascade:
		return fmt.Errorf("send %s: one event has caused %d messages", e.Name, maxCascade)
	case sent*q.fan >= maxFan:
		return fmt.Errorf("send %s: messages that each cause several could now be over %d", e.Name, maxFan)
	case hops > maxHops:
		return tooManyHops(e.Name)
	}
	q.queue = append(q.queue, message{event: e, hops: hops, at: at})
	return nil
}

func (q *messageQueue) Broadcast(e events.Event, hops uint64, at int64) error {
	// Content gets twice the limit, so that a flood from the game leaves it a share.
	if others := len(q.broadcasts.pending) + q.unreadBroadcasts; others >= 2*maxBroadcasts {
		return fmt.Errorf("broadcast %s: %d others are still under way", e.Name, others)
	}
	switch e.Broadcast = true; {
	case q.mustSave():
		if err := q.Send(e, hops, at); err != nil {
			return err
		}
		q.unreadBroadcasts++
	case hops > maxHops:
		return tooManyHops(e.Name)
	default:
		q.broadcasts.announce(&e, hops, q.env.Globals.Clock)
	}
	return nil
}

func tooManyHops(name string) error {
	return fmt.Errorf("send %s: %d messages have each caused the next: look for owners that answer each other for ever", name, maxHops)
}

// unwanted reports whether a message would bring back the owner whose erasure caused it.
func (q *messageQueue) unwanted(m *message) bool {
	return !m.event.Broadcast && m.event.Owner == q.erased
}

// writeAll empties the queue by saving its messages.
func (q *messageQueue) writeAll() {
	for i := range q.queue {
		if m := &q.queue[i]; !q.unwanted(m) {
			q.write(m)
			q.settler.noteSent(m.at)
		}
	}
	clear(q.queue)
	q.queue = q.queue[:0]
}

// timeOf returns the time of a saved message's cause on this partition's clock. A step of the
// calendar or a restore makes one of its two times too early, and a clock that differs from the
// sender's the other. So the later is taken, and no timer is cut short.
func (q *messageQueue) timeOf(m *record.Message) int64 {
	g := &q.env.Globals
	if m.Clock == 0 && m.Calendar == 0 && m.From != "" {
		return g.Clock
	}
	return min(max(m.Clock, m.Calendar-g.Offset, 0), g.Clock)
}

// write saves a message under the next number.
func (q *messageQueue) write(m *message) {
	q.written++
	q.env.Keys.Set(record.MessageKey(q.written), record.EncodeMessage(&record.Message{
		From: m.event.From, To: m.event.Owner, Name: m.event.Name, Data: m.event.Data,
		Hops: m.hops, Fan: max(q.fan, 1) * uint64(len(q.queue)), Erased: q.erased,
		Clock: m.at, Calendar: m.at + q.env.Globals.Offset,
	}))
}

// readBack deletes this partition's saved messages up to one that has come back from the stream.
func (q *messageQueue) readBack(number uint64, m *record.Message) {
	for n := q.read[q.Index] + 1; n <= number; n++ {
		q.env.Keys.Delete(record.MessageKey(n))
	}
	if number == q.written {
		q.unreadBroadcasts = 0 // with any that the stream lost
	} else if m.To == "" {
		q.unreadBroadcasts--
	}
}

func (q *messageQueue) save() {
	if q.unsaved {
		q.env.Keys.Set(record.HeardKey, record.EncodeHeard(q.read))
		q.unsaved = false
	}
}

// maxBroadcasts is how many broadcasts may be under way at once.
const maxBroadcasts = 1024

// A broadcastQueue holds the broadcasts that have yet to reach all their listeners.
//
// A broadcast reaches an owner when the sweep of the listener index gets there, or earlier if
// the owner is visited for another reason. Each owner saves the number of the last one that it
// was offered, so the two ways together offer it once.
type broadcastQueue struct {
	env *exec.Env
	// pending are oldest first, and numbered without gaps.
	pending []record.Broadcast
	// audiences holds, by name, the prefixes of the listener index that a broadcast goes to.
	audiences map[string][]string
}

func (q *broadcastQueue) open(keys *keyspace.Keyspace) (err error) {
	if q.pending, err = keyspace.ReadAll(keys, record.BroadcastPrefix, record.DecodeBroadcast); err == nil {
		q.audiences, err = patch.Audiences(q.env.Catalog, keys)
	}
	return err
}

// announce puts a broadcast under way, unless no definition listens for it.
func (q *broadcastQueue) announce(e *events.Event, hops uint64, at int64) {
	if len(q.audiences[e.Name]) == 0 {
		return
	}
	q.enqueue(record.Broadcast{Name: e.Name, Data: e.Data, From: e.From, Hops: hops, At: at})
}

// enqueue numbers a broadcast and puts it under way.
func (q *broadcastQueue) enqueue(b record.Broadcast) {
	q.env.Globals.Broadcasts++
	b.Number = q.env.Globals.Broadcasts
	q.pending = append(q.pending, b)
	q.env.Keys.Set(record.BroadcastKey(b.Number), record.EncodeBroadcast(&b))
}

// noteProgress saves the listener key that the sweep of the oldest broadcast has reached.
func (q *broadcastQueue) noteProgress(key string) {
	b := &q.pending[0]
	b.Done = key
	q.env.Keys.Set(record.BroadcastKey(b.Number), record.EncodeBroadcast(b))
}

func (q *broadcastQueue) dropOldest() {
	q.env.Keys.Delete(record.BroadcastKey(q.pending[0].Number))
	q.pending = q.pending[1:]
}

// nextFor returns the oldest broadcast that the owner has not been offered, or nil.
func (q *broadcastQueue) nextFor(o *state.Owner) *record.Broadcast {
	if len(q.pending) == 0 || o.Broadcast >= q.env.Globals.Broadcasts {
		return nil
	}
	oldest := q.pending[0].Number
	return &q.pending[max(o.Broadcast+1, oldest)-oldest]
}

// audience returns the prefixes of the listener index that a broadcast goes to.
func (q *broadcastQueue) audience(b *record.Broadcast) []string {
	if server := serverOf(b); server != "" {
		return []string{record.ListenerKey(b.Name, server, "")}
	}
	return q.audiences[b.Name]
}
