package partition

import (
	"context"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// Load replaces the world. With play paused and all of it durable, it calls saveOld, and then
// swap, which must replace the store's keys and set [record.LoadedKey]. It returns once the new
// world has committed world.loaded. If ctx ends after the swap, the load still completes.
func (c Client) Load(ctx context.Context, saveOld, swap func() error) error {
	if err := c.CatchUpClock(ctx); err != nil {
		return err
	}
	err := c.whilePaused(ctx, func() error {
		if err := c.durably(ctx, Request{run: (*Partition).checkNotHalted}); err != nil {
			return err
		}
		if err := saveOld(); err != nil {
			return err
		}
		return c.call(ctx, Request{
			ready: func(p *Partition) bool { return p.commits.idle() },
			run:   func(p *Partition) error { return p.swapWorld(swap) },
		})
	})
	if err != nil {
		return err
	}
	return c.durably(ctx, Request{ready: func(p *Partition) bool { return p.loaded == "" }, run: func(*Partition) error { return nil }})
}

func (p *Partition) swapWorld(swap func() error) error {
	if p.stopping {
		return ErrStopped
	}
	err := swap()
	if err == nil {
		err = p.openWorld()
	}
	if p.changed(err); err != nil {
		return backend.LocalError{Err: err}
	}
	// The next session moves the cursor to the stream's end, and tells the game.
	p.connection.close(p)
	return nil
}

// whilePaused runs work while no event, timer or brain is stepped.
func (c Client) whilePaused(ctx context.Context, work func() error) error {
	if err := c.do(ctx, func(p *Partition) { p.paused++ }); err != nil {
		return err
	}
	defer c.driver.Post(action(func(p *Partition) { p.paused-- }))
	return work()
}
