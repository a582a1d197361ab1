package membership

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/watchdog"
	"github.com/throughline-engine/throughline/persist"
)

const (
	// handoverWait is how long a process that is stopping plays on while its successors catch up.
	handoverWait = 20 * time.Second
	// retryWait is how long a partition is left alone after its worker has failed.
	retryWait = 200 * time.Millisecond
)

// Config describes one process of a cluster.
type Config struct {
	Cluster    *natslog.Cluster
	Partitions int
	Revision   Revision
	Folder     *Folder
	// AcceptLoss allows a local store to be dropped when it has commits that its log has lost.
	AcceptLoss bool

	// Play runs a partition until it fails or ctx ends, or until it has finished its work after
	// stop ends. A [backend.LocalError], or a [backend.Final] one other than a fence, stops the
	// process. After any other error the partition may be taken again, from its log.
	Play func(ctx, stop context.Context, a Assignment) error
	// StopWait is how long after stop Play's ctx ends. What it has not committed is read again.
	StopWait time.Duration
}

// An Assignment is a partition that this process has taken over. It is valid until Play returns.
type Assignment struct {
	// Log has the partition's index and generation. Each commit goes there before the Store.
	Log *eventlog.Writer
	// Store is up to date with the Log. The cursor in its head is announced to the other processes.
	Store *persist.Store
	Lease *Lease
	// Disk must time the uses of the Store on which play depends. If one hangs, the lease is given
	// up and Play's ctx ends.
	Disk *watchdog.Watchdog
	// Answering tells the other processes whether the partition's requests are answered here.
	Answering func(bool)
}

// A Process is this process's part in a cluster. It takes and gives up partitions as the [Plan] says.
type Process struct {
	// ID is unique, and tells an operator the machine and the process id.
	ID string

	cfg      Config
	leases   Leases
	roster   *roster
	joined   chan struct{}
	revision atomic.Pointer[Revision]
	// view is the latest list of live members.
	view atomic.Pointer[[]Member]
	// failure is that of the first slot which has one.
	failure atomic.Pointer[error]
	// unfit says that the disk hangs, or lately did.
	unfit atomic.Bool
	// workerChanged holds a token if a worker has something new to announce, or has ended.
	workerChanged chan struct{}

	// Only Run uses these. slots has one for each partition.
	slots   []slot
	workers sync.WaitGroup
	leaving bool
	// restUntil is when the process may take partitions again after a hang.
	restUntil time.Time
	// settled says that it knew who the members are when it last looked.
	settled bool
}

// A slot is what a Process knows of its own work on one partition.
type slot struct {
	// worker is nil unless the process is copying or playing the partition.
	worker *worker
	// retryAt is when the next worker may start, after one has failed.
	retryAt time.Time
	warning backend.RepeatedWarning
	// removed says that the partition is known to have no local store.
	removed bool
	// failure is why the last worker ended, until another gets as far as it can or none is needed.
	failure error
}

// NewProcess begins to listen to the other processes. It takes no part until Run is called.
func NewProcess(ctx context.Context, cfg Config) (_ *Process, err error) {
	machine, _ := os.Hostname() // The name is only for people to read.
	p := &Process{
		ID:  fmt.Sprintf("%s:%d:%s", machine, os.Getpid(), rand.Text()[:4]),
		cfg: cfg, joined: make(chan struct{}), workerChanged: make(chan struct{}, 1), slots: make([]slot, cfg.Partitions),
	}
	p.revision.Store(&cfg.Revision)
	if p.leases, err = OpenLeases(ctx, cfg.Cluster); err != nil {
		return nil, err
	}
	p.roster, err = newRoster(cfg.Cluster.JetStream.Conn(), cfg.Cluster.World, p.ID)
	return p, err
}

// Joined closes when the process first knows who the other members are.
func (p *Process) Joined() <-chan struct{} { return p.joined }

// Members returns the ids of the live processes, this one among them. The process must have joined.
func (p *Process) Members() (ids []string) {
	for _, m := range *p.view.Load() {
		ids = append(ids, m.ID)
	}
	return ids
}

// Rank returns that of this process's revision.
func (p *Process) Rank() uint64 { return p.revision.Load().Rank }

// SetRevision replaces [Config.Revision], and has the others told at once.
func (p *Process) SetRevision(r Revision) {
	p.revision.Store(&r)
	signal(p.workerChanged)
}

