package client

import (
	"context"
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// laneLength bounds the live commands held for an owner whose handler is slow.
const laneLength = 256

// A lane delivers one owner's commands on a goroutine of its own. Those up to
// missed it reads from the stream, and all later ones are in the queue. That
// holds at login, and again whenever the queue overflows, so the shard's reader
// never waits for a handler.
type lane struct {
	follower     *Follower
	owner        events.Owner
	cancel       context.CancelFunc
	wake         chan struct{}
	joined, done chan struct{}
	err          error // set before done is closed

	// These are guarded by the Follower's lock. A command stays in the queue until
	// it is handled.
	at, missed Position
	queue      []entry
}

// startLane needs the lock held.
func (f *Follower) startLane(owner events.Owner, from Position) *lane {
	ctx, cancel := context.WithCancel(f.ctx)
	l := &lane{
		follower: f, owner: owner, cancel: cancel, at: from, missed: f.head,
		wake: make(chan struct{}, 1), joined: make(chan struct{}), done: make(chan struct{}),
	}
	f.work.Go(func() {
		defer close(l.done)
		if l.err = l.catchUp(ctx); l.err != nil {
			return
		}
		close(l.joined)
		// With Follow gone, only the Follower can tell the game of a failure.
		if l.err = l.run(ctx); ctx.Err() == nil {
			f.stop(fmt.Errorf("follow %s: %w", owner, l.err))
		}
	})
	return l
}

// push needs the lock held, and the Follower's head still just before e.
func (l *lane) push(e entry) {
	l.at = l.position() // or an overflow would reread from a place long trimmed
	switch {
	case e.at.sequence <= l.at.sequence: // handled on a shard that was ahead of this one
		return
	case len(l.queue) == laneLength:
		l.queue, l.missed = nil, e.at
	default:
		l.queue = append(l.queue, e)
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// idle needs the lock held.
func (l *lane) idle() bool { return len(l.queue) == 0 && l.missed.sequence <= l.at.sequence }

// position needs the lock held. With nothing owed it is the reader's, which
// keeps a quiet owner ahead of trimming.
func (l *lane) position() Position {
	if head := l.follower.head; l.idle() && l.at.sequence < head.sequence {
		return head
	}
	return l.at
}

func (l *lane) run(ctx context.Context) (err error) {
	for err == nil {
		l.follower.mu.Lock()
		behind, queue := l.at.sequence < l.missed.sequence, l.queue
		l.follower.mu.Unlock()
		switch {
		case behind:
			err = l.catchUp(ctx)
		case len(queue) > 0:
			err = l.deliver(ctx, queue[0])
		default:
			select {
			case <-l.wake:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
	}
	return err
}

func (l *lane) catchUp(ctx context.Context) error {
	f, c := l.follower, l.follower.client
	f.mu.Lock()
	at, end := l.at, l.missed
	f.mu.Unlock()
	for at.sequence < end.sequence {
		var page []entry
		var more bool
		err := c.retry(ctx, "catch up", c.isFinal, func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			if page, more, err = c.fetch(ctx, at, c.world.CommandSubject(l.owner, ">"), readAhead); err != nil {
				return err
			}
			return c.checkBounds(ctx, at) // afterwards, to see a trim during the fetch
		})
		if err != nil {
			return err
		}
		for _, e := range page {
			if e.at.sequence > end.sequence {
				more = false
				break
			}
			if err := l.deliver(ctx, e); err != nil {
				return err
			}
			at = e.at
		}
		if !more {
			break
		}
	}
	l.advance(end)
	return nil
}

func (l *lane) deliver(ctx context.Context, e entry) error {
	cmd, err := decode(e.subject, e.data)
	if err == nil {
		err = l.follower.client.apply(ctx, cmd, func() error { return l.follower.handle(ctx, cmd, e.at) })
	}
	if err == nil {
		l.advance(e.at)
	}
	return err
}

func (l *lane) advance(to Position) {
	l.follower.mu.Lock()
	defer l.follower.mu.Unlock()
	if to.sequence > l.at.sequence {
		l.at = to
	}
	if len(l.queue) > 0 && l.queue[0].at == to {
		l.queue[0] = entry{} // or the array would keep its data
		l.queue = l.queue[1:]
	}
}
