package partition

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// queryWait and adminWait are how long a query and an operator wait for an owner's held inputs.
// While every partition plays, those are taken within a few commits.
const queryWait, adminWait = time.Second, 2 * time.Second

// A heldWait is one Request's wait for an owner's held inputs.
type heldWait struct {
	owner events.Owner
	limit time.Duration

	deadline time.Duration
	taken    func() bool
	// world is the one that taken asks. A reload replaces it.
	world *world.World
}

// done reports whether the owner has taken the events that were held when the wait began.
func (w *heldWait) done(p *Partition) bool {
	if w.world != p.world {
		w.world, w.taken, w.deadline = p.world, p.world.Taken(w.owner), p.after(w.limit)
	}
	return w.taken()
}

// over reports whether waiting is no more use. It must follow done.
func (w *heldWait) over(p *Partition) bool { return p.halt.begun() || p.reached(w.deadline) }

// readTaken is Read once an owner has taken its held events, or without them if that takes long.
func (c Client) readTaken(ctx context.Context, owner events.Owner, use func(*Partition, *world.World) error) error {
	wait := heldWait{owner: owner, limit: queryWait}
	return c.readWhen(ctx, func(p *Partition) bool {
		// If each query waited out a stall, those for other owners would get no turn.
		if wait.done(p) || p.stalled && p.stalledAt == p.world.SettledTo() {
			return true
		}
		if !wait.over(p) {
			return false
		}
		p.stalled, p.stalledAt = true, p.world.SettledTo()
		return true
	}, use)
}

// Export returns an owner as JSON once nothing is held for it, or refuses if that takes long.
func (c Client) Export(ctx context.Context, owner events.Owner) (exported []byte, _ error) {
	wait := heldWait{owner: owner, limit: adminWait}
	err := c.readWhen(ctx, func(p *Partition) bool {
		return wait.done(p) && !p.world.Waits(owner) || wait.over(p)
	}, func(_ *Partition, w *world.World) (err error) {
		exported, err = w.Export(owner)
		return err
	})
	return exported, err
}

// AwaitTaken waits a little for an owner to take its held events and repairs, and reports whether it has.
func (c Client) AwaitTaken(ctx context.Context, owner events.Owner) (taken bool, _ error) {
	wait := heldWait{owner: owner, limit: adminWait}
	err := c.await(ctx, func(p *Partition) bool {
		taken = wait.done(p)
		return taken || wait.over(p)
	})
	return taken, err
}
