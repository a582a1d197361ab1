package partition

import (
	"context"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// A Driver is whatever calls Step.
type Driver interface {
	// Call gives a Request to Step, and returns the error of its Reply. If ctx ends first, it
	// gives Step a Wake, which then replies.
	Call(ctx context.Context, r *Request) error
	// Post gives an input to Step soon, and does not wait for that.
	Post(Input)
}

// A Client reaches a Partition from outside Step. It is as safe for concurrent use as its Driver.
type Client struct {
	cfg    *Config
	driver Driver
}

// Client returns one that goes through the partition's driver.
func (p *Partition) Client(d Driver) Client { return Client{cfg: p.cfg, driver: d} }

func (c Client) call(ctx context.Context, r Request) error {
	r.ctx = ctx
	return c.driver.Call(ctx, &r)
}

func (c Client) try(ctx context.Context, run func(*Partition) error) error {
	return c.call(ctx, Request{run: run})
}

func (c Client) do(ctx context.Context, run func(*Partition)) error {
	return c.try(ctx, func(p *Partition) error { run(p); return nil })
}

func (c Client) await(ctx context.Context, ready func(*Partition) bool) error {
	return c.call(ctx, Request{ready: ready})
}

// durably runs a Request, and then waits until all that it saw or did is on disk.
func (c Client) durably(ctx context.Context, r Request) error {
	run := r.run
	var entry, durable uint64
	r.run = func(p *Partition) error {
		err := run(p)
		entry, durable = p.commits.latest(), p.commits.durable
		return err
	}
	err := c.call(ctx, r)
	if durable >= entry || errors.As(err, new(backend.LocalError)) {
		return err
	}
	return errors.Join(err, c.await(ctx, func(p *Partition) bool { return p.commits.durable >= entry }))
}

// Sync waits until everything that has been stepped so far is durable.
func (c Client) Sync(ctx context.Context) error {
	return c.durably(ctx, Request{run: func(*Partition) error { return nil }})
}

// Read runs use on the Invoker, and waits until all that it saw is durable. An error other than an
// [invoker.QueryError] is taken for the store's, and stops the partition.
func (c Client) Read(ctx context.Context, use func(*world.World) error) error {
	return c.readWhen(ctx, func(*Partition) bool { return true }, func(_ *Partition, w *world.World) error { return use(w) })
}

func (c Client) readWhen(ctx context.Context, ready func(*Partition) bool, use func(*Partition, *world.World) error) error {
	return c.durably(ctx, Request{
		// Between a load and its first commit the clock is the save's, and timers set would be wrong.
		ready: func(p *Partition) bool { return p.loaded == "" && ready(p) },
		run: func(p *Partition) error {
			if p.halt.complete {
				return p.used(p.halt.read(p, func(w *world.World) error { return use(p, w) }), false)
			}
			return p.used(use(p, p.world), false)
		},
	})
}

// Change is Read for work that makes commands, so it first waits for room as an event does.
func (c Client) Change(ctx context.Context, use func(*world.World) error) error {
	return c.durably(ctx, unlessHalted(Request{ready: (*Partition).hasRoom, run: func(p *Partition) error { return p.used(use(p.world), true) }}))
}

// Erase ends an owner's trees and deletes its data.
func (c Client) Erase(ctx context.Context, owner events.Owner) error {
	return c.durably(ctx, unlessHalted(Request{ready: (*Partition).hasRoom, run: func(p *Partition) error {
		err := p.world.Erase(owner)
		if err == nil {
			err = p.paid.erase(owner)
		}
		return p.used(err, true)
	}}))
}

// used follows a Client's use of the Invoker, and returns the error for that Client.
func (p *Partition) used(err error, commit bool) error {
	if _, refused := errors.AsType[*invoker.QueryError](err); err != nil && !refused {
		p.changed(err)
		return backend.LocalError{Err: err}
	}
	if commit || p.world.Changed() {
		p.backlog = true
		p.changed(nil)
	}
	return err
}

// Residents returns the owners of a kind that stay in memory.
func (c Client) Residents(ctx context.Context, kind string) (owners []events.Owner, _ error) {
	err := c.do(ctx, func(p *Partition) { owners = p.world.Residents(kind) })
	return owners, err
}

// AwaitAnswered waits until an event has been read, and the commands up to then published.
func (c Client) AwaitAnswered(ctx context.Context, sequence uint64) error {
	read := func(p *Partition) bool { return p.commits.head.Cursor.Sequence >= sequence }
	err := c.call(ctx, Request{
		ready: func(p *Partition) bool { return read(p) || p.halt.begun() },
		run: func(p *Partition) error {
			if read(p) {
				return nil
			}
			return ErrHalted
		},
	})
	if err == nil {
		err = c.Sync(ctx)
	}
	if err != nil {
		return err
	}
	issued := c.cfg.Store.Head().Issued
	return c.await(ctx, func(p *Partition) bool { return p.commits.head.Published >= issued })
}

// A Status says how far a partition has got.
type Status struct {
	// Ready says that events are being read.
	Ready bool
	// Halted says that none will be until the halt is lifted.
	Halted bool
	// Cursor is the sequence of the last event up to which all are committed.
	Cursor uint64
	// Outbox counts the committed commands that are not published, and the messages that are not delivered.
	Outbox uint64
	// OutboxAge is that of the oldest of those commands.
	OutboxAge      time.Duration
	OwnersInMemory int
	// OwnerBytes estimates the memory that those take.
	OwnerBytes int
	// Digest is that of the content that it plays.
	Digest string
}

// Status returns it as of one moment, so that no lag and no outbox means that all is sent.
func (c Client) Status(ctx context.Context) (status Status, _ error) {
	err := c.do(ctx, func(p *Partition) {
		stored := p.cfg.Store.Head()
		readBack, written := p.world.MessageNumbers()
		status.Cursor, status.OwnersInMemory = stored.Cursor.Sequence, p.world.Loaded()
		status.OwnerBytes, status.Digest = p.world.LoadedBytes(), p.content.Digest
		status.Outbox = stored.Issued - p.commits.head.Published + written - readBack
		if p.commits.idle() {
			status.Cursor = p.commits.head.Cursor.Sequence // it may have passed others' events, which need no commit
		}
		status.Ready = p.connection.reading(p) != nil
		if status.Halted = p.halt.begun(); status.Halted {
			status.Ready, status.Outbox = false, stored.Issued-p.commits.head.Published // Messages wait with their senders.
		}
		if p.outbox.len > 0 {
			status.OutboxAge = max(p.now.Wall.Sub(p.outbox.batches[0][0].At), 0)
		}
	})
	return status, err
}