// CheckTaking returns the cause if this process is due a partition, and keeps failing to take it,
// or if its disk has hung.
func (p *Process) CheckTaking() error {
	if p.unfit.Load() {
		return errDiskHung
	}
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// SlowestCursor returns an event that every partition has committed, or 0 while any partition has
// no holder. The process must have joined.
func (p *Process) SlowestCursor() uint64 {
	view, cursor := *p.view.Load(), uint64(math.MaxUint64)
	for index := range p.cfg.Partitions {
		holder := Holder(view, index)
		if holder == nil {
			return 0
		}
		cursor = min(cursor, holder.Holds[index].Cursor)
	}
	return cursor
}

// Run follows the plan until it fails or ctx ends. When stop ends, it hands its partitions over and returns.
func (p *Process) Run(ctx, stop context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		p.workers.Wait()
		p.roster.announce(Member{ID: p.ID, Gone: true})
		_ = p.roster.conn.FlushTimeout(time.Second) // If this fails, the others notice the silence.
	}()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	var handoverEnds time.Time
	for stopping, announce := stop.Done(), true; ; {
		if err := p.collectEnded(); err != nil {
			return err
		}
		p.checkDisk()
		self := p.describe()
		if p.leaving && len(self.Holds)+len(self.Copies) == 0 {
			return nil
		}
		view := p.roster.view(self)
		if p.settled = view != nil; p.settled && p.view.Swap(&view) == nil {
			close(p.joined)
		}
		if p.leaving && (view == nil || time.Now().After(handoverEnds)) {
			p.stopWorkers()
		} else if view != nil {
			announce = p.followPlan(ctx, view) || announce
		}
		if announce {
			p.roster.announce(p.describe())
		}

		select {
		case <-ctx.Done():
			return nil
		case <-p.roster.changed:
			announce = false // To answer each announcement with another would never end.
			continue
		case <-stopping:
			stopping, handoverEnds = nil, time.Now().Add(handoverWait)
			p.leaving = true
		case <-p.workerChanged:
		case <-ticker.C:
		}
		announce = true
	}
}

func (p *Process) describe() Member {
	self := Member{ID: p.ID, Revision: *p.revision.Load(), Holds: map[int]Hold{}, Copies: map[int]bool{}}
	self.Leaving, self.StandsIn = p.leaving || p.unfit.Load(), p.settled
	for _, s := range p.slots {
		if s.worker != nil && !s.worker.hung.Load() {
			s.worker.addTo(&self)
		}
	}
	return self
}

// followPlan starts and stops workers, and reports whether it has started any.
func (p *Process) followPlan(ctx context.Context, view []Member) (started bool) {
	var failure error
	defer p.failure.Store(&failure)
	for index, planned := range Plan(view, p.cfg.Partitions) {
		s, ours := &p.slots[index], planned != nil && planned.ID == p.ID
		if w := s.worker; !ours || w != nil && (w.playing.Load() != nil || w.caughtUp.Load() && w.lease.Load() == nil && !w.vacant.Load()) {
			s.failure = nil
		}
		failure = cmp.Or(failure, s.failure)
		switch {
		case s.worker == nil && ours && time.Now().After(s.retryAt):
			s.worker, s.removed, started = p.startWorker(ctx, index), false, true
		case s.worker == nil:
			if planned != nil && !ours && !s.removed && !p.leaving && !p.unfit.Load() {
				// Nothing would keep the store up to date, so it would keep even an erased owner.
				s.removed = p.cfg.Folder.remove(index) == nil
			}
			continue
		case !ours && (s.worker.lease.Load() == nil || planned == nil || planned.Copies[index]):
			// A holder plays on until its successor has caught up.
			s.worker.stop()
		}
		s.worker.setVacant(Holder(view, index) == nil)
	}
	return started
}

func (p *Process) startWorker(ctx context.Context, index int) *worker {
	stop, cancel := context.WithCancel(ctx)
	w := &worker{
		cfg: p.cfg, leases: p.leases, process: p.ID, partition: index,
		stop: cancel, changed: p.workerChanged, vacated: make(chan struct{}, 1),
	}
	p.workers.Go(func() { w.supervise(ctx, stop) })
	return w
}

func (p *Process) stopWorkers() {
	for _, s := range p.slots {
		if s.worker != nil {
			s.worker.stop()
		}
	}
}

// collectEnded forgets the workers that have ended, and returns any error that must stop the process.
func (p *Process) collectEnded() error {
	for index := range p.slots {
		s := &p.slots[index]
		if s.worker == nil || !s.worker.ended.Load() {
			continue
		}
		if s.worker.hung.Load() {
			p.restUntil = time.Now().Add(restWait)
		}
		switch err := s.worker.err; {
		case err == nil:
			s.warning.Clear()
		case stopsProcess(err):
			return fmt.Errorf("partition %d: %w", index, err)
		default:
			s.retryAt, s.failure = time.Now().Add(retryWait), fmt.Errorf("cannot hold partition %d: %w", index, err)
			s.warning.Log(p.cfg.Cluster.Logger.With("partition", index), "cannot hold the partition", err)
		}
		s.worker = nil
	}
	return nil
}

// stopsProcess reports whether taking the partition again would only repeat an error.
func stopsProcess(err error) bool {
	_, local := errors.AsType[backend.LocalError](err)
	_, disk := errors.AsType[*fs.PathError](err)
	return local || disk || errors.Is(err, persist.ErrFull) || backend.Final(err) && !errors.Is(err, backend.ErrFenced)
}

// signal leaves a token in a channel with room for one, unless one is there.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
