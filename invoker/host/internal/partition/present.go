package partition

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// maxStale is how far behind the present the world's time may be when it answers a query. It is
// also the least time between the ticks that queries cause.
const maxStale = time.Second

// ReadOwner is Read once an owner has taken its due timers and held events. If use looks at the time
// and that is old, it is run again as of the present. Other queries thus cause no write.
func (c Client) ReadOwner(ctx context.Context, owner events.Owner, use func(*world.World) error) error {
	asked, stale := never, false
	read := func(p *Partition, w *world.World) error {
		if err := p.fireDue(owner); err != nil {
			return err
		}
		before := w.Runner.ClockReads
		err := use(w)
		if asked == never {
			asked = p.now.Uptime
			stale = err == nil && w.Runner.ClockReads != before && !p.atPresent(asked)
		}
		return err
	}
	if err := c.readTaken(ctx, owner, read); err != nil || !stale {
		return err
	}
	if err := c.await(ctx, func(p *Partition) bool { return p.atPresent(asked) }); err != nil {
		return err
	}
	return c.readTaken(ctx, owner, read)
}

// GlanceAtOwner is ReadOwner for a page that asks each second. It causes no tick, but goes by this
// process's clock, and so may show a deadline as passed that an event on its way will still meet.
func (c Client) GlanceAtOwner(ctx context.Context, owner events.Owner, use func(*world.World) error) error {
	return c.readTaken(ctx, owner, func(p *Partition, w *world.World) error {
		if err := p.fireDue(owner); err != nil {
			return err
		}
		if p.connection.reading(p) == nil || !p.hasRoom() || p.clocks.lastRead.more {
			return use(w) // Events may be waiting, so the time is rightly that of the last one read.
		}
		return w.Glance(p.clocks.steady.at(p.now), use)
	})
}

func (p *Partition) fireDue(owner events.Owner) error {
	if !p.hasRoom() {
		return nil
	}
	return p.world.FireDue(owner)
}

// A lastRead describes the latest event that a partition has read.
type lastRead struct {
	// at is an uptime.
	at time.Duration
	// more says that others were waiting behind it.
	more bool
}

// A clockRefresher publishes a tick when a query finds that the world's time is old. The time is
// not simply set from the machine's clock, since unread events may be from before a deadline that
// has passed. A tick comes after all of those, and is checked for a jump like any other event.
type clockRefresher struct {
	// sent says that there has been a tick. The latest was started at the uptime sentAt, when
	// ticksBefore had been read.
	sent, failed bool
	sentAt       time.Duration
	ticksBefore  uint64
}

// atPresent reports whether the world's time is as recent as it can be made for a query that came at
// an uptime. If not, a tick is on its way, which all waiting queries share.
func (p *Partition) atPresent(asked time.Duration) bool {
	s := p.connection.reading(p)
	if s == nil || !p.hasRoom() {
		return true // no tick would be read
	}
	// Behind a backlog, the time is rightly that of the last event read.
	if last := p.clocks.lastRead; last.at >= asked-maxStale && (last.more || p.clocks.ahead(p) >= -maxStale) {
		return true
	}
	r := &s.clockRefresher
	if r.sent && !r.failed && p.clocks.ticksRead == r.ticksBefore {
		return p.reached(r.sentAt + clockWait)
	}
	if r.sent && r.sentAt >= asked-maxStale {
		return true
	}
	*r = clockRefresher{sent: true, sentAt: p.now.Uptime, ticksBefore: p.clocks.ticksRead}
	s.startTick(p, func(err error) { r.failed = err != nil })
	return p.reached(r.sentAt + clockWait)
}
