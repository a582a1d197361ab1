package partition

import (
	"context"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// barrierWait bounds the wait for a barrier, since its publisher may die and a backlog may be long.
	barrierWait = 10 * time.Minute
	// publishWait outlasts an election in NATS.
	publishWait = 30 * time.Second
)

// A barrier is an event at which reading stops until a snapshot has begun.
type barrier struct {
	// name is empty unless a snapshot waits for one.
	name    string
	reached bool
}

// meet reports whether a barrier that has been read is the one awaited.
func (b *barrier) meet(name string) bool {
	b.reached = b.name != "" && b.name == name
	return b.reached
}

// Snapshot visits all the store's keys as of one entry, while play goes on. It returns that entry's
// head once it is durable and its commands are published.
func (c Client) Snapshot(ctx context.Context, visit record.Visit) (record.Head, error) {
	return c.snapshot(ctx, visit, Request{
		ready: func(p *Partition) bool { return p.commits.staged > 0 },
		run:   func(*Partition) error { return nil },
	})
}

// SnapshotAt is Snapshot of all that comes before the barrier of a name, and of nothing after it.
// The barrier must not be published until expected has been called. Play waits at the barrier for
// any broadcast that is under way. If a halt comes first, the snapshot is as of that.
func (c Client) SnapshotAt(ctx context.Context, name string, expected func(), visit record.Visit) (record.Head, error) {
	if err := c.do(ctx, func(p *Partition) { p.barrier = barrier{name: name} }); err != nil {
		return record.Head{}, err
	}
	lift := func(p *Partition) {
		if p.barrier.name == name {
			p.barrier = barrier{}
		}
	}
	defer c.driver.Post(action(lift))
	expected()
	return c.snapshot(ctx, visit, Request{
		timeout: barrierWait,
		ready: func(p *Partition) bool {
			return p.barrier.name != name || !p.commits.wanted && (p.barrier.reached && !p.backlog || p.halt.complete)
		},
		run: func(p *Partition) error {
			if p.barrier.name != name {
				return errors.New("another save has begun")
			}
			lift(p)
			return nil
		},
	})
}

// snapshot is as of the last entry that is staged when a Request runs.
func (c Client) snapshot(ctx context.Context, visit record.Visit, r Request) (head record.Head, _ error) {
	var entry uint64
	run := r.run
	r.run = func(p *Partition) error {
		err := run(p)
		if err == nil {
			p.commits.frozen++
			head, entry = p.commits.stagedHead, p.commits.staged
		}
		return err
	}
	if err := c.call(ctx, r); err != nil {
		return head, err
	}
	// The store calls thaw inside a transaction, for which Step may be waiting, so it must not wait for Step.
	frozen := true
	thaw := func() {
		if frozen {
			frozen = false
			c.driver.Post(action(func(p *Partition) { p.commits.frozen-- }))
		}
	}
	err := c.cfg.Store.WalkAll(thaw, func(key string, value []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(key, value)
	})
	if thaw(); err != nil {
		return head, err
	}
	head.Published = head.Issued
	err = c.call(ctx, Request{timeout: publishWait, ready: func(p *Partition) bool {
		return p.commits.durable >= entry && p.commits.head.Published >= head.Issued
	}})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = errors.New("the partition cannot commit, or cannot publish its commands")
	}
	return head, err
}
