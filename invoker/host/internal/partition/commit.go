package partition

import (
	"context"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// workPerCommit is how many owners one commit takes timers and broadcasts to, at most.
	workPerCommit = 2048
	// Behind a backlog, a commit waits this long at most for this many events.
	fillWait, fillEvents = 50 * time.Millisecond, maxEntryEvents / 2
)

// commits collects changes in an open entry, and writes one entry at a time.
type commits struct {
	store backend.Store
	// head is that of the open entry, so it runs ahead of the store's.
	head record.Head
	open record.Entry
	// openBytes is the size of the events that the open entry has read.
	openBytes int
	// spare lends the slices of the last entry written to the one after the open one.
	spare record.Entry

	// wanted says that there is something to commit.
	wanted bool
	// passed says that the cursor has passed events of other partitions, which need no commit.
	passed bool
	// filling says that the commit should wait for more events, until fillBy if that is not zero.
	filling bool
	fillBy  time.Duration
	// frozen counts the snapshots that are about to begin. No entry may be staged meanwhile.
	frozen int

	// staged counts the entries that have been closed and shown to the store, and stagedHead is
	// the head of the last.
	staged     uint64
	stagedHead record.Head
	// durable counts the entries that are on disk.
	durable uint64
	// durableMessage is the highest outgoing message that is on disk. None above it may be published.
	durableMessage uint64
}

// advance starts a commit if one is due, and reports whether it has.
func (c *commits) advance(p *Partition) bool {
	canWork := p.backlog && p.playing() && p.outboxHasRoom()
	// The last events of a backlog are the latest of all, so they too go before the merging of the index.
	if p.playing() && !p.clocks.lastRead.more && !c.wanted {
		p.world.Index.Defer(false)
	}
	// A halt waits for the commits to end, and the index can go on from the store afterwards.
	canIndex := p.playing() && !p.halt.begun() && p.world.Index.Due()
	if c.staged > c.durable || c.frozen > 0 || !c.wanted && !canWork && !canIndex {
		return false
	}
	if c.filling && p.hasRoom() && c.size(p) < p.budget.entry()/2 {
		if c.fillBy == 0 {
			c.fillBy = p.after(fillWait)
		}
		if !p.reached(c.fillBy) {
			return false
		}
	}
	c.filling, c.fillBy = false, 0

	var err error
	if canWork {
		p.backlog, err = p.world.Work(p.budget.work())
	}
	if err == nil && p.playing() {
		err = p.world.Index.Work(p.budget.work())
	}
	if err == nil {
		err = p.paid.withhold(p)
	}
	if err == nil { // Flush does this too, but would commit the steps without counts that it could not add
		err = p.world.Env.Funnels.Save()
	}
	if err != nil {
		p.changed(err)
		return false
	}
	c.write(p, c.stage(p))
	return true
}

// stage closes the open entry and shows it to the store, so that stepping can go on while it is written.
func (c *commits) stage(p *Partition) *record.Entry {
	batch := p.world.Flush()
	p.outcomes.savePage()
	if c.passed {
		c.setCursor(c.head.Cursor)
	}
	p.cfg.Log.Stamp(&c.head)
	entry := c.open
	entry.Changes = append(entry.Changes, batch.Changes...)
	if entry.Outbox = batch.Commands; len(c.open.Outbox) > 0 {
		entry.Outbox = slices.Concat(c.open.Outbox, batch.Commands)
	}
	c.head.Issued += uint64(len(entry.Outbox))
	entry.Head, entry.At = c.head, p.clocks.entries.at(p.now).UnixNano()
	c.store.Stage(&entry)

	c.open, c.spare, c.openBytes, c.wanted = c.spare, record.Entry{}, 0, false
	c.staged, c.stagedHead = c.staged+1, c.head
	return &entry
}

// write makes an entry durable, and only then lets its commands and messages be published.
func (c *commits) write(p *Partition, entry *record.Entry) {
	_, lastMessage := p.world.MessageNumbers()
	cfg := p.cfg
	p.start(p.ctx, "commit", func(ctx context.Context, _ Client) error {
		committed := cfg.Committing(entry)
		// The log comes first: the store is a copy of it, and must never be ahead.
		if err := cfg.Log.Append(ctx, entry); err != nil {
			return err
		}
		if err := cfg.Store.Commit(entry); err != nil {
			return backend.LocalError{Err: err}
		}
		committed()
		return nil
	}, func(err error) {
		if err != nil {
			p.stop(err)
			return
		}
		c.durable, c.durableMessage = c.durable+1, lastMessage
		p.outbox.push(entry.Outbox)
		clear(entry.Changes)
		c.spare = record.Entry{Changes: entry.Changes[:0], Read: entry.Read[:0]}
	})
}

// fill holds back the commit while the stream has enough events waiting to fill it. They are
// late already, and fewer syncs get through them sooner.
func (c *commits) fill(waiting uint64, partitions int) {
	c.filling = (waiting >= fillEvents || partitions > 1 && waiting >= gatheredEvents) && len(c.open.Read) < fillEvents
}

// size estimates the bytes of the open entry, with the events that it has read.
func (c *commits) size(p *Partition) int { return c.openBytes + p.world.BatchBytes() }

// latest returns the count that durable will have once everything so far is on disk.
func (c *commits) latest() uint64 {
	if c.wanted {
		return c.staged + 1
	}
	return c.staged
}

func (c *commits) idle() bool { return c.durable == c.latest() }

// checkpoint asks for a commit if the head has moved with no entry to carry it.
func (c *commits) checkpoint() { c.wanted = c.wanted || c.store.Head() != c.head }

func (c *commits) setCursor(m events.Mark) {
	c.head.Cursor, c.passed = m, false
	c.open.Read = append(c.open.Read, m)
}

func (c *commits) put(key string, value []byte) {
	c.open.Changes = append(c.open.Changes, record.Change{Key: key, Value: value})
}

func (c *commits) delete(key string) {
	c.open.Changes = append(c.open.Changes, record.Change{Key: key, Delete: true})
}

// deleteRange deletes up to limit of the stored keys from one to just before another, and
// returns how many it found.
func (c *commits) deleteRange(from, to string, limit int) (int, error) {
	found, err := c.store.Scan(from, to, limit)
	for _, change := range found {
		c.delete(change.Key)
	}
	return len(found), err
}

// get returns the value of a key, as the open entry has it or else as the store does.
func (c *commits) get(key string) (string, error) {
	for _, change := range slices.Backward(c.open.Changes) {
		if change.Key == key {
			return string(change.Value), nil
		}
	}
	value, err := c.store.Get(key)
	return string(value), err
}

// announce commits a command of the orchestrator's own.
func (c *commits) announce(cmd events.Command) {
	c.open.Outbox, c.wanted = append(c.open.Outbox, cmd), true
}
