package host

import (
	"context"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// workPerCommit is how many owners a commit takes timers and broadcasts to.
	workPerCommit = 2048
	// crowdStep is how many owners may be loaded between two evictions.
	crowdStep = 500_000
	// Behind a backlog, a commit waits this long at most for this many events.
	gatherWait, gatherEvents = 50 * time.Millisecond, maxBatchEvents / 2
)

// commitLoop commits whenever there is something to, until ctx ends.
func (e *engine) commitLoop(ctx context.Context) error {
	for ctx.Err() == nil {
		entry, written, err := e.flush(ctx)
		if entry == nil {
			return err
		}
		began := time.Now()
		// The log comes first: the store is a copy of it, and must never be ahead.
		if e.seat != nil {
			if err := e.seat.log.Append(ctx, entry); err != nil {
				return unlessEnded(ctx, err)
			}
		}
		if err := e.store.Commit(entry); err != nil {
			return err
		}
		e.meters.committed(entry, began)
		e.mu.Lock()
		e.durable++
		e.posted = written
		e.outbox.push(entry.Outbox)
		clear(entry.Changes)
		e.spare = record.Entry{Changes: entry.Changes[:0], Read: entry.Read[:0]}
		e.moved.Broadcast()
		e.mu.Unlock()
		signal(e.commits)
	}
	return nil
}

// flush waits for something to commit, and stages it so that stepping can go on
// while it is written. It returns no entry once ctx has ended.
func (e *engine) flush(ctx context.Context) (_ *record.Entry, lastLetter uint64, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	canWork := func() bool { return e.backlog && e.playing() && e.outbox.len < maxOutbox }
	if e.await(ctx, func() bool { return e.pending || canWork() }) != nil {
		return nil, 0, nil
	}
	if e.gathering {
		wait, cancel := context.WithTimeout(ctx, gatherWait)
		_ = e.await(wait, func() bool { return !e.gathering || !e.hasRoom() }) // either way, commit
		cancel()
		e.gathering = false
	}
	if e.err == nil && canWork() {
		e.backlog, e.err = e.inv.Work(workPerCommit)
	}
	if e.err == nil && e.paidThrough != 0 {
		e.err = e.withholdPaid()
	}
	if e.err != nil {
		return nil, 0, e.err
	}

	batch := e.inv.Flush()
	e.saveLedger()
	if e.passed {
		e.setCursor(e.head.Cursor)
	}
	if e.seat != nil {
		e.seat.log.Stamp(&e.head)
	}
	entry := e.open
	entry.Changes = append(entry.Changes, batch.Changes...)
	if entry.Outbox = batch.Commands; len(e.open.Outbox) > 0 {
		entry.Outbox = slices.Concat(e.open.Outbox, batch.Commands)
	}
	e.head.Issued += uint64(len(entry.Outbox))
	entry.Head, entry.At, e.staged = e.head, time.Now().UnixNano(), e.head
	e.store.Stage(&entry)

	e.open, e.spare, e.openBytes, e.pending = e.spare, record.Entry{}, 0, false
	e.flushed++
	if e.inv.Loaded() > e.crowd {
		e.crowd = e.inv.Evict() + crowdStep
	}
	e.moved.Broadcast()
	_, lastLetter = e.inv.MessageNumbers()
	return &entry, lastLetter, nil
}

// gather holds back the commit while the stream has enough events to fill it. They are
// late already, and fewer syncs get through them sooner.
func (e *engine) gather(waiting uint64) {
	was := e.gathering
	e.gathering = waiting >= gatherEvents && !e.atCut && len(e.open.Read) < gatherEvents && e.openBytes < maxBatchBytes/2
	if was && !e.gathering {
		e.moved.Broadcast()
	}
}

func (e *engine) evict() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.crowd = e.inv.Evict() + crowdStep
	return nil
}
