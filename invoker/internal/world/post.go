package world

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// In a partitioned world, every message and broadcast that content sends is saved as a
// letter, even one for the sender's own partition. The host puts letters in the event
// stream, perhaps more than once, and every partition reads all that are there. So all see
// one order, all agree on which copy counts, and a sender that has read a letter back knows
// that it will arrive. As of any one event, a letter is either saved or delivered.
type post struct {
	record.Partition
	// heard holds the number of each partition's last letter to have been read, and
	// unsaved says that its record is out of date.
	heard   []uint64
	unsaved bool
	// written is the number of this partition's latest letter.
	written uint64
	// broadcasts counts those among the letters not yet read back.
	broadcasts int
	// fan is that of the letter being delivered, or zero.
	fan uint64
}

func (p *post) partitioned() bool { return p.Count > 1 }

// byLetter reports whether what content sends must be saved as a letter. In a whole world it
// must while restored letters are waiting, or it would overtake its sender's earlier ones.
func (p *post) byLetter() bool { return p.partitioned() || p.heard[0] < p.written }

func openPost(keys *keyspace, partition record.Partition) (post, error) {
	p := post{Partition: partition, heard: make([]uint64, max(partition.Count, 1))}
	if p.Index < 0 || p.Index >= len(p.heard) {
		return p, fmt.Errorf("there is no partition %d of %d", p.Index, p.Count)
	}
	saved, err := keys.get(record.HeardKey)
	if saved != nil {
		if p.heard, err = record.DecodeHeard(saved); err == nil && len(p.heard) != p.Count {
			err = fmt.Errorf("the world has %d partitions, not %d", len(p.heard), p.Count)
		}
	}
	if err != nil {
		return p, err
	}
	p.written = p.heard[p.Index]
	err = keys.each(record.LetterPrefix, func(key string, value []byte) error {
		l, err := record.DecodeLetter(value)
		if p.written = record.LetterNumber(key); l.To == "" {
			p.broadcasts++
		}
		return err
	})
	return p, err
}

func (p *post) save(keys *keyspace) {
	if p.unsaved {
		keys.set(record.HeardKey, record.EncodeHeard(p.heard))
		p.unsaved = false
	}
}

// Letters returns the numbers of the last letter that this partition has read back, and of
// the last that it has written. Those between are saved, for the host to send.
func (inv *World) MessageNumbers() (read, written uint64) {
	return inv.post.heard[inv.post.Index], inv.post.written
}

// write saves a message of the mailbox as a letter.
func (inv *World) write(m *message) {
	inv.post.written++
	inv.keys.set(record.LetterKey(inv.post.written), record.EncodeLetter(&record.Letter{
		From: m.event.From, To: m.event.Owner, Name: m.event.Name, Data: m.event.Data,
		Hops: m.hops, Fan: max(inv.post.fan, 1) * uint64(len(inv.mail)), Erased: inv.erased,
	}))
}

// HandleMessageBatch takes letters that reached the event stream at the given time, from any
// partition, and delivers those that are new and for this one.
func (inv *World) HandleMessageBatch(parcel record.Parcel, at time.Time) error {
	p := &inv.post
	if !p.partitioned() || parcel.Sender < 0 || parcel.Sender >= p.Count {
		return nil
	}
	inv.SetTime(at)
	if err := inv.runDueTimers(); err != nil {
		return err
	}
	heard := &p.heard[parcel.Sender]
	if parcel.First > *heard+1 {
		// A host sends a parcel only once the last is stored, so waiting would bring nothing.
		inv.logger.Error("the event stream has lost messages between owners", "partition", parcel.Sender, "messages", parcel.First-*heard-1)
	}
	for i := range parcel.Letters {
		number, l := parcel.First+uint64(i), &parcel.Letters[i]
		if number <= *heard {
			continue
		}
		if parcel.Sender == p.Index {
			inv.readBack(number, l)
		}
		*heard, p.unsaved = number, true
		if err := inv.deliver(l); err != nil {
			return err
		}
	}
	return nil
}

func (inv *World) readBack(number uint64, l *record.Letter) {
	for n := inv.post.heard[inv.post.Index] + 1; n <= number; n++ {
		inv.keys.delete(record.LetterKey(n))
	}
	if number == inv.post.written {
		inv.post.broadcasts = 0 // with any that the stream lost
	} else if l.To == "" {
		inv.post.broadcasts--
	}
}

func (inv *World) deliver(l *record.Letter) error {
	e := events.Event{Owner: l.To, From: l.From, Name: l.Name, Data: l.Data}
	if l.To == "" {
		inv.announce(&e, l.Hops)
		return nil
	}
	if !inv.post.Holds(l.To) {
		return nil
	}
	o, err := inv.visit(l.To, staying)
	if err == nil {
		err = inv.deliverMail() // what it sent in catching up is no part of this chain
	}
	if err != nil {
		return err
	}
	inv.erased, inv.post.fan = l.Erased, l.Fan
	defer func() { inv.erased, inv.post.fan = "", 0 }()
	inv.step.event(o, &e, l.Hops, inv.world.Clock)
	return inv.deliverMail()
}

// deliverRestored delivers the letters in a partitioned world's backup, once that has been
// restored as a whole one, and those that they cause.
func (inv *World) deliverRestored() error {
	for p := &inv.post; !p.partitioned() && p.heard[0] < p.written; p.heard[0]++ {
		number := p.heard[0] + 1
		value, err := inv.keys.get(record.LetterKey(number))
		if err != nil {
			return err
		}
		l, err := record.DecodeLetter(value)
		if err != nil {
			return err
		}
		inv.readBack(number, &l)
		if err := inv.deliver(&l); err != nil {
			return err
		}
	}
	return nil
}
