package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// Query answers as [invoker.Invoker.Query] does, but not before what it saw is durable.
func (h *Host) Query(ctx context.Context, owner events.Owner, what string) ([]byte, error) {
	return queryVerb.about(ctx, h, order{Owner: owner, Name: what})
}

// Export returns one owner as readable JSON.
func (h *Host) Export(ctx context.Context, owner events.Owner) ([]byte, error) {
	return exportVerb.about(ctx, h, order{Owner: owner})
}

// Import adds an exported owner, under another name if as is not empty.
func (h *Host) Import(ctx context.Context, exported []byte, as events.Owner) (events.Owner, error) {
	return importVerb.about(ctx, h, order{Owner: as, Export: bytes.TrimPrefix(exported, []byte("\uFEFF"))})
}

// Erase ends an owner's trees and deletes its data from the world. Its events and
// commands stay in the streams, and its data in saves, until those go.
func (h *Host) Erase(ctx context.Context, owner events.Owner) error {
	// A message that is on its way would bring the owner back.
	if len(h.held) > 1 {
		if _, err := postVerb.everywhere(ctx, h, order{}, nil); err != nil {
			return err
		}
	}
	_, err := eraseVerb.about(ctx, h, order{Owner: owner})
	return err
}

var (
	queryVerb  = newVerb("query", (*partition).query)
	exportVerb = newVerb("export", (*partition).export)
	importVerb = newVerb("import", (*partition).importOwner)
	eraseVerb  = newVerb("erase", (*partition).erase)
)

func (p *partition) query(ctx context.Context, o order, _ Progress) (answer json.RawMessage, err error) {
	err = p.engine.ask(ctx, func(inv *invoker.Invoker) (err error) {
		answer, err = inv.Query(o.Owner, o.Name)
		return err
	})
	return answer, err
}

func (p *partition) export(ctx context.Context, o order, _ Progress) (exported []byte, err error) {
	if err := p.catchUpClock(ctx); err != nil {
		return nil, err
	}
	err = p.engine.ask(ctx, func(inv *invoker.Invoker) (err error) {
		exported, err = inv.Export(o.Owner)
		return err
	})
	return exported, err
}

func (p *partition) importOwner(ctx context.Context, o order, _ Progress) (owner events.Owner, err error) {
	if err := p.catchUpClock(ctx); err != nil {
		return "", err
	}
	err = p.engine.change(ctx, func(inv *invoker.Invoker) (err error) {
		owner, err = inv.Import(o.Export, o.Owner)
		return err
	})
	return owner, err
}

func (p *partition) erase(ctx context.Context, o order, _ Progress) (none struct{}, _ error) {
	if err := p.catchUpClock(ctx); err != nil {
		return none, err
	}
	return none, p.engine.change(ctx, func(inv *invoker.Invoker) error {
		if err := inv.Erase(o.Owner); err != nil {
			return err
		}
		return p.engine.erasePaid(o.Owner)
	})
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
	err := use((*invoker.Invoker)(e.inv))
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
