package host

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
)

// openMember makes this process one of those that share a world.
func (h *Host) openMember(ctx context.Context) (_ player, ready <-chan struct{}, _ error) {
	// A log is trimmed only after a snapshot, and play goes on while that is written.
	if limit, least := h.cfg.Streams.MaxLogBytes, 2*int64(h.cfg.Partitions)*h.cfg.SnapshotBytes; limit != 0 && limit < least {
		return nil, nil, fmt.Errorf("the log would fill between snapshots: raise --max-log-bytes to %d, or lower --snapshot-bytes", least)
	}
	folder, err := membership.OpenFolder(h.cfg.Data, h.cfg.Store)
	if err != nil {
		return nil, nil, err
	}
	h.closers = append(h.closers, folder.Close)
	if err := h.connect(); err != nil {
		return nil, nil, err
	}
	var cluster *natslog.Cluster
	var process *membership.Process
	var generation eventlog.Generation
	err = awaitJetStream(ctx, h.cfg.Logger, func() (err error) {
		if cluster, err = natslog.Open(ctx, h.conn, h.cfg.streams(), folder.Scratch, h.cfg.Logger); err == nil {
			process, generation, err = h.join(ctx, cluster, folder)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if cluster.Replicas < 3 {
		h.cfg.Logger.Warn("NATS has fewer than three servers, so losing one would stop the world or lose it", "replicas", cluster.Replicas)
	}
	h.router = route.NewRouter(h.js, h.cfg.World, h.cfg.Partitions, process.ID)
	h.router.Routed = generation.Routed
	member := h.reloadMember(peers{process, cluster.Registers, h.cfg.Release})
	h.commands = commands.New(member, saves.NewCluster(h.router, cluster, h.cfg.streams(), folder.Scratch))
	h.commands.Status.CheckMember = process.CheckTaking
	h.commands.StandIn = commands.NewStandIn(membership.AnswerWait, process.StandsIn)
	return process.Run, process.Joined(), nil
}

// awaitJetStream repeats try for long enough that JetStream can elect its leaders.
func awaitJetStream(ctx context.Context, log *slog.Logger, try func() error) error {
	var warning backend.RepeatedWarning
	for began := time.Now(); ; {
		err := try()
		if err == nil || backend.Final(err) || time.Since(began) > 3*backend.StartWait || !(backend.SystemClock{}).Sleep(ctx, backend.RetryWait) {
			return err
		}
		warning.Log(log, "waiting for JetStream", err)
	}
}

func (h *Host) join(ctx context.Context, cluster *natslog.Cluster, folder *membership.Folder) (process *membership.Process, g eventlog.Generation, err error) {
	// Join knows a single process's world only by its commands, and there may be none yet.
	g, err = cluster.Generation(ctx)
	if err == nil && g.Name == "" {
		err = checkNotServed(h.conn, h.cfg.World)
	}
	if err != nil {
		return nil, g, err
	}
	// OpenBus marks the streams as a cluster's, so Join has to accept the world first.
	if g, err = cluster.Join(ctx, h.cfg.Partitions); err != nil {
		return nil, g, err
	}
	bus, err := cluster.OpenBus(ctx, h.cfg.streams())
	if err != nil {
		return nil, g, err
	}
	if err := bus.Route(ctx, g.Share(0)); err != nil {
		h.cfg.Logger.Warn("NATS cannot be made to route events, so each partition may read them all", "error", err)
	} else if !g.Routed && g.Partitions > 1 {
		h.cfg.Logger.Info("each partition reads every event, until the world is moved with backup --halt and restore --replace")
	}
	content := h.library.Current()
	revision, err := membership.RevisionOf(ctx, cluster.Registers, h.cfg.Release+content.Digest, content.Catalog.Shapes())
	if err != nil {
		return nil, g, err
	}
	process, err = membership.NewProcess(ctx, membership.Config{
		Cluster: cluster, Partitions: h.cfg.Partitions, Revision: revision, Folder: folder,
		AcceptLoss: h.cfg.AcceptLoss, StopWait: 2 * backend.DrainWait,
		Play: func(ctx, stop context.Context, a membership.Assignment) error { return h.play(ctx, stop, process, a) },
	})
	return process, g, err
}

// play runs a partition that this process has taken over.
func (h *Host) play(ctx, stop context.Context, process *membership.Process, a membership.Assignment) error {
	log, generation := h.cfg.Logger.With("partition", a.Log.Partition), a.Log.Generation
	if generation.Routed != h.router.Routed {
		return fmt.Errorf("%w: a restore has placed the owners anew since this process started, so start it again", backend.ErrUnusable)
	}
	cfg := h.runnerConfig(a.Store, log)
	cfg.Partition.Share = generation.Share(a.Log.Partition)
	cfg.Partition.Log, cfg.Partition.Generation, cfg.Partition.Seed = a.Log, generation.Name, generation.Seed()
	cfg.Partition.SlowestCursor, cfg.Current = process.SlowestCursor, a.Lease.Fresh
	cfg.Disk = a.Disk
	run, err := runner.New(cfg, h.conn)
	if err != nil {
		return backend.LocalError{Err: err}
	}
	// A runner whose disk has hung may never return, and must not be asked anything meanwhile.
	release := h.router.Hold(run)
	leave := sync.OnceFunc(func() {
		a.Answering(false)
		release()
	})
	a.Answering(true)
	defer leave()
	defer context.AfterFunc(ctx, leave)()
	log.Info("took a partition")
	defer log.Info("gave up a partition")

	parts, ctx := errgroup.WithContext(ctx)
	running, cancel := run.WhileRunning(ctx)
	defer cancel()
	parts.Go(func() error { return h.router.Serve(running, run) })
	parts.Go(func() error {
		a.Log.Maintain(running, a.Store, h.cfg.SnapshotBytes, run.Snapshot)
		return nil
	})
	parts.Go(func() error { return h.library.Follow(running, run.Client) })
	parts.Go(func() error { return run.Run(ctx, stop) })
	return parts.Wait()
}
