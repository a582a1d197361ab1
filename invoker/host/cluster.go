package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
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
	h.member, h.router = m, h.newRouter(m.process.ID)
	h.commands = commands.New(h.router, h.cfg.Definitions, saves.NewCluster(h.router, m.cluster, h.cfg.streams(), folder.Scratch))
	return m.process.Run, m.process.Joined(), nil
}

// awaitJetStream repeats try for long enough that JetStream can elect its leaders.
func awaitJetStream(ctx context.Context, log *slog.Logger, try func() error) error {
	var warning backend.RepeatedWarning
	for began := time.Now(); ; {
		err := try()
		if err == nil || backend.Final(err) || time.Since(began) > 3*startWait || !pause(ctx, retryWait) {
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
		AcceptLoss: h.cfg.AcceptLoss, Play: h.playAssignment, StopWait: 2 * drainWait,
	})
	return err
}

func (h *Host) playAssignment(ctx, stop context.Context, a membership.Assignment) error {
	cfg, index := h.cfg, a.Log.Partition
	cfg.Logger = cfg.Logger.With("partition", index)
	e, err := newEngine(a.Store, cfg, h.meters, &seat{h.member, h.member.process.ID, index, a.Log.Generation, a.Lease, a.Log})
	if err != nil {
		return backend.LocalError{Err: err}
	}
	p := newPartition(e, h.conn)
	p.router = h.router
	h.held[index].Store(p)
	defer h.held[index].Store(nil)
	cfg.Logger.Info("took a partition")
	defer cfg.Logger.Info("gave up a partition")
	err = p.run(ctx, stop)
	e.mu.Lock()
	defer e.mu.Unlock()
	if own := cmp.Or(e.err, a.Store.Err()); own != nil {
		return backend.LocalError{Err: own}
	}
	if loss, lost := errors.AsType[*lossError](err); lost {
		return &backend.LossError{Cause: loss.cause, Paid: loss.paid}
	}
	return err
}

// A seat is a [membership.Assignment] as the engine uses it.
type seat struct {
	*member
	id         string
	index      int
	generation eventlog.Generation
	lease      *membership.Lease
	log        *eventlog.Writer
}

func (s *seat) epochAfter(epoch uint64) uint64 { return s.log.EpochAfter(epoch) }
func (s *seat) seed() uint64                   { return s.generation.Seed() }
func (s *seat) slowest() uint64                { return s.process.SlowestCursor() }

func (p *partition) snapshotLoop(ctx context.Context) error {
	p.seat.log.Maintain(ctx, p.store, p.cfg.SnapshotBytes, func(ctx context.Context, visit record.Visit) (record.Head, error) {
		p.engine.mu.Lock()
		return p.engine.picture(ctx, visit)
	})
	return nil
}
