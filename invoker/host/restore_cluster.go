package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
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
	defer func() { _ = os.RemoveAll(scratch) }() // it is in the temporary folder
	cfg := Config{World: r.World, Data: scratch, NATS: r.NATS, Partitions: r.Partitions}.withDefaults()
	if err := cfg.validate(); err != nil || r.Partitions == 0 {
		return cmp.Or(err, errors.New("want a count of partitions"))
	}
	conn, err := natsbus.Connect(cfg.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	var c *cluster.Cluster
	err = patiently(ctx, cfg.Logger, func() (err error) {
		if err = streams.CheckServer(ctx, conn); err == nil {
			c, err = cluster.Open(ctx, conn, cfg.World, scratch, cfg.Logger)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.into(ctx, c, conn, cfg)
}

func (r ClusterRestore) into(ctx context.Context, c *cluster.Cluster, conn *nats.Conn, cfg Config) error {
	was, err := c.Generation(ctx)
	if err == nil {
		err = unserved(conn, cfg.World)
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
	from, err := check(ctx, world, r.Progress)
	if err != nil {
		if ctx.Err() == nil {
			err = errors.Join(err, undo())
		}
		return fmt.Errorf("read %s: %w", name, err)
	}
	snapshots, now := make([]cluster.Snapshot, r.Partitions), time.Now()
	for i := range snapshots {
		share := record.Partition{Index: i, Count: r.Partitions}.Split(rebased(world, now))
		if snapshots[i].Object, err = c.Put(ctx, r.Progress.watch(ctx, fmt.Sprint("storing partition ", i), share)); err != nil {
			return err
		}
	}

	if err := unserved(conn, cfg.World); err != nil {
		return err
	}
	shared := cfg.streams()
	shared.AsFound = true // their limits are for serve to set
	bus, err := openShared(ctx, c, conn, shared)
	if err != nil {
		return err
	}
	next := cluster.NewGeneration(r.Partitions)
	if err := publishSnapshots(ctx, c, bus, next, snapshots, record.Head{World: cfg.World, Epoch: uint64(now.UnixMilli())}, name); err != nil {
		return err
	}
	if err := c.Succeed(ctx, was, next); err != nil {
		return err
	}
	if warning := otherWorld(from, cfg.World); warning != "" && r.Warn != nil {
		r.Warn(warning)
	}
	if err := bus.ForgetPositions(ctx, r.Partitions, cluster.MaxPartitions); err != nil {
		return fmt.Errorf("the world is restored, but a paused holder of a former partition could still publish: %w", err)
	}
	return nil
}

// source returns the walk of a file, since it is read once for each partition.
func (r ClusterRestore) source(ctx context.Context, c *cluster.Cluster, scratch string) (_ record.Walk, name string, _ error) {
	if r.Backup != "" {
		return persist.ReadArchive(r.Backup), filepath.Base(r.Backup), nil
	}
	save, err := c.Save(ctx, r.Save)
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(scratch, "save")
	return persist.ReadArchive(path), r.Save, persist.WriteArchive(path, c.Walk(ctx, save.Object))
}

// unserved fails if any orchestrator answers for the world. One that is only paused is shut
// out by the end of its generation.
func unserved(conn *nats.Conn, world events.World) error {
	if _, err := conn.Request(world.AdminSubject("status"), nil, 3*statusWait); err == nil {
		return fmt.Errorf("the world %q is being served: stop every process first", world)
	}
	return nil
}

// rebased gives each timer, from now, the time that it had left.
func rebased(world record.Walk, now time.Time) record.Walk {
	return func(visit record.Visit) error {
		return world(func(key string, value []byte) error {
			if key != record.WorldKey {
				return visit(key, value)
			}
			w, err := record.DecodeWorld(value)
			if err != nil {
				return err
			}
			w.Offset = now.UnixNano() - w.Clock
			return visit(key, record.EncodeWorld(w))
		})
	}
}

// publishSnapshots starts every partition's log at one event, and its commands from where the
// stream has that partition's.
func publishSnapshots(
	ctx context.Context, c *cluster.Cluster, bus *streams.Bus, g cluster.Generation, snapshots []cluster.Snapshot, head record.Head, save string,
) (err error) {
	if head.Cursor, err = bus.MarkAt(ctx, math.MaxInt64); err != nil {
		return err
	}
	head.EventStream, head.CommandStream = bus.Created()
	for i, s := range snapshots {
		pub, err := bus.Publisher(ctx, i)
		if err != nil {
			return err
		}
		if head.Writer, head.Published = pub.Position(); head.Writer != "" {
			if err := pub.Renew(ctx); err != nil { // which shuts out a holder that is only paused
				return err
			}
		}
		log := c.Log(g, i)
		head.Log.Name = log.Name
		if i == record.PartitionOf(events.MainWorld, g.Partitions) {
			s.Last.Outbox = []events.Command{announcement(worldLoaded, loadedFrom(save))}
		}
		head.Issued = head.Published + uint64(len(s.Last.Outbox))
		s.Last.Head, s.Last.At = head, time.Now().UnixNano()
		if err := log.Advance(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
