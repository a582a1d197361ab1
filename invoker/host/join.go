package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
)

func scratchIn(data string) string { return filepath.Join(data, "partitions", "scratch") }

func (h *Host) openMember(ctx context.Context) (_ player, ready <-chan struct{}, err error) {
	if err := h.lockCopies(); err != nil {
		return nil, nil, err
	}
	if err := h.connect(); err != nil {
		return nil, nil, err
	}
	machine, _ := os.Hostname() // only for people to read
	m := &member{
		Host: h, id: fmt.Sprintf("%s:%d:%s", machine, os.Getpid(), rand.Text()[:4]),
		joined: make(chan struct{}), nudged: make(chan struct{}, 1),
		tenures: map[int]*tenure{}, rest: map[int]time.Time{}, dropped: map[int]bool{},
		trouble: make([]complaint, len(h.held)),
	}
	if err := patiently(ctx, h.cfg.Logger, func() error { return m.join(ctx) }); err != nil {
		return nil, nil, err
	}
	if replicas := m.cluster.Replicas(); replicas < 3 {
		h.cfg.Logger.Warn("NATS has fewer than three servers, so losing one would stop the world or lose it", "replicas", replicas)
	}
	h.member, h.saves = m, clusterShelf{h, make(chan struct{}, 1), make(chan struct{}, 1)}
	m.roster, err = m.cluster.Roster(m.id)
	return m.run, m.joined, err
}

// patiently gives JetStream time to elect its leaders.
func patiently(ctx context.Context, log *slog.Logger, try func() error) error {
	var trouble complaint
	for began := time.Now(); ; {
		err := try()
		if err == nil || final(err) || time.Since(began) > 3*startWait || !pause(ctx, retryWait) {
			return err
		}
		trouble.log(log, "waiting for JetStream", err)
	}
}

// lockCopies keeps a second process out of the data folder.
func (h *Host) lockCopies() error {
	if persist.Exists(h.cfg.Data) {
		return fmt.Errorf("%s holds the store of a single process: restore a backup of it with --partitions, and give another --data", h.cfg.Data)
	}
	scratch := scratchIn(h.cfg.Data)
	if err := os.MkdirAll(filepath.Dir(scratch), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(scratch), "lock"))
	if locked, err := lock.TryLock(); !locked {
		return fmt.Errorf("open %s: %w", h.cfg.Data, cmp.Or(err, persist.ErrLocked))
	}
	h.closers = append(h.closers, lock.Close)
	return errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700))
}

func (m *member) join(ctx context.Context) (err error) {
	if err := streams.CheckServer(ctx, m.conn); err != nil {
		return err
	}
	if m.cluster, err = cluster.Open(ctx, m.conn, m.cfg.World, scratchIn(m.cfg.Data), m.cfg.Logger); err != nil {
		return err
	}
	// A single process that has sent no command yet has left nothing for Join to refuse.
	g, err := m.cluster.Generation(ctx)
	if err == nil && g.Name == "" {
		err = checkNotServed(m.conn, m.cfg.World)
	}
	if err != nil {
		return err
	}
	// Only a world that may be joined has its streams marked as a cluster's.
	if _, err := m.cluster.Join(ctx, m.cfg.Partitions); err != nil {
		return err
	}
	if _, err := openShared(ctx, m.cluster, m.conn, m.cfg.streams()); err != nil {
		return err
	}
	m.edition, err = m.cluster.Edition(ctx, m.cfg.Release, m.catalog.Shapes())
	return err
}

// openShared opens the game's two streams, with the replicas that a cluster needs.
func openShared(ctx context.Context, c *cluster.Cluster, conn *nats.Conn, cfg streams.Config) (*streams.Bus, error) {
	bus, err := streams.Open(ctx, conn, cfg)
	for _, name := range []string{cfg.World.EventStream(), cfg.World.CommandStream()} {
		if err == nil {
			_, err = c.Harden(ctx, name)
		}
	}
	return bus, err
}
