package invoker

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// These methods are for a program that keeps the world in a [Source] of its own.

// Changed reports whether a Flush would have anything but the time to save.
func (inv *Invoker) Changed() bool { return inv.world().Changed() }

// Flush ends a batch for an Invoker with a Source.
func (inv *Invoker) Flush() Batch { return must(inv, (*world.World).Flush) }

// Evict drops from memory the flushed owners that have had no event or query since the last
// call, and returns how many owners remain. No node can tell.
func (inv *Invoker) Evict() (resident int) { return must(inv, (*world.World).Evict) }

// Work takes due timers and unfinished broadcasts to at most limit owners, and reports whether
// any may be left. A host flushes between calls, which is how a large broadcast spans many
// commits in bounded memory.
func (inv *Invoker) Work(limit int) (more bool, err error) {
	return ask(inv, func(w *world.World) (bool, error) { return w.Work(limit) })
}

// Unsent holds back the timeout of a request until [Invoker.Sent]. A host calls it at start-up
// for the requests left in its outbox; new ones are held anyway.
func (inv *Invoker) Unsent(request events.Command) {
	must(inv, func(w *world.World) (none struct{}) { w.Unsent(request); return none })
}

// Sent tells an Invoker with a Source when a request reached the game, which is when its
// timeout starts.
func (inv *Invoker) Sent(request events.Command, at time.Time) error {
	return inv.call(func(w *world.World) error { return w.Sent(request, at) })
}
