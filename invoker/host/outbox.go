package host

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// publishLoop keeps the command stream up with the outbox. It retries by itself,
// so that a full stream does not stop the trimming that would make room.
func (p *partition) publishLoop(ctx context.Context, bus *streams.Bus, pub backend.Publisher) error {
	var trouble complaint
	for {
		var err error
		if pub == nil {
			pub, err = p.resumeCommands(ctx, bus)
		}
		if err == nil {
			err = p.publishSome(ctx, pub)
		}
		switch {
		case err == nil:
			trouble.clear()
			continue
		case ctx.Err() != nil:
			return nil
		case final(err):
			return err
		}
		pub = nil
		trouble.log(p.cfg.Logger, "cannot publish commands; retrying", err)
		if !pause(ctx, retryWait) {
			return nil
		}
	}
}

func (p *partition) publishSome(ctx context.Context, pub backend.Publisher) error {
	idle := ctx
	if at := pub.RenewAt(); !at.IsZero() {
		var cancel context.CancelFunc
		idle, cancel = context.WithDeadline(ctx, at)
		defer cancel()
	}
	e := p.engine
	e.mu.Lock()
	if err := e.await(idle, func() bool { return e.outbox.len > 0 }); err != nil {
		e.mu.Unlock()
		if errors.Is(err, context.DeadlineExceeded) {
			return pub.Renew(ctx)
		}
		return err
	}
	// Only this goroutine takes from the outbox, so these stay at its front.
	commands, writer, first := e.outbox.front(), e.head.Writer, e.head.Published+1
	e.mu.Unlock()
	if err := pub.Publish(ctx, writer, first, commands); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published(len(commands))
	return nil
}

// published drops the first n of the outbox, and starts the timeouts of the
// requests among them. It asks for no commit otherwise: the stream itself says
// how far publishing got, and head.Published rides on the next entry.
func (e *engine) published(n int) {
	now := e.clocks.host.now()
	if e.loaded != "" {
		e.inv.Rebase(now) // or the time since the save would pass in the loaded world
	}
	e.outbox.drop(n, func(cmd *events.Command) {
		if cmd.Request {
			e.changed(e.inv.Sent(*cmd, now))
		}
	})
	e.head.Published += uint64(n)
	e.moved.Broadcast()
}

// requeue puts commands back at the front of the outbox.
func (e *engine) requeue(commands []events.Command) {
	for _, cmd := range commands {
		if cmd.Request {
			e.inv.Unsent(cmd)
		}
	}
	e.outbox.pushFront(commands)
}

// checkpoint commits head.Published if no entry has carried it.
func (e *engine) checkpoint() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.store.Head() != e.head {
		e.changed(nil)
	}
}

// drain is the clean stop, once nothing more is being read. Commands that cannot
// be published in time stay in the store for the next start.
func (e *engine) drain(ctx context.Context) error {
	if err := e.sync(ctx); err != nil {
		return err
	}
	grace, cancel := context.WithTimeout(ctx, drainWait)
	defer cancel()
	err := e.until(grace, func() bool { return e.outbox.len == 0 })
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	e.checkpoint()
	return e.sync(ctx)
}
