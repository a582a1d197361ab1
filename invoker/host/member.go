package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
)

// handoverWait is how long a process that is stopping plays on for successors to catch up.
const handoverWait = 20 * time.Second

// A member is a Host's part in a cluster. It takes and gives up partitions so as to bring
// about the plan, which every process works out for itself.
type member struct {
	*Host
	id      string
	cluster *cluster.Cluster
	roster  *cluster.Roster
	edition cluster.Edition
	// joined closes when it first has a view of the others.
	joined  chan struct{}
	leaving atomic.Bool
	// nudged holds a token if a tenure has moved on.
	nudged chan struct{}
	// view is the latest that it had.
	view atomic.Pointer[[]cluster.Member]

	// The rest belongs to run.
	tenures map[int]*tenure
	running sync.WaitGroup
	// rest is when each partition may be tried again, after trouble.
	rest    map[int]time.Time
	trouble []complaint
	// dropped are the partitions of which it is known to have no copy.
	dropped map[int]bool
}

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

func (m *member) nudge() {
	select {
	case m.nudged <- struct{}{}:
	default:
	}
}

func (m *member) run(ctx, stop context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		m.running.Wait()
		m.roster.Announce(cluster.Member{ID: m.id, Gone: true})
		_ = m.conn.FlushTimeout(time.Second) // or else it falls silent
	}()
	beat := time.NewTicker(cluster.Beat)
	defer beat.Stop()
	var overdue time.Time
	for stopping, news := stop.Done(), true; ; {
		if err := m.reap(); err != nil {
			return err
		}
		if m.leaving.Load() && len(m.tenures) == 0 {
			return nil
		}
		view := m.roster.View(m.describe())
		if view != nil && m.view.Swap(&view) == nil {
			close(m.joined)
		}
		if m.leaving.Load() && (view == nil || time.Now().After(overdue)) {
			for _, t := range m.tenures {
				t.stop()
			}
		} else if view != nil {
			news = m.pursue(ctx, view) || news
		}
		if news {
			m.roster.Announce(m.describe())
		}

		select {
		case <-ctx.Done():
			return nil
		case <-m.roster.Changed:
			news = false
			continue
		case <-stopping:
			stopping, overdue = nil, time.Now().Add(handoverWait)
			m.leaving.Store(true)
		case <-m.nudged:
		case <-beat.C:
		}
		news = true
	}
}

func (m *member) describe() cluster.Member {
	self := cluster.Member{ID: m.id, Edition: m.edition, Leaving: m.leaving.Load(), Holds: map[int]cluster.Hold{}, Copies: map[int]bool{}}
	for index, t := range m.tenures {
		lease := t.lease.Load()
		if lease == nil {
			self.Copies[index] = t.warm.Load()
			continue
		}
		hold := cluster.Hold{Since: lease.Since}
		if p := m.held[index].Load(); p != nil {
			hold.Cursor = p.store.Head().Cursor.Sequence
		}
		self.Holds[index] = hold
	}
	return self
}

// pursue starts and stops tenures, and reports whether it has started any.
func (m *member) pursue(ctx context.Context, view []cluster.Member) (started bool) {
	for index, planned := range cluster.Plan(view, len(m.held)) {
		t, ours := m.tenures[index], planned != nil && planned.ID == m.id
		switch {
		case t == nil && ours && time.Now().After(m.rest[index]):
			t, started = m.begin(ctx, index), true
		case t == nil:
			if planned != nil && !ours && !m.dropped[index] && !m.leaving.Load() {
				// Nothing would keep the copy up to date, not even an erase.
				m.dropped[index] = os.RemoveAll(m.dirOf(index)) == nil
			}
			continue
		case !ours && (t.lease.Load() == nil || planned == nil || planned.Copies[index]):
			t.stop()
		}
		if vacant := cluster.Holder(view, index) == nil; !t.vacant.Swap(vacant) && vacant {
			select {
			case t.vacated <- struct{}{}:
			default:
			}
		}
	}
	return started
}

func (m *member) begin(ctx context.Context, index int) *tenure {
	t := &tenure{member: m, index: index, vacated: make(chan struct{}, 1)}
	var stop context.Context
	stop, t.stop = context.WithCancel(ctx)
	m.tenures[index], m.dropped[index] = t, false
	m.running.Go(func() {
		t.err = t.run(ctx, stop)
		t.stop()
		t.over.Store(true)
		m.nudge()
	})
	return t
}

// reap forgets the tenures that are over, and returns an error that must stop the process.
func (m *member) reap() error {
	for index, t := range m.tenures {
		if !t.over.Load() {
			continue
		}
		delete(m.tenures, index)
		_, ours := errors.AsType[fatal](t.err)
		_, disk := errors.AsType[*fs.PathError](t.err)
		switch {
		case t.err == nil:
			m.trouble[index].clear()
		case ours || disk || errors.Is(t.err, persist.ErrFull) || final(t.err) && !errors.Is(t.err, cluster.ErrFenced):
			return fmt.Errorf("partition %d: %w", index, t.err)
		default:
			m.rest[index] = time.Now().Add(retryWait)
			m.trouble[index].log(m.cfg.Logger.With("partition", index), "cannot hold the partition", t.err)
		}
	}
	return nil
}

// slowest returns an event that every partition has committed, which is 0 while any has no holder.
func (m *member) slowest() uint64 {
	view, cursor := *m.view.Load(), uint64(math.MaxUint64)
	for index := range m.held {
		holder := cluster.Holder(view, index)
		if holder == nil {
			return 0
		}
		cursor = min(cursor, holder.Holds[index].Cursor)
	}
	return cursor
}
