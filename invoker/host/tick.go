package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// tickGap is the least time between two ticks, and so the grain of timers in a
// world with no other events.
const tickGap = 10 * time.Millisecond

// clockWait bounds how long a save waits for the clock to reach the present.
const clockWait = time.Second

// tickLoop publishes a tick when a timer is due. The Invoker's time is the
// stream's, so the timer fires only after every event that came before it.
func (p *partition) tickLoop(ctx context.Context, bus *streams.Bus) error {
	e := p.engine
	var trouble complaint
	// skew is the stream's clock less ours. Events are read after they are
	// stamped, so the greatest difference seen is the closest.
	var skew time.Duration
	for ctx.Err() == nil {
		now, due, entry, ticks := e.schedule()
		skew = max(skew, time.Until(now))
		moved := func() bool { return e.durable != entry }
		if !due.After(now) {
			_ = e.until(ctx, moved) // the loop checks ctx
			continue
		}
		if wait := time.Until(due) - skew; wait > 0 {
			alarm, cancel := context.WithTimeout(ctx, wait)
			_ = e.until(alarm, moved) // either way, look again
			cancel()
			continue
		}
		if _, err := bus.PublishReserved(ctx, streams.Tick, "", e.tick()); err != nil {
			if pause(ctx, retryWait) {
				trouble.log(p.cfg.Logger, "cannot publish a tick; timers wait", err)
			}
			continue
		}
		trouble.clear()
		_ = e.until(ctx, func() bool { return e.ticks != ticks }) // the loop checks ctx
		now, _, _, _ = e.schedule()
		skew = time.Until(now)
		pause(ctx, tickGap)
	}
	return nil
}

// schedule returns the Invoker's time and its next timer, with the counts of
// commits and ticks as of then.
func (e *engine) schedule() (now, due time.Time, durable, ticks uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	due, err := e.inv.NextDue()
	if err != nil {
		e.changed(err)
	}
	return e.inv.Now(), due, e.durable, e.ticks
}

// catchUpClock commits the present time, which a quiet world has not been told, so
// that a picture has each timer's true time left.
func (p *partition) catchUpClock(ctx context.Context) error {
	e := p.engine
	_, _, _, ticks := e.schedule()
	wait, cancel := context.WithTimeout(ctx, clockWait)
	defer cancel()
	if bus := p.bus.Load(); bus != nil {
		if _, err := bus.PublishReserved(wait, streams.Tick, "", e.tick()); err == nil {
			_ = e.until(wait, func() bool { return e.ticks != ticks }) // behind a backlog, the clock is rightly behind too
		}
	}
	return e.sync(ctx)
}
