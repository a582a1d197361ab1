package partition

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// reloadWait bounds each wait of a reload for a commit.
const reloadWait = 30 * time.Second

// Content is what a partition plays.
type Content struct {
	Definitions []nodes.Definition
	// Digest identifies the files that the definitions were loaded from, and is empty if there are none.
	Digest string
}

// A RefusedError says why a world cannot be opened with some content.
type RefusedError struct{ error }

// CheckContent returns the error with which a start would refuse some definitions. It only reads
// the store, so play goes on.
func (c Client) CheckContent(ctx context.Context, definitions *catalog.Catalog) error {
	if err := c.CheckNotHalted(ctx); err != nil {
		return err
	}
	if _, err := world.Open(definitions, c.cfg.Share, world.Config{Source: c.cfg.Store}); err != nil {
		return RefusedError{err}
	}
	return nil
}

// Reload is a restart that keeps the session and the outbox. With play paused and all of it durable,
// it opens the store's world again under new content. After an error the former content plays on.
// Content with the digest of the present one changes nothing. Only one Reload may run at a time.
func (c Client) Reload(ctx context.Context, content Content) error {
	var same bool
	if err := c.do(ctx, func(p *Partition) { same = p.content.Digest == content.Digest }); err != nil || same {
		return err
	}
	// Extensions keep state in a catalog, so each partition has its own.
	compiled, err := catalog.New(content.Definitions, exec.Builtins())
	if err != nil {
		return RefusedError{err}
	}
	return c.whilePaused(ctx, func() error {
		err := c.call(ctx, unlessHalted(Request{
			timeout: reloadWait,
			ready:   func(p *Partition) bool { return p.loaded == "" },
			run:     func(p *Partition) error { p.world.SaveResidents(); p.changed(nil); return nil },
		}))
		if err != nil {
			return err
		}
		return c.call(ctx, Request{
			timeout: reloadWait,
			ready:   func(p *Partition) bool { return p.commits.idle() },
			run:     func(p *Partition) error { return p.swapContent(content, compiled) },
		})
	})
}

func (p *Partition) swapContent(content Content, compiled *catalog.Catalog) error {
	if p.stopping {
		return ErrStopped
	}
	former := p.world
	next, err := p.newWorld(compiled, content.Digest, former.Now())
	if err != nil {
		return RefusedError{err}
	}
	next.Succeed(former)
	p.content = content
	if err = p.adopt(next); err != nil {
		err = backend.LocalError{Err: err}
	}
	p.changed(err)
	return err
}
