package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const trimInterval = 2 * time.Second

// trimLoop bounds the disk used by both streams, and by what the store keeps for
// mending them.
func (p *partition) trimLoop(ctx context.Context, bus *streams.Bus) error {
	var trouble complaint
	// Old entries may say "published" of commands that are only now being sent
	// again, so nothing is forgotten until those have had time to reach the disk.
	resend, resent := p.store.Head().Issued, time.Now()
	return every(ctx, trimInterval, func() error {
		p.engine.checkpoint()
		now, head := time.Now(), p.store.Head()
		if err := p.trimStreams(ctx, bus, now); err == nil {
			trouble.clear()
		} else if ctx.Err() == nil {
			trouble.log(p.cfg.Logger, "cannot trim the streams", err)
			return nil
		}
		if first, _, err := bus.Bounds(ctx); err == nil {
			p.engine.trimLedger(first)
		}
		p.engine.trimPaid(ctx, bus)
		if head.Published < resend {
			resent = now
		}
		if safe := now.Add(-p.cfg.repairWindow()); resent.Before(safe) {
			return p.store.Forget(safe)
		}
		return nil
	})
}

// trimStreams is one partition's job, and goes by the one that is furthest behind.
func (p *partition) trimStreams(ctx context.Context, bus *streams.Bus, now time.Time) error {
	switch {
	case p.seat == nil:
		return bus.Trim(ctx, now, p.store.Head().Cursor.Sequence)
	case p.seat.index == coordinator:
		return bus.Trim(ctx, now, p.seat.slowest())
	}
	return nil
}
