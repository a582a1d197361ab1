package partition

import (
	"context"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func (Shutdown) apply(p *Partition) {
	if p.stopping {
		return
	}
	if p.connection.reading(p) == nil {
		p.connection.close(p)
	}
	p.stopping, p.effects = true, append(p.effects, Reading{})
	p.start(p.ctx, "shutdown", drain, p.stop)
}

// drain finishes the work on what has been read. Commands that cannot be published in time stay
// in the store for the next start.
func drain(ctx context.Context, c Client) error {
	if err := c.Sync(ctx); err != nil {
		return err
	}
	// The wait may run out. Any other error is met again by the last commit.
	_ = c.call(ctx, Request{timeout: backend.DrainWait, ready: func(p *Partition) bool {
		return p.outbox.len == 0 || p.connection.session == nil
	}})
	return c.durably(ctx, Request{run: func(p *Partition) error { p.commits.checkpoint(); return nil }})
}
