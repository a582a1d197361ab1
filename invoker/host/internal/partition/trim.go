package partition

import (
	"context"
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
		if c.cfg.Share.Index == backend.Coordinator {
			err = s.bus.Trim(ctx, now, c.cfg.SlowestCursor())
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
		return err
	}, func(err error) {
		if forgetErr != nil {
			p.changed(forgetErr)
		} else if t.finish(p, "cannot trim the streams", err) {
			p.outcomes.trim(p, firstEvent)
			p.paid.trim(p, firstCommand)
		}
		t.retryAt = p.after(trimInterval)
	})
}
