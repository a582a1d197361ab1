package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/throughline-engine/throughline/events"
)

// maxOutboxBytes bounds the data of the events in an outbox, as maxWaiting bounds their number.
const maxOutboxBytes = 64 << 20

// ErrOutboxFull means that 65,536 events or 64 MiB of their data are waiting to be stored.
var ErrOutboxFull = errors.New("the outbox is full")

// An outbox holds events in order until the stream has them. One goroutine calls store, while others add.
type outbox struct {
	client *Client
	// holding keeps each event back until release is told of it.
	holding bool
	// stored is told of each event that the stream has taken, just before it leaves the outbox.
	stored func(e events.Event, duplicate bool)
	wake   chan struct{}

	mu    sync.Mutex
	queue []events.Event
	bytes int
	// These count events since the outbox was made: removed <= released <= removed + len(queue).
	removed, released int
	// emptied is closed when the queue next becomes empty. It is nil if the queue is empty.
	emptied chan struct{}
}

func (c *Client) newOutbox(stored func(e events.Event, duplicate bool)) *outbox {
	return &outbox{client: c, stored: stored, wake: make(chan struct{}, 1)}
}

// add takes an event that has an ID. A full outbox still takes a reply, since the game has done what was asked.
func (o *outbox) add(e events.Event) error {
	if err := validate(e); err != nil {
		return err
	}
	if !utf8.ValidString(e.ID) { // It would come back from a save as another id.
		return fmt.Errorf("id %.64q is not UTF-8", e.ID)
	}
	o.mu.Lock()
	if full := len(o.queue) >= maxWaiting || o.bytes+len(e.Data) > maxOutboxBytes; full && e.Name != events.Reply {
		defer o.mu.Unlock()
		return fmt.Errorf("%w: %d events are waiting to be stored", ErrOutboxFull, len(o.queue))
	}
	if len(o.queue) == 0 {
		o.emptied = make(chan struct{})
	}
	o.queue, o.bytes = append(o.queue, e), o.bytes+len(e.Data)
	added := o.removed + len(o.queue)
	o.mu.Unlock()
	if !o.holding {
		o.release(added)
	}
	return nil
}

// release lets go of the first count events that were ever added.
func (o *outbox) release(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.released = max(o.released, min(count, o.removed+len(o.queue)))
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// attempt runs f, and keeps back the events that it adds. If f fails or panics, they are taken out, but for any
// that were released meanwhile. Only the goroutine that adds may call it.
func (o *outbox) attempt(f func() error) error {
	holding, before, succeeded := o.holding, o.added(), false
	o.holding = true
	defer func() {
		if !succeeded {
			o.takeBack(before)
		}
		if o.holding = holding; !holding {
			o.release(o.added())
		}
	}()
	err := f()
	succeeded = err == nil
	return err
}

// takeBack removes the unreleased events after the first count that were ever added.
func (o *outbox) takeBack(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if from := max(count, o.released) - o.removed; from < len(o.queue) {
		for _, e := range o.queue[from:] {
			o.bytes -= len(e.Data)
		}
		o.queue = slices.Delete(o.queue, from, len(o.queue))
		o.noteIfEmpty()
	}
}

// added returns how many events were ever added.
func (o *outbox) added() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.removed + len(o.queue)
}

// contents returns the waiting events, and how many were ever added.
func (o *outbox) contents() (waiting []events.Event, added int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.queue), o.removed + len(o.queue)
}

// drain waits until the outbox is empty or ctx ends.
func (o *outbox) drain(ctx context.Context) error {
	o.mu.Lock()
	emptied := o.emptied
	o.mu.Unlock()
	if emptied == nil {
		return nil
	}
	select {
	case <-emptied:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// store sends events until ctx ends or the server refuses one for good. If that is the event's own fault, the
// event is dropped. It may be called again.
func (o *outbox) store(ctx context.Context) error {
	for ctx.Err() == nil {
		batch := o.next()
		if len(batch) == 0 {
			select {
			case <-o.wake:
			case <-ctx.Done():
			}
			continue
		}
		receipts := make([]Receipt, len(batch))
		for i, e := range batch {
			receipts[i].ID = e.ID
		}
		err := o.client.callUntilDone(ctx, "store events", func(ctx context.Context) error {
			return o.client.publishTogether(ctx, batch, receipts, 0)
		})
		if bad, ok := errors.AsType[*BatchError](err); ok {
			o.remove(bad.Index, bad.Index+1)
			return fmt.Errorf("dropped the event %s of %q: %w", batch[bad.Index].Name, batch[bad.Index].Owner, bad.Err)
		} else if err != nil {
			return err
		}
		for i, e := range batch {
			o.stored(e, receipts[i].Duplicate)
		}
		o.remove(0, len(batch))
	}
	return context.Cause(ctx)
}

// next returns the events that may be sent in one round trip.
func (o *outbox) next() []events.Event {
	o.mu.Lock()
	defer o.mu.Unlock()
	ready := o.queue[:o.released-o.removed]
	if len(ready) == 0 {
		return nil
	}
	return slices.Clone(ready[:independent(ready)])
}

func (o *outbox) remove(from, to int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.queue[from:to] {
		o.bytes -= len(e.Data)
	}
	// The gap is near the front, so the events before it move, and not all those after it.
	count := to - from
	copy(o.queue[count:], o.queue[:from])
	clear(o.queue[:count])
	o.queue, o.removed = o.queue[count:], o.removed+count
	o.noteIfEmpty()
}

// noteIfEmpty wakes drain, after events were removed. The caller holds mu.
func (o *outbox) noteIfEmpty() {
	if len(o.queue) == 0 {
		close(o.emptied)
		o.emptied = nil
	}
}
