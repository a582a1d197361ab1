package invoker

import (
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// HandleLive gives a live message, such as a zone's sense, to its owner. now is as for
// [Invoker.Think]; a game that calls Update passes the zero time.
func (inv *Invoker) HandleLive(m LiveMessage, now time.Time) error {
	return inv.call(func(w *world.World) error { return w.HandleLive(m, now) })
}

// Live returns the live messages sent since the last call, in order.
func (inv *Invoker) Live() []LiveMessage { return must(inv, (*world.World).Live) }

// Think lets residents do up to limit pieces of what is due by now, and returns when more will
// be, or the zero time for never. A host passes the wall clock: brains need no tick, and the
// clock of durable timers stays the stream's.
func (inv *Invoker) Think(now time.Time, limit int) (next time.Time, err error) {
	return ask(inv, func(w *world.World) (time.Time, error) { return w.Think(now, limit) })
}

// NextThink returns when a resident next wants [Invoker.Think], or the zero time.
func (inv *Invoker) NextThink() time.Time { return must(inv, (*world.World).NextThink) }
