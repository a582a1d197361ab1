package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/throughline-engine/throughline/events"
)

// A Follower delivers the commands of a changing set of owners, such as the
// players on one shard, from one reader of the stream. It is safe for concurrent use.
type Follower struct {
	client *Client
	handle func(context.Context, events.Command, Position) error
	ctx    context.Context
	stop   context.CancelCauseFunc
	work   sync.WaitGroup

	mu sync.Mutex
	// head is the last message that the reader has passed to its owner's feed, if it has one.
	head  Position
	feeds map[events.Owner]*ownerFeed
}

// StartFollower returns a Follower of nobody yet, which runs until ctx ends.
//
// Handle gets each owner's commands once and in order, and different owners'
// concurrently. It must store the position in one write with the command's
// effect. If it fails it is called again, and only that owner's commands wait.
func (c *Client) StartFollower(ctx context.Context, handle func(context.Context, events.Command, Position) error) (*Follower, error) {
	head, err := c.Latest(ctx)
	if err != nil {
		return nil, err
	}
	f := &Follower{client: c, handle: handle, head: head, feeds: map[events.Owner]*ownerFeed{}}
	f.ctx, f.stop = context.WithCancelCause(ctx)
	f.work.Go(func() {
		f.stop(c.retry(f.ctx, "follow commands", c.isFinal, f.read))
		// Follow looks at ctx under this lock, so it adds no work once the reader is done.
		f.mu.Lock()
		defer f.mu.Unlock()
	})
	return f, nil
}

// Wait returns why the Follower stopped, once no handler is running: the end of its
// context, a closed connection, [ErrTrimmed] or [ErrForeign]. It outlasts outages.
func (f *Follower) Wait() error {
	f.work.Wait()
	return context.Cause(f.ctx)
}

func (f *Follower) read() error {
	commands := string(f.client.world) + ".command."
	return f.client.readAfter(f.ctx, f.head, func(e entry) error { // only this goroutine writes head
		owner, _ := events.ParseSubject(e.subject)
		f.mu.Lock()
		defer f.mu.Unlock()
		if o := f.feeds[owner]; o != nil && strings.HasPrefix(e.subject, commands) {
			o.push(e)
		}
		f.head = e.at
		return nil
	})
}

// Follow delivers an owner's commands after from, and returns once it has caught
// up with the live commands. Ctx bounds only that wait. After an error the owner is
// not followed; it is [ErrTrimmed] or [ErrForeign] if from is of no use.
//
// Any number of owners may be followed at once: they take turns to catch up.
// The game must see to it that one shard at a time follows an owner.
func (f *Follower) Follow(ctx context.Context, owner events.Owner, from Position) error {
	if err := owner.Validate(); err != nil {
		return fmt.Errorf("follow: %w", err)
	}
	o, err := f.join(ctx, owner, from)
	if err != nil {
		return fmt.Errorf("follow %s: %w", owner, err)
	}
	select {
	case <-o.joined:
		return nil
	case <-o.done:
		err = o.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	f.leave(o)
	return fmt.Errorf("follow %s: %w", owner, err)
}

func (f *Follower) join(ctx context.Context, owner events.Owner, from Position) (*ownerFeed, error) {
	if from == (Position{}) {
		return nil, errors.New("no position given; a new player starts from Latest")
	}
	err := f.client.inTurn(ctx, f.client.call, "check position", func(ctx context.Context) error { return f.client.check(ctx, from) })
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	head := f.head
	f.mu.Unlock()
	// Positions with different ids are of one stream if it has them both.
	if from.stream != head.stream {
		check := func(ctx context.Context) error { return f.client.checkBounds(ctx, head) }
		if err := f.client.inTurn(ctx, f.client.call, "check the follower's own position", check); err != nil {
			return nil, err
		}
		from.stream = head.stream
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.ctx.Err() != nil:
		return nil, context.Cause(f.ctx)
	case f.feeds[owner] != nil:
		return nil, errors.New("already followed")
	}
	o := f.startFeed(owner, from)
	f.feeds[owner] = o
	return o, nil
}

// Unfollow cancels the context of the owner's handler, and returns once it has
// ended and will not be called again; so a handler must not call it. It returns
// the position to store, or false if the owner was not followed.
func (f *Follower) Unfollow(owner events.Owner) (Position, bool) {
	f.mu.Lock()
	o := f.feeds[owner]
	f.mu.Unlock()
	if o == nil {
		return Position{}, false
	}
	return f.leave(o), true
}

func (f *Follower) leave(o *ownerFeed) Position {
	o.cancel()
	<-o.done
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.feeds[o.owner] == o {
		delete(f.feeds, o.owner)
		o.at = o.position()
	}
	return o.at
}

// Checkpoint returns a position to store for an owner that has had no command for
// a while, or false if it is not followed or has commands waiting. Call it and
// store the result under the lock that the handler writes under, or it could
// replace a newer position.
func (f *Follower) Checkpoint(owner events.Owner) (Position, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	o := f.feeds[owner]
	if o == nil || !o.idle() {
		return Position{}, false
	}
	return o.position(), true
}
