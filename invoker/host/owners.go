package host

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// Query answers as [invoker.Invoker.Query] does, but not before what it saw is durable.
func (h *Host) Query(ctx context.Context, owner events.Owner, what string) (answer []byte, err error) {
	err = h.engine.ask(ctx, func(inv *invoker.Invoker) (err error) {
		answer, err = inv.Query(owner, what)
		return err
	})
	return answer, err
}

// Export returns one owner as readable JSON.
func (h *Host) Export(ctx context.Context, owner events.Owner) (exported []byte, err error) {
	if err := h.catchUpClock(ctx); err != nil {
		return nil, err
	}
	err = h.engine.ask(ctx, func(inv *invoker.Invoker) (err error) {
		exported, err = inv.Export(owner)
		return err
	})
	return exported, err
}

// Import adds an exported owner, under another name if as is not empty.
func (h *Host) Import(ctx context.Context, exported []byte, as events.Owner) (owner events.Owner, err error) {
	if err := h.catchUpClock(ctx); err != nil {
		return "", err
	}
	err = h.engine.change(ctx, func(inv *invoker.Invoker) (err error) {
		owner, err = inv.Import(exported, as)
		return err
	})
	return owner, err
}

// Erase ends an owner's trees and deletes its data from the world. Its events and
// commands stay in the streams, and its data in saves, until those go.
func (h *Host) Erase(ctx context.Context, owner events.Owner) error {
	if err := h.catchUpClock(ctx); err != nil {
		return err
	}
	return h.engine.change(ctx, func(inv *invoker.Invoker) error { return inv.Erase(owner) })
}

// ask runs use on the Invoker, and waits until all that it saw or did is durable. An
// error other than a QueryError is the store's, and stops the host.
func (e *engine) ask(ctx context.Context, use func(*invoker.Invoker) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.use(ctx, use, false)
}

// change is ask for work that makes commands, so it first waits its turn as an event does.
func (e *engine) change(ctx context.Context, use func(*invoker.Invoker) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, e.hasRoom); err != nil {
		return err
	}
	return e.use(ctx, use, true)
}

func (e *engine) use(ctx context.Context, use func(*invoker.Invoker) error, commit bool) error {
	// Between a load and its first commit the clock is the save's, and timers set would be wrong.
	if err := e.await(ctx, func() bool { return e.loaded == "" }); err != nil {
		return err
	}
	err := use(e.inv)
	if _, refused := errors.AsType[*invoker.QueryError](err); err != nil && !refused {
		e.changed(err)
		return err
	}
	if commit || e.inv.Changed() {
		e.backlog = true
		e.changed(nil)
	}
	return errors.Join(err, e.committed(ctx))
}
