package partition

import (
	"context"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const (
	// tickGap is the least time between two ticks, and so the grain of timers in a world with
	// no other events.
	tickGap = 10 * time.Millisecond
	// maxTickWait is the most time between two ticks while a timer runs. Without them, a quiet
	// world would take a step back of the stream's clock for less time having passed.
	maxTickWait = 30 * time.Second
	// clockWait bounds how long a save waits for the clock to reach the present.
	clockWait = time.Second
)

// A ticker publishes a tick when a timer is due. The Invoker's time is the stream's, so the timer
// fires only after every event that came before the tick.
type ticker struct {
	retrier
	// awaited, unless it is zero, is the count of ticks read that ends the wait for the last one sent.
	awaited uint64
	// skew is the world's calendar less the steady clock. Events are read after they are stamped,
	// so the greatest difference seen is the closest.
	skew time.Duration
	// doubted says that the world is ahead of this machine, and needs a stamp to show which is wrong.
	doubted bool
	// tickBy is the latest time for the next tick, or never while no timer runs.
	tickBy time.Duration
	// The timers are looked at again at lookAt, or when the count of durable entries passes seen.
	lookAt time.Duration
	seen   uint64
}

func newTicker(p *Partition) ticker {
	return ticker{doubted: p.clocks.ahead(p) > maxJitter, tickBy: never}
}

func (t *ticker) advance(p *Partition, s *session) {
	if t.busy || p.halt.begun() || p.clocks.ticksRead < t.awaited {
		return
	}
	if t.awaited != 0 {
		t.awaited, t.skew, t.doubted, t.tickBy = 0, p.clocks.ahead(p), false, never
		t.retryAt = p.after(tickGap)
	}
	if !t.free(p) || t.seen == p.commits.durable && !p.reached(t.lookAt) {
		return
	}
	if t.seen, t.lookAt = p.commits.durable, t.nextTick(p); !p.reached(t.lookAt) {
		return
	}
	t.busy = true
	awaited := p.clocks.ticksRead + 1
	s.startTick(p, func(err error) {
		if t.finish(p, "cannot publish a tick; timers wait", err) {
			t.awaited = awaited
		}
	})
}

// nextTick returns when a tick is needed. It also asks for work on a timer that other
// partitions' events have made due.
func (t *ticker) nextTick(p *Partition) time.Duration {
	t.skew = max(t.skew, p.clocks.ahead(p))
	due, err := p.world.NextDue()
	if err != nil {
		p.changed(err)
	}
	running := due.After(p.world.Now())
	p.backlog = p.backlog || !running && !due.IsZero()
	switch {
	case t.doubted:
		return p.now.Uptime
	case !running:
		t.tickBy = never
		return never
	}
	t.tickBy = min(t.tickBy, p.after(maxTickWait))
	return min(t.tickBy, p.after(min(due.Sub(p.clocks.steady.at(p.now).Add(t.skew)), maxTickWait)))
}

// tickData tells this partition's ticks from those of others.
func (cfg *Config) tickData() string { return strconv.Itoa(cfg.Share.Index) }

func (s *session) startTick(p *Partition, done func(error)) {
	s.start(p, "tick", func(ctx context.Context, c Client) error {
		_, err := s.bus.PublishReserved(ctx, backend.Tick, "", []byte(c.cfg.tickData()))
		return err
	}, done)
}

// CatchUpClock commits the present time, which a quiet world has not been told, so that a save
// has each timer's true time left.
func (c Client) CatchUpClock(ctx context.Context) error {
	var before uint64
	var failed bool
	err := c.do(ctx, func(p *Partition) {
		before = p.clocks.ticksRead
		if s := p.connection.reading(p); s != nil && !p.halt.begun() {
			s.startTick(p, func(err error) { failed = err != nil })
		}
	})
	if err != nil {
		return err
	}
	// Behind a backlog the wait runs out, and the clock is rightly behind too. Sync reports any other error.
	_ = c.call(ctx, Request{timeout: clockWait, ready: func(p *Partition) bool {
		return p.clocks.ticksRead != before || failed || p.halt.begun() || p.connection.reading(p) == nil
	}})
	return c.Sync(ctx)
}
