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
	// maxPause is the most that a busy partition lets events gather between two reads.
	maxPause = 200 * time.Millisecond
	// enoughEvents are worth a commit of their own, so there is no pause while so many have come.
	enoughEvents = 256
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
			r.fetchAt = p.after(r.pause(p.cfg.Share.Count, p.commits.took))
		})
	}
	return stepped
}

// pause returns how long to let events gather after the batch that has just been fetched.
//
// A commit in a cluster costs as much as dozens of events. So a busy partition waits for as long as
// the others would take to commit once each, and all together commit about as often as a single one.
// Events that come singly never wait, and neither do rounds of reports.
func (r *reader) pause(partitions int, commitTime time.Duration) time.Duration {
	if partitions < 2 || uint64(len(r.batch))+r.waiting >= enoughEvents {
		return 0
	}
	played := 0
	for i := range r.batch {
		if !strings.HasPrefix(r.batch[i].Name, backend.ReservedPrefix) {
			played++
		}
	}
	others := max(0, min(played, partitions)-1)
	return min(time.Duration(others)*commitTime, maxPause)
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
