package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// inboxSize bounds the commands that are read ahead of a Game's handler, and so those of one Update.
const inboxSize = 1024

// An inbox reads commands on one goroutine, and hands them over on the game's.
type inbox struct {
	client  *Client
	waiting chan delivery
	// lost says that reading cannot go on from head, and skip that the game has accepted that.
	lost, skip atomic.Bool

	// head is the last message put in waiting, or zero to start at the oldest. Only read uses it.
	head Position

	// The rest belong to the game's goroutine.
	handled Position
	// failed is a command to hand over again at retryAt.
	failed  *delivery
	retryAt time.Time
	pause   time.Duration
}

// A delivery with no command only moves the position.
type delivery struct {
	command *events.Command
	at      Position
}

func (c *Client) newInbox(from Position) *inbox {
	return &inbox{client: c, waiting: make(chan delivery, inboxSize), head: from, handled: from}
}

// read fills the inbox until ctx ends or it meets an error that the game must hear of. It may be called again.
func (in *inbox) read(ctx context.Context) error {
	c := in.client
	if in.skip.Swap(false) && in.lost.Swap(false) {
		in.head = Position{}
	}
	commands := string(c.world) + ".command."
	err := c.retry(ctx, "read commands", c.isFinal, func() error {
		if in.head == (Position{}) {
			oldest, err := c.Oldest(ctx)
			if err == nil {
				err = in.put(ctx, delivery{at: oldest})
			}
			if err != nil {
				return err
			}
		}
		return c.readAfter(ctx, in.head, func(e entry) error {
			if !strings.HasPrefix(e.subject, commands) {
				return in.put(ctx, delivery{at: e.at})
			}
			cmd, err := decode(e.subject, e.data)
			if err != nil {
				return err
			}
			return in.put(ctx, delivery{&cmd, e.at})
		})
	})
	in.lost.Store(errors.Is(err, ErrTrimmed) || errors.Is(err, ErrForeign))
	return err
}

func (in *inbox) put(ctx context.Context, d delivery) error {
	select {
	case in.waiting <- d:
		in.head = d.at
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *inbox) skipToOldest() { in.skip.Store(in.lost.Load()) }

// deliver takes only what is waiting when it starts, so that a flood cannot hold up the game's tick.
func (in *inbox) deliver(handle func(events.Command) error) error {
	if in.failed != nil {
		if time.Now().Before(in.retryAt) {
			return nil
		}
		if err := in.hand(*in.failed, handle); err != nil {
			return err
		}
	}
	for range len(in.waiting) {
		if err := in.hand(<-in.waiting, handle); err != nil {
			return err
		}
	}
	return nil
}

func (in *inbox) hand(d delivery, handle func(events.Command) error) error {
	before, done := in.handled, false
	in.handled = d.at // for a handler that saves
	// This is deferred so that a game which recovers from its handler's panic loses no command.
	defer func() {
		if done {
			in.failed, in.pause = nil, 0
			return
		}
		in.pause = min(max(2*in.pause, firstPause), longestPause)
		in.handled, in.failed, in.retryAt = before, &d, time.Now().Add(in.pause)
	}()
	if d.command != nil {
		if err := handle(*d.command); err != nil {
			return fmt.Errorf("handle command %s of %s: %w", d.command.Name, d.command.Owner, err)
		}
	}
	done = true
	return nil
}
