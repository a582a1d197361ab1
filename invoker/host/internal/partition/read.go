package partition

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// A reader fetches a batch of events, and steps them as the partition has room.
type reader struct {
	// While busy is set, the other fields belong to the Task.
	busy bool
	// from is opened by the first fetch, at the events after the sequence in after.
	from  backend.Reader
	after uint64
	// batch is what is left to step, and waiting is how many events the stream held behind it.
	batch   []events.Event
	waiting uint64
}

// advance reports whether it has stepped any event.
func (r *reader) advance(p *Partition, s *session) (stepped bool) {
	if r.busy {
		return false
	}
	for ; len(r.batch) > 0 && p.hasRoom(); r.batch = r.batch[1:] {
		p.deliver(&r.batch[0], r.waiting+uint64(len(r.batch)-1))
		stepped = true
	}
	if len(r.batch) == 0 {
		r.busy = true
		s.start(p, "read", func(ctx context.Context, c Client) error { return r.fetch(ctx, c.cfg, s.bus) }, func(err error) {
			if r.busy = false; err != nil {
				p.connection.fail(p, err)
			}
		})
	}
	return stepped
}

func (r *reader) fetch(ctx context.Context, cfg *Config, bus backend.Bus) (err error) {
	for {
		if r.from == nil {
			r.from, err = bus.ReadPartition(ctx, cfg.Share, r.after)
		}
		if err == nil {
			r.batch, r.waiting, err = r.from.Next()
		}
		gap, found := errors.AsType[*backend.GapError](err)
		if !found {
			return err
		}
		if !cfg.AcceptLoss {
			return &backend.LossError{Cause: gap}
		}
		// A former holder finds a gap too, where its successor has read and trimmed.
		if err = cfg.Log.Check(ctx); err != nil {
			return err
		}
		cfg.Logger.Warn("accepted a loss", "cause", gap)
		r.from, r.after = nil, gap.To
	}
}
