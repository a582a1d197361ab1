package partition

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const (
	// pausePerEvent makes pauses grow to their limit in a partition that has over 500 events a second.
	pausePerEvent = 2 * time.Millisecond
	// The limit holds busy partitions to about 100 commits a second between them, if it is below maxPause.
	pausePerPartition, maxPause = 10 * time.Millisecond, 200 * time.Millisecond
	// gatheredEvents is the fewest waiting events that one of several partitions reads before it
	// commits or pauses, so that all that gathered in a pause go into one commit.
	gatheredEvents = 64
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
	// fetchAt is the end of the pause after the last fetch.
	fetchAt time.Duration
	pacer   pacer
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
	if len(r.batch) == 0 && p.reached(r.fetchAt) {
		r.busy = true
		s.start(p, "read", func(ctx context.Context, c Client) error { return r.fetch(ctx, c.cfg, s.bus) }, func(err error) {
			if r.busy = false; err != nil {
				p.connection.fail(p, err)
			}
			r.fetchAt = p.after(r.pacer.pauseAfter(r.batch, r.waiting, p.cfg.Share.Count))
		})
	}
	return stepped
}

// A pacer has one of several partitions pause between reads while it is busy. A commit in a cluster
// costs as much as dozens of events, and without pauses each partition would commit as often as a single one.
type pacer struct {
	// gathered counts the game's events since the last pause, and last is how long that was.
	gathered int
	last     time.Duration
}

// pauseAfter returns how long to let events gather after a batch. Events that come singly bring
// no pause, and neither do rounds of reports or a backlog.
func (p *pacer) pauseAfter(batch []events.Event, waiting uint64, partitions int) time.Duration {
	if partitions < 2 {
		return 0
	}
	for i := range batch {
		if !strings.HasPrefix(batch[i].Name, backend.ReservedPrefix) {
			p.gathered++
		}
	}
	if waiting >= gatheredEvents {
		return 0
	}
	// Events come in bursts, so one small batch only halves the pause.
	gathered, most := p.gathered, min(time.Duration(partitions)*pausePerPartition, maxPause)
	p.gathered, p.last = 0, min(max(time.Duration(gathered-1)*pausePerEvent, p.last/2), most)
	if gathered == 0 {
		return 0
	}
	return p.last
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
