package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Past these, reading waits and the event stream holds the rest.
const (
	maxBatchEvents = 8192
	maxBatchBytes  = 16 << 20
	maxOutbox      = 1 << 16
)

var errStopped = errors.New("the host has stopped")

// An engine is the Invoker with all that must change in step with it. Every
// goroutine of the host meets the others here.
type engine struct {
	store  *persist.Store
	cfg    Config
	meters *meters
	// seat is nil outside a cluster, and share is then the whole world.
	seat  *seat
	share record.Partition
	// commits holds a token if there has been a commit since it was last read.
	commits chan struct{}

	mu sync.Mutex
	// moved is broadcast whenever something that a goroutine awaits may be so.
	moved sync.Cond
	inv   *world.World
	// err is a failure to read the store. Memory may be half-changed, so nothing
	// more is committed.
	err error
	// stopped says that nothing is left to bring about what a caller awaits.
	stopped bool

	// head runs ahead of the store's, and open is the entry being gathered.
	head record.Head
	open record.Entry
	// spare lends the slices of the last entry committed to the one after open.
	spare record.Entry
	// pending says that there is something to commit, and backlog that timers or
	// broadcasts may be waiting for Work.
	pending, backlog bool
	openBytes        int
	// passed says that the cursor has passed events that were for other partitions.
	passed bool
	// gathering says that the commit can wait for more events; see gather.
	gathering bool
	// flushed and durable count the entries taken from open, and those on disk.
	flushed, durable uint64
	// staged is the head of the last entry flushed, and posted the last letter that is durable.
	staged record.Head
	posted uint64
	// awaitedCut names the cut at which to hold play for a picture, and atCut says that it is held.
	awaitedCut string
	atCut      bool

	// paused holds play while the world is being replaced, and loaded is the name of
	// the save that has replaced it, until finishLoad.
	paused bool
	loaded string

	// outbox holds the durable commands after head.Published.
	outbox commandQueue
	// repeats are events to drop if they come again; see rewind.
	repeats repeats
	ledger  ledger
	// paidThrough is zero unless there are rewards to withhold; see paid.go.
	paidThrough uint64
	// ticks counts those read.
	ticks  uint64
	clocks clocks
	// crowd is the number of owners in memory that starts an early eviction.
	crowd int
}

func newEngine(store *persist.Store, cfg Config, meters *meters, seat *seat) (*engine, error) {
	e := &engine{store: store, cfg: cfg, meters: meters, seat: seat, head: store.Head(), pending: true, backlog: true, crowd: crowdStep}
	if seat != nil {
		e.share = record.Partition{Index: seat.index, Count: seat.generation.Partitions}
	} else if e.head.Log.Name != "" {
		return nil, fmt.Errorf("the store in %s is a copy of one partition of a cluster", cfg.Data)
	} else if err := checkRestoreFinished(store, cfg); err != nil {
		return nil, err
	}
	e.commits = make(chan struct{}, 1)
	e.moved.L = &e.mu
	e.clocks.host.start = time.Now()
	if e.head.World = cmp.Or(e.head.World, cfg.World); e.head.World != cfg.World {
		return nil, fmt.Errorf("the store in %s belongs to the world %q, not %q", cfg.Data, e.head.World, cfg.World)
	}
	e.head.Writer = cmp.Or(e.head.Writer, rand.Text())
	err := e.openWorld()
	if err != nil {
		return nil, err
	}
	if e.repeats, err = loadRepeats(store); err != nil {
		return nil, err
	}
	unsent, err := store.Outbox(e.head.Published)
	e.requeue(unsent)
	return e, err
}

// openWorld gives the engine an Invoker of the world that the store now holds.
func (e *engine) openWorld() error {
	// The clock keeps ids new when the store is older than the last one used.
	e.head.Epoch = max(e.head.Epoch+1, uint64(time.Now().UnixMilli()))
	seed := mathrand.Uint64()
	if e.seat != nil {
		e.head.Epoch, seed = e.seat.epochAfter(e.head.Epoch), e.seat.seed()
	}
	inv, err := world.NewPartition(e.cfg.Definitions, e.share, world.Config{
		Epoch: e.head.Epoch, Seed: seed, Source: e.store, Logger: e.meters.countFaults(e.cfg.Logger),
	})
	if err != nil {
		return err
	}
	if e.paidThrough, err = loadPaidThrough(e.store); err != nil {
		return err
	}
	loaded, err := e.store.Get(record.LoadedKey)
	e.inv, e.loaded, e.backlog, e.ledger = inv, string(loaded), true, ledger{}
	if err == nil && e.loaded != "" {
		err = e.warnOfOtherWorld()
	}
	return err
}

// await holds mu until done is true or ctx ends, but for its waits.
func (e *engine) await(ctx context.Context, done func() bool) error {
	if done() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.moved.Broadcast()
	})()
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.stopped {
			return errStopped
		}
		e.moved.Wait()
	}
	return nil
}

func (e *engine) stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = true
	e.moved.Broadcast()
}

// until is await for a caller that does not hold mu.
func (e *engine) until(ctx context.Context, done func() bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.await(ctx, done)
}

// changed asks for a commit, or for the end if err is not nil.
func (e *engine) changed(err error) {
	if e.err == nil {
		e.err = err
	}
	if !e.pending || err != nil {
		e.pending = true
		e.moved.Broadcast()
	}
}

func (e *engine) playing() bool { return !e.paused && e.loaded == "" }

func (e *engine) hasRoom() bool {
	return e.err == nil && e.playing() && !e.atCut && len(e.open.Read) < maxBatchEvents && e.openBytes < maxBatchBytes &&
		e.outbox.len < maxOutbox && !e.inv.Congested()
}

// committed holds mu until everything so far is durable, but for its waits.
func (e *engine) committed(ctx context.Context) error {
	entry := e.flushed
	if e.pending {
		entry++
	}
	return e.await(ctx, func() bool { return e.durable >= entry })
}

// sync is committed for a caller that does not hold mu.
func (e *engine) sync(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.committed(ctx)
}
