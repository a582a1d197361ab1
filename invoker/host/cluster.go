package host

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist/record"
)

// A member is a Host's part in a cluster.
type member struct {
	folder  *membership.Folder
	cluster *natslog.Cluster
	process *membership.Process
}

func (h *Host) openMember(ctx context.Context) (_ player, ready <-chan struct{}, _ error) {
	folder, err := membership.OpenFolder(h.cfg.Data, h.cfg.Store)
	if err != nil {
		return nil, nil, err
	}
	h.closers = append(h.closers, folder.Close)
	if err := h.connect(); err != nil {
		return nil, nil, err
	}
	m := &member{folder: folder}
	if err := awaitJetStream(ctx, h.cfg.Logger, func() error { return h.join(ctx, m) }); err != nil {
		return nil, nil, err
	}
	if replicas := m.cluster.Replicas; replicas < 3 {
		h.cfg.Logger.Warn("NATS has fewer than three servers, so losing one would stop the world or lose it", "replicas", replicas)
	}
	h.router = route.NewRouter(h.conn, h.cfg.World, h.cfg.Partitions, m.process.ID)
	h.commands = commands.New(h.router, h.cfg.Definitions, saves.NewCluster(h.router, m.cluster, h.cfg.streams(), folder.Scratch))
	return m.process.Run, m.process.Joined(), nil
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

func (h *Host) join(ctx context.Context, m *member) (err error) {
	if m.cluster, err = natslog.Open(ctx, h.conn, h.cfg.World, m.folder.Scratch, h.cfg.Logger); err != nil {
		return err
	}
	// Join knows a single process's world only by its commands, and there may be none yet.
	g, err := m.cluster.Generation(ctx)
	if err == nil && g.Name == "" {
		err = checkNotServed(h.conn, h.cfg.World)
	}
	if err != nil {
		return err
	}
	// OpenBus marks the streams as a cluster's, so Join has to accept the world first.
	if _, err := m.cluster.Join(ctx, h.cfg.Partitions); err != nil {
		return err
	}
	if _, err := m.cluster.OpenBus(ctx, h.cfg.streams()); err != nil {
		return err
	}
	revision, err := membership.RevisionOf(ctx, m.cluster.Registers, h.cfg.Release, h.catalog.Shapes())
	if err != nil {
		return err
	}
	m.process, err = membership.NewProcess(ctx, membership.Config{
		Cluster: m.cluster, Partitions: h.cfg.Partitions, Revision: revision, Folder: m.folder,
		AcceptLoss: h.cfg.AcceptLoss, StopWait: 2 * backend.DrainWait,
		Play: func(ctx, stop context.Context, a membership.Assignment) error { return h.play(ctx, stop, m.process, a) },
	})
	return err
}

// play runs a partition that this process has taken over.
func (h *Host) play(ctx, stop context.Context, process *membership.Process, a membership.Assignment) error {
	log, generation := h.cfg.Logger.With("partition", a.Log.Partition), a.Log.Generation
	cfg := h.runnerConfig(a.Store, log)
	cfg.Partition.Share = record.Partition{Index: a.Log.Partition, Count: generation.Partitions}
	cfg.Partition.Log, cfg.Partition.Generation, cfg.Partition.Seed = a.Log, generation.Name, generation.Seed()
	cfg.Partition.SlowestCursor, cfg.Current = process.SlowestCursor, a.Lease.Fresh
	run, err := runner.New(cfg, h.conn)
	if err != nil {
		return backend.LocalError{Err: err}
	}
	defer h.router.Hold(run)()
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
	parts.Go(func() error { return run.Run(ctx, stop) })
	return parts.Wait()
}
