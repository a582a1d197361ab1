package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A ClusterRestore puts a world in a cluster that no process is serving.
type ClusterRestore struct {
	NATS natsbus.ClientConfig
	// World defaults to [events.DefaultWorld].
	World events.World
	// Partitions need not be the count that the world had.
	Partitions int
	// Backup is a file. If it is empty, Save names one of the cluster's own.
	Backup, Save string
	// Replace allows it in a cluster that holds a world, of which no copy is kept.
	Replace  bool
	Progress Progress
	// Warn, which may be nil, is told if the backup was of another world.
	Warn func(warning string)
}

// Run replaces the world in one step, or leaves it as it was. Play goes on from the event
// stream's end, and the game is sent world.loaded. If it is cut off in a cluster that holds no
// world, no process joins until a restore has finished.
func (r ClusterRestore) Run(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "throughline-restore-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // What is left is in the temporary folder.
	cfg := Config{World: r.World, Data: scratch, NATS: r.NATS, Partitions: r.Partitions}.withDefaults()
	if err := cfg.validate(); err != nil || r.Partitions == 0 {
		return cmp.Or(err, errors.New("want a count of partitions"))
	}
	conn, err := natsbus.Connect(cfg.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	var c *natslog.Cluster
	err = awaitJetStream(ctx, cfg.Logger, func() (err error) {
		c, err = natslog.Open(ctx, conn, cfg.World, scratch, cfg.Logger)
		return err
	})
	if err != nil {
		return err
	}
	return r.into(ctx, c, conn, cfg)
}

func (r ClusterRestore) into(ctx context.Context, c *natslog.Cluster, conn *nats.Conn, cfg Config) error {
	was, err := c.Generation(ctx)
	if err == nil {
		err = checkStopped(conn, cfg.World)
	}
	if err != nil {
		return err
	}
	if was.Name != "" && !r.Replace {
		return fmt.Errorf("the cluster holds the world %q, of which a restore keeps no copy: back it up, then give --replace", cfg.World)
	}
	world, name, err := r.source(ctx, c, cfg.Data)
	if err != nil {
		return err
	}
	undo, err := c.MarkRestoring(ctx)
	if err != nil {
		return err
	}
	from, err := saves.Check(ctx, world, progress.Func(r.Progress))
	if err != nil {
		if ctx.Err() == nil {
			err = errors.Join(err, undo())
		}
		return fmt.Errorf("read %s: %w", name, err)
	}
	restore, err := c.PrepareRestore(ctx, r.Partitions, func(partition int) record.Walk {
		return progress.Func(r.Progress).Watch(ctx, fmt.Sprint("storing partition ", partition), world)
	})
	if err != nil {
		return err
	}

	if err := checkStopped(conn, cfg.World); err != nil {
		return err
	}
	shared := cfg.streams()
	shared.AsFound = true // The streams' limits are for serve to set.
	bus, err := c.OpenBus(ctx, shared)
	if err != nil {
		return err
	}
	err = restore.Commit(ctx, bus, was, backend.WorldLoaded(c.NewID(), time.Now(), name))
	restored := err == nil || errors.Is(err, eventlog.ErrPositionsKept)
	if warning := backend.OtherWorldWarning(from, cfg.World); restored && warning != "" && r.Warn != nil {
		r.Warn(warning)
	}
	return err
}

// source returns the world to restore. It downloads a save first, since that is read once for each partition.
func (r ClusterRestore) source(ctx context.Context, c *natslog.Cluster, scratch string) (_ record.Walk, name string, _ error) {
	if r.Backup != "" {
		return persist.ReadArchive(r.Backup), filepath.Base(r.Backup), nil
	}
	save, err := c.Save(ctx, r.Save)
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(scratch, "save")
	return persist.ReadArchive(path), r.Save, persist.WriteArchive(path, c.Objects.Walk(ctx, save.Object))
}
