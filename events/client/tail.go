package client

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// readAfter passes on every message of the command stream after a position, until something fails. It uses
// no filter, so that any gap is plain to see.
func (c *Client) readAfter(ctx context.Context, at Position, take func(entry) error) error {
	opening, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	r, err := c.open(opening, at)
	if err != nil {
		return err
	}
	defer r.close()
	if err := c.check(opening, at); err != nil {
		return err
	}
	return r.tail(ctx, func(e entry) error {
		if e.at.sequence != at.sequence+1 {
			return finalError{fmt.Errorf("%w: message %d is gone", ErrTrimmed, at.sequence+1)}
		}
		at = e.at
		return take(e)
	})
}

// tail passes on the reader's entries until something fails. A lost connection is a failure: the server does
// not repeat what was on its way, and no later message may come to show the gap.
func (r *reader) tail(ctx context.Context, take func(entry) error) error {
	conn := r.client.conn
	changed := conn.StatusChanged(nats.RECONNECTING)
	defer conn.RemoveStatusListener(changed)
	connected, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-changed:
			cancel()
		case <-connected.Done():
		}
	}()
	err := each(connected, r, func(msg jetstream.Msg) error {
		e, err := r.entry(msg)
		if err != nil {
			return err
		}
		return take(e)
	})
	if connected.Err() != nil && ctx.Err() == nil {
		return errInterrupted
	}
	return err
}
