package host

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/invoker/host/internal/watchdog"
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
	cfg.Current, cfg.Disk = func() bool { return true }, &watchdog.Watchdog{}
	run, err := runner.New(cfg, h.conn)
	if err != nil {
		return nil, nil, err
	}
	h.router = route.NewRouter(h.js, h.cfg.World, 1, "")
	h.router.Hold(run)
	h.commands = commands.New(h.reloadMember(nil), saves.Folder{Runner: run, World: h.cfg.World, KeepDefinitions: h.library.Keep})
	return func(ctx, stop context.Context) error {
		watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		go h.reportHangs(watching, cfg.Disk)
		return run.Run(ctx, stop)
	}, run.Ready(), nil
}

// reportHangs logs each hang of the disk until ctx ends. There is no other process to take over.
func (h *Host) reportHangs(ctx context.Context, disk *watchdog.Watchdog) {
	for disk.AwaitHang(ctx) {
		h.cfg.Logger.Error("the disk has hung, so play waits until it answers", "data", h.cfg.Data, "limit", watchdog.Limit)
		if disk.AwaitRecovery(ctx) {
			h.cfg.Logger.Info("the disk answers again")
		}
	}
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

// statusWait is how long another process has to say that it serves a world.
const statusWait = time.Second

// checkNotServed refuses a world that another single process serves. A copy of that one's store
// matches the streams as well as it does, so whichever published second would be the one to stop.
//
// NATS says at once when nobody listens, as after a kill. Silence means a listener that is hung,
// cut off or no orchestrator, which must not keep the world down: the start goes on, and its
// first command shuts any such process out. A cluster is left for the streams to refuse.
func checkNotServed(conn *nats.Conn, world events.World) error {
	// The question is repeated, since NATS may not yet have seen a killed process go.
	const askEvery = 50 * time.Millisecond
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return fmt.Errorf("ask who serves the world: %w", err)
	}
	defer func() { _ = answers.Unsubscribe() }() // fails only on a closed connection
	for range statusWait / askEvery {
		if err := conn.PublishRequest(world.AdminSubject("status"), answers.Subject, nil); err != nil {
			return fmt.Errorf("ask who serves the world: %w", err)
		}
		switch answer, err := answers.NextMsg(askEvery); {
		case errors.Is(err, nats.ErrTimeout):
		case errors.Is(err, nats.ErrNoResponders):
			return nil
		case err != nil:
			return fmt.Errorf("ask who serves the world: %w", err)
		case gjson.GetBytes(answer.Data, "partitions").Exists():
			return nil
		default:
			return fmt.Errorf("%w: another process is serving the world %q: stop it first, or give this one a NATS of its own",
				backend.ErrUnusable, world)
		}
	}
	return nil
}
