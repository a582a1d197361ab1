package eventlog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// Recovered is a world that no process plays, as its logs have it.
//
// Partitions that were killed stand at different events. Each keeps all that it had committed, and
// each message between owners is either delivered or saved with its sender, as in any save.
type Recovered struct {
	// Parts are ready for [record.Merge], and the furthest is first. There are none if nothing was ever committed.
	Parts []record.Walk
	// Earliest and Latest are the events at which the partitions stood.
	Earliest, Latest uint64
	// CutShort counts the broadcasts that had reached only some owners, and reach no more.
	CutShort int
	// Unpublished counts the commands that the world had made and the game was never sent.
	Unpublished uint64
}

// A stoppedPartition is a copy of one that is being made to agree with the others.
type stoppedPartition struct {
	store backend.Store
	// heard has, for each partition, the number of its last message that this one had read.
	heard   []uint64
	changes []record.Change
}

// Recover copies each partition of a generation into one of the empty stores. It changes nothing in the cluster.
func (c *Cluster) Recover(ctx context.Context, bus backend.Bus, g Generation, empty []backend.Store) (r Recovered, err error) {
	r.Earliest = math.MaxUint64
	parts := make([]*stoppedPartition, g.Partitions)
	for i := range parts {
		if parts[i], err = c.Log(g, i).copyInto(ctx, empty[i]); err != nil {
			return r, fmt.Errorf("partition %d: %w", i, err)
		}
		publisher, err := bus.Publisher(ctx, i)
		if err != nil {
			return r, err
		}
		head := empty[i].Head()
		r.Earliest, r.Latest = min(r.Earliest, head.Cursor.Sequence), max(r.Latest, head.Cursor.Sequence)
		if writer, count := publisher.Position(); writer == head.Writer {
			head.Published = min(count, head.Issued)
		}
		if head.Log.Entries > 0 { // Until its first commit, a restored partition has only world.loaded to send.
			r.Unpublished += head.Issued - head.Published
		}
	}
	if len(parts) > 1 {
		if err = cmp.Or(r.settleMessages(ctx, bus, g, parts), r.dropBroadcasts(parts)); err != nil {
			return r, err
		}
	}
	cursor := func(p *stoppedPartition) uint64 { return p.store.Head().Cursor.Sequence }
	slices.SortStableFunc(parts, func(a, b *stoppedPartition) int { return cmp.Compare(cursor(b), cursor(a)) })
	for _, p := range parts {
		entry := &record.Entry{Head: p.store.Head(), Changes: p.changes}
		p.store.Stage(entry)
		if err := p.store.Commit(entry); err != nil {
			return r, err
		}
		switch world, err := p.store.Get(record.WorldKey); {
		case err != nil:
			return r, err
		case world != nil:
			r.Parts = append(r.Parts, record.WorldOf(func(visit record.Visit) error { return p.store.WalkAll(func() {}, visit) }))
		}
	}
	return r, nil
}

func (l Log) copyInto(ctx context.Context, empty backend.Store) (*stoppedPartition, error) {
	replica, err := l.OpenReplica(ctx, empty, func() (backend.Store, error) { return empty, nil })
	if err != nil {
		return nil, err
	}
	defer replica.Close()
	if err := replica.CatchUp(ctx); err != nil {
		return nil, err
	}
	p := &stoppedPartition{store: empty, heard: make([]uint64, l.Generation.Partitions)}
	saved, err := empty.Get(record.HeardKey)
	if saved != nil {
		var heard []uint64
		heard, err = record.DecodeHeard(saved)
		copy(p.heard, heard)
	}
	return p, err
}

// settleMessages leaves each sender with exactly those of its messages that their receivers had
// not read. It had deleted the ones that it had read back itself, so those come from the stream.
func (r *Recovered) settleMessages(ctx context.Context, bus backend.Bus, g Generation, parts []*stoppedPartition) error {
	// Every partition had read a sender's messages up to least, and none had read those after most.
	least, most := slices.Clone(parts[0].heard), slices.Clone(parts[0].heard)
	for _, p := range parts {
		for sender, number := range p.heard {
			least[sender], most[sender] = min(least[sender], number), max(most[sender], number)
		}
	}
	settle := func(sender int, number uint64, m record.Message) {
		read := number <= most[sender]
		if m.To != "" {
			read = number <= parts[g.Share(sender).Home(m.To)].heard[sender]
		} else if read && m.From != "" {
			r.CutShort++
		}
		p := parts[sender]
		p.changes = append(p.changes, record.Change{Key: record.MessageKey(number), Value: record.EncodeMessage(&m), Delete: read})
	}
	missing := uint64(0)
	for sender, p := range parts {
		missing += p.heard[sender] - least[sender]
		saved, err := p.store.Scan(record.MessagePrefix, record.End(record.MessagePrefix), math.MaxInt)
		if err != nil {
			return err
		}
		for _, c := range saved {
			m, err := record.DecodeMessage(c.Value)
			if err != nil {
				return err
			}
			settle(sender, record.MessageNumber(c.Key), m)
		}
	}
	if missing == 0 {
		return nil
	}
	err := eachEvent(ctx, bus, r.Earliest, r.Latest, func(e events.Event) {
		if e.Name != backend.MessageBatch {
			return
		}
		// The partitions skip a batch that cannot be read, too.
		if b, err := record.DecodeMessageBatch([]byte(e.Data)); err == nil && b.Generation == g.Name && b.Sender >= 0 && b.Sender < len(parts) {
			for i, m := range b.Messages {
				if number := b.First + uint64(i); number == least[b.Sender]+1 && number <= parts[b.Sender].heard[b.Sender] {
					least[b.Sender], missing = number, missing-1
					settle(b.Sender, number, m)
				}
			}
		}
	})
	if err == nil && missing > 0 {
		err = fmt.Errorf("the event stream has lost %d messages between owners", missing)
	}
	return err
}

// eachEvent visits the events that the stream has after one sequence, at least up to another.
func eachEvent(ctx context.Context, bus backend.Bus, after, through uint64, visit func(events.Event)) error {
	_, last, err := bus.Bounds(ctx)
	if through = min(through, last); err != nil || after >= through {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := bus.Read(ctx, after)
	for err == nil && after < through {
		var batch []events.Event
		batch, _, err = reader.Next()
		for _, e := range batch {
			visit(e)
			after = e.Sequence
		}
	}
	return err
}

// dropBroadcasts ends those that are under way. Each partition numbers them by itself, so a whole
// world cannot tell which of its owners have had one.
func (r *Recovered) dropBroadcasts(parts []*stoppedPartition) error {
	dropped := map[string]bool{}
	for _, p := range parts {
		underWay, err := p.store.Scan(record.BroadcastPrefix, record.End(record.BroadcastPrefix), math.MaxInt)
		if err != nil {
			return err
		}
		for _, c := range underWay {
			dropped[c.Key], p.changes = true, append(p.changes, record.Change{Key: c.Key, Delete: true})
		}
	}
	r.CutShort += len(dropped)
	return nil
}
