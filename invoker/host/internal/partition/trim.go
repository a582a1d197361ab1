package partition

import (
	"context"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const trimInterval = 2 * time.Second

// A trimmer bounds the disk used by both streams, and by what the store keeps to repair them.
type trimmer struct {
	retrier
	// Old entries may say "published" of commands that are only now being sent again. So nothing
	// is forgotten until those up to resend have had time to reach the stream's disk.
	resend uint64
	// resentAt is the last time at which some of them were still unpublished.
	resentAt time.Duration
	room     eventRoom
}

// An eventRoom tells an event stream that stays full from one that is only busy.
type eventRoom struct {
	// exhausted is set once two trims in a row find it full with no event read or removed between
	// them, and cleared by one that finds room.
	exhausted bool
	// The rest is what the last trim found.
	full          bool
	first, cursor uint64
}

func (r *eventRoom) observe(p *Partition, full bool, first uint64) {
	cursor := p.commits.head.Cursor.Sequence
	exhausted := full && (r.exhausted || r.full && first == r.first && cursor == r.cursor)
	switch {
	case exhausted && !r.exhausted:
		p.cfg.Logger.Error(backend.ErrFull.Error())
	case r.exhausted && !exhausted:
		p.cfg.Logger.Info("the event stream has room again")
	}
	*r = eventRoom{exhausted: exhausted, full: full, first: first, cursor: cursor}
}

func newTrimmer(p *Partition) trimmer {
	return trimmer{retrier: retrier{retryAt: p.after(trimInterval)}, resend: p.cfg.Store.Head().Issued, resentAt: p.now.Uptime}
}

func (t *trimmer) advance(p *Partition, s *session) {
	if !t.free(p) {
		return
	}
	p.commits.checkpoint()
	if p.cfg.Store.Head().Published < t.resend {
		t.resentAt = p.now.Uptime
	}
	now, mayForget, withholding := p.now.Wall, p.now.Uptime-t.resentAt > p.cfg.RepairWindow, p.paid.through != 0
	forgetBefore := p.clocks.entries.at(p.now).Add(-p.cfg.RepairWindow)
	var firstEvent, firstCommand uint64
	var forgetErr error
	t.busy = true
	s.start(p, "trim", func(ctx context.Context, c Client) (err error) {
		var trimErr error
		if c.cfg.Share.Index == backend.Coordinator {
			trimErr = s.bus.Trim(ctx, now, c.cfg.SlowestCursor())
		}
		// A full stream is reported after the rest of the work.
		if !errors.Is(trimErr, backend.ErrFull) {
			err = trimErr
		}
		if err == nil && mayForget {
			forgetErr = c.cfg.Store.Forget(forgetBefore)
		}
		if err == nil {
			firstEvent, _, err = s.bus.Bounds(ctx)
		}
		if err == nil && withholding {
			firstCommand, _, err = s.bus.CommandBounds(ctx)
		}
		if err == nil {
			return trimErr
		}
		return err
	}, func(err error) {
		full := errors.Is(err, backend.ErrFull)
		if full {
			err = nil
		}
		if forgetErr != nil {
			p.changed(forgetErr)
		} else if t.finish(p, "cannot trim the streams", err) {
			t.room.observe(p, full, firstEvent)
			p.outcomes.trim(p, firstEvent)
			p.paid.trim(p, firstCommand)
		}
		t.retryAt = p.after(trimInterval)
	})
}
