package client

import (
	"context"
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// maxQueued bounds the live commands held for an owner whose handler is slow.
const maxQueued = 256

// An ownerFeed delivers one owner's commands on a goroutine of its own. It reads those
// up to the position missed from the stream, and finds all later ones in the queue. That
// holds at login, and again whenever the queue overflows, so the shard's reader
// never waits for a handler.
type ownerFeed struct {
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

// startFeed needs the lock held.
func (f *Follower) startFeed(owner events.Owner, from Position) *ownerFeed {
	ctx, cancel := context.WithCancel(f.ctx)
	o := &ownerFeed{
		follower: f, owner: owner, cancel: cancel, at: from, missed: f.head,
		wake: make(chan struct{}, 1), joined: make(chan struct{}), done: make(chan struct{}),
	}
	f.work.Go(func() {
		defer close(o.done)
		if o.err = o.catchUp(ctx, f.client.call); o.err != nil {
			return
		}
		close(o.joined)
		// With Follow gone, only the Follower can tell the game of a failure.
		if o.err = o.run(ctx); ctx.Err() == nil {
			f.stop(fmt.Errorf("follow %s: %w", owner, o.err))
		}
	})
	return o
}

// push needs the lock held, and the Follower's head still just before e.
func (o *ownerFeed) push(e entry) {
	o.at = o.position() // or an overflow would reread from a place long trimmed
	switch {
	case e.at.sequence <= o.at.sequence: // handled on a shard that was ahead of this one
		return
	case len(o.queue) == maxQueued:
		o.queue, o.missed = nil, e.at
	default:
		o.queue = append(o.queue, e)
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// idle needs the lock held.
func (o *ownerFeed) idle() bool { return len(o.queue) == 0 && o.missed.sequence <= o.at.sequence }

// position needs the lock held. With nothing left to deliver it is the reader's, which
// keeps a quiet owner ahead of trimming.
func (o *ownerFeed) position() Position {
	if head := o.follower.head; o.idle() && o.at.sequence < head.sequence {
		return head
	}
	return o.at
}

func (o *ownerFeed) run(ctx context.Context) (err error) {
	for err == nil {
		o.follower.mu.Lock()
		behind, queue := o.at.sequence < o.missed.sequence, o.queue
		o.follower.mu.Unlock()
		switch {
		case behind:
			err = o.catchUp(ctx, o.follower.client.callUntilDone)
		case len(queue) > 0:
			err = o.deliver(ctx, queue[0])
		default:
			select {
			case <-o.wake:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
	}
	return err
}

func (o *ownerFeed) catchUp(ctx context.Context, call caller) error {
	f, c := o.follower, o.follower.client
	f.mu.Lock()
	at, end := o.at, o.missed
	f.mu.Unlock()
	for at.sequence < end.sequence {
		var page []entry
		var more bool
		err := c.inTurn(ctx, call, "catch up", func(ctx context.Context) (err error) {
			if page, more, err = c.fetchThrough(ctx, at, end, readAhead, c.world.CommandSubject(o.owner, ">")); err != nil {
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
			if err := o.deliver(ctx, e); err != nil {
				return err
			}
			at = e.at
		}
		if !more {
			break
		}
	}
	o.advance(end)
	return nil
}

func (o *ownerFeed) deliver(ctx context.Context, e entry) error {
	cmd, err := decode(e.subject, e.data)
	if err == nil {
		err = o.follower.client.apply(ctx, cmd, func() error { return o.follower.handle(ctx, cmd, e.at) })
	}
	if err == nil {
		o.advance(e.at)
	}
	return err
}

func (o *ownerFeed) advance(to Position) {
	o.follower.mu.Lock()
	defer o.follower.mu.Unlock()
	if to.sequence > o.at.sequence {
		o.at = to
	}
	if len(o.queue) > 0 && o.queue[0].at == to {
		o.queue[0] = entry{} // or the array would keep its data
		o.queue = o.queue[1:]
	}
}
