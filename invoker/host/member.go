package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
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
			signal(t.vacated)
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
		signal(m.nudged)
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
		case ours || disk || errors.Is(t.err, persist.ErrFull) || final(t.err) && !errors.Is(t.err, backend.ErrFenced):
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
