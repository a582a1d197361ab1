package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// tickGap is the least time between two ticks, and so the grain of timers in a
// world with no other events.
const tickGap = 10 * time.Millisecond

// clockWait bounds how long a save waits for the clock to reach the present.
const clockWait = time.Second

// maxTickWait is the most time between two ticks while a timer runs. Without them, a quiet
// world would take a step back of the stream's clock for less time having passed.
const maxTickWait = 30 * time.Second

// tickLoop publishes a tick when a timer is due. The Invoker's time is the
// stream's, so the timer fires only after every event that came before it.
func (p *partition) tickLoop(ctx context.Context, bus *streams.Bus) error {
	e := p.engine
	var trouble complaint
	// skew is the world's calendar less our clock. Events are read after they are
	// stamped, so the greatest difference seen is the closest.
	var skew time.Duration
	// A world that is ahead of our clock needs a stamp to show which of the two is wrong.
	doubted := e.schedule().ahead > maxJitter
	ticked := time.Now()
	for ctx.Err() == nil {
		s := e.schedule()
		skew = max(skew, s.ahead)
		moved := func() bool { return e.durable != s.durable }
		if !doubted && s.left <= 0 {
			_ = e.until(ctx, moved) // the loop checks ctx
			ticked = time.Now()
			continue
		}
		if wait := min(s.left+s.ahead-skew, maxTickWait-time.Since(ticked)); !doubted && wait > 0 {
			alarm, cancel := context.WithTimeout(ctx, wait)
			_ = e.until(alarm, moved) // either way, look again
			cancel()
			continue
		}
		if _, err := bus.PublishReserved(ctx, backend.Tick, "", e.tick()); err != nil {
			if pause(ctx, retryWait) {
				trouble.log(p.cfg.Logger, "cannot publish a tick; timers wait", err)
			}
			continue
		}
		trouble.clear()
		_ = e.until(ctx, func() bool { return e.ticks != s.ticks }) // the loop checks ctx
		skew, ticked, doubted = e.schedule().ahead, time.Now(), false
		pause(ctx, tickGap)
	}
	return nil
}

// A schedule is the Invoker's time, with the counts of commits and ticks as of then.
type schedule struct {
	// ahead is its calendar less the host's clock.
	ahead time.Duration
	// left is how long its next timer has, which is not positive if that is due or none runs.
	left           time.Duration
	durable, ticks uint64
}

// schedule also asks for work on a timer that other partitions' events have made due.
func (e *engine) schedule() schedule {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.inv.Now()
	s := schedule{ahead: now.Sub(e.clocks.host.now()), durable: e.durable, ticks: e.ticks}
	switch due, err := e.inv.NextDue(); {
	case err != nil:
		e.changed(err)
	case due.After(now):
		s.left = due.Sub(now)
	case !due.IsZero():
		e.backlog = true
		e.moved.Broadcast()
	}
	return s
}

// catchUpClock commits the present time, which a quiet world has not been told, so
// that a picture has each timer's true time left.
func (p *partition) catchUpClock(ctx context.Context) error {
	e := p.engine
	ticks := e.schedule().ticks
	wait, cancel := context.WithTimeout(ctx, clockWait)
	defer cancel()
	if bus := p.bus.Load(); bus != nil {
		if _, err := bus.PublishReserved(wait, backend.Tick, "", e.tick()); err == nil {
			_ = e.until(wait, func() bool { return e.ticks != ticks }) // behind a backlog, the clock is rightly behind too
		}
	}
	return e.sync(ctx)
}
