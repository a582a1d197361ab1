package host

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
)

// openSingle makes this process the whole world: one partition, whose store is the only copy.
func (h *Host) openSingle() (_ player, ready <-chan struct{}, _ error) {
	// The store's lock is taken first, since the embedded server has none.
	store, err := persist.Open(h.cfg.Data, h.cfg.Store)
	if err != nil {
		return nil, nil, err
	}
	h.closers = append(h.closers, store.Close)
	if err := h.cfg.checkStore(store); err != nil {
		return nil, nil, err
	}
	if err := h.connect(); err != nil {
		return nil, nil, err
	}
	if h.cfg.NATS.URL != "" {
		if err := checkNotServed(h.conn, h.cfg.World); err != nil {
			return nil, nil, err
		}
	}
	cfg := h.runnerConfig(store, h.cfg.Logger)
	cfg.Partition.Log, cfg.Partition.Seed = backend.NoLog{}, rand.Uint64()
	cfg.Partition.SlowestCursor = func() uint64 { return store.Head().Cursor.Sequence }
	cfg.Current = func() bool { return true }
	run, err := runner.New(cfg, h.conn)
	if err != nil {
		return nil, nil, err
	}
	h.router = route.NewRouter(h.conn, h.cfg.World, 1, "")
	h.router.Hold(run)
	h.commands = commands.New(h.router, h.cfg.Definitions, saves.Folder{Runner: run, World: h.cfg.World, Definitions: h.cfg.Definitions})

	reading := make(chan struct{})
	return func(ctx, stop context.Context) error {
		go func() {
			if run.AwaitReading(ctx) == nil {
				close(reading)
			}
		}()
		return run.Run(ctx, stop)
	}, reading, nil
}

// checkStore refuses a store that is not this single process's to serve.
func (c Config) checkStore(store *persist.Store) error {
	switch head := store.Head(); {
	case head.Log.Name != "":
		return fmt.Errorf("the store in %s is a copy of one partition of a cluster", c.Data)
	case head.World != "" && head.World != c.World:
		return fmt.Errorf("the store in %s belongs to the world %q, not %q", c.Data, head.World, c.World)
	}
	return saves.CheckRestoreFinished(store, c.Data, c.Logger)
}
