package partition

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

// Past these limits, reading waits and the event stream holds the rest. A [budget] has their like in bytes.
const (
	maxEntryEvents = 8192
	maxOutbox      = 1 << 16
)

// never is an uptime that is not reached.
const never = time.Duration(math.MaxInt64)

// ErrStopped is the reply to a Request once the partition has stopped.
var ErrStopped = errors.New("the host has stopped")

// A Partition is an Invoker, with all that must change in step with it.
type Partition struct {
	cfg *Config
	// ctx is that of the Tasks, and ends when the partition stops.
	ctx    context.Context
	cancel context.CancelFunc

	content Content
	world   *world.World
	// backlog says that timers or broadcasts may be waiting for the Invoker to work on them.
	backlog bool
	// paused counts the reasons for which no event may be stepped.
	paused int
	// loaded is the name of the save that has just replaced the world, until the game is told.
	loaded string
	// stopping is set by Shutdown.
	stopping bool
	// stalled says that a query has waited in vain for held events, with the partitions settled to stalledAt.
	stalled   bool
	stalledAt int64

	connection connection
	commits    commits
	outbox     outbox
	requests   requests
	barrier    barrier
	halt       halt
	clocks     clocks
	eviction   eviction
	budget     budget
	repeats    repeats
	outcomes   outcomeLog
	paid       paidRewards
	watches    watches

	// now is the time of the present Step, and effects are what it will return.
	now     backend.Time
	effects []Effect
	// wakeAt is the earliest deadline that the present Step has met, and alarm the last asked for.
	wakeAt, alarm time.Duration
}

// New restores a partition from its store. The driver starts it with a [Wake].
func New(cfg Config, now backend.Time) (*Partition, error) {
	p := &Partition{
		cfg: &cfg, content: cfg.Content, now: now, alarm: never,
		connection: connection{giveUpAt: now.Uptime + backend.StartWait},
		commits:    commits{store: cfg.Store, head: cfg.Store.Head(), wanted: true},
		clocks:     clocks{steady: steadyClockAt(now), entries: steadyClockAt(now)},
		eviction:   eviction{at: now.Uptime + cfg.IdleAfter},
		budget:     budget(cfg.MaxMemory()),
	}
	head := &p.commits.head
	head.World, head.Writer = cfg.World, cmp.Or(head.Writer, cfg.NewID())
	err := p.openWorld()
	if err != nil {
		return nil, err
	}
	if p.repeats, err = loadRepeats(cfg.Store); err != nil {
		return nil, err
	}
	unsent, err := cfg.Store.Outbox(head.Published)
	if err != nil {
		return nil, err
	}
	p.requeue(unsent)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// openWorld makes an Invoker for the world that the store now holds.
func (p *Partition) openWorld() error {
	compiled, err := catalog.New(p.content.Definitions, exec.Builtins())
	if err != nil {
		return err
	}
	w, err := p.newWorld(compiled, p.content.Digest, time.Time{})
	if err != nil {
		return err
	}
	return p.adopt(w)
}

// newWorld changes nothing if it fails. The store's time wins over an earlier now.
func (p *Partition) newWorld(compiled *catalog.Catalog, digest string, now time.Time) (*world.World, error) {
	// Command ids are made from the epoch. The clock keeps it new when the store is older than the
	// last one used, and the remainder keeps it apart from those of other partitions.
	head := &p.commits.head
	latest := max(head.Epoch, uint64(p.now.Wall.UnixMilli()))
	epoch := (latest/backend.MaxPartitions+1)*backend.MaxPartitions + uint64(p.cfg.Share.Index)
	w, err := world.Open(compiled, p.cfg.Share, world.Config{
		Epoch: epoch, Seed: p.cfg.Seed, Source: p.cfg.Store, Logger: p.cfg.InvokerLogger, MaxOwnerBytes: p.budget.owners(),
		Parallel: p.cfg.Parallel, Now: now,
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(w.KeepIndex(), w.NoteContent(digest)); err != nil {
		return nil, err
	}
	head.Epoch = epoch
	return w, nil
}

// adopt makes w the partition's Invoker, and reads what else the store holds.
func (p *Partition) adopt(w *world.World) (err error) {
	p.world = w
	if p.paid, err = loadPaidRewards(&p.commits); err != nil {
		return err
	}
	if p.halt, err = loadHalt(p.cfg); err != nil {
		return err
	}
	p.watches = watches{} // a load may skip events that were shown as unread
	p.world.OnTaken = func(owner events.Owner, sequence uint64) error {
		p.watches.changed(owner)
		return p.outcomes.amend(sequence, p.world)
	}
	loaded, err := p.cfg.Store.Get(record.LoadedKey)
	p.loaded, p.backlog, p.outcomes = string(loaded), true, outcomeLog{commits: &p.commits, amended: map[uint64][]byte{}}
	if err != nil || p.loaded == "" {
		return err
	}
	saved, err := p.cfg.Store.Get(record.WorldKey)
	if warning := backend.OtherWorldWarning(record.WorldName(saved), p.cfg.World); warning != "" {
		p.cfg.Logger.Warn(warning, "save", p.loaded)
	}
	return err
}

// Step applies one input and returns what must be done about it. The caller does those things,
// in any order and at any time, and reports each result as another input.
func (p *Partition) Step(now backend.Time, in Input) []Effect {
	p.now, p.effects, p.wakeAt = now, nil, never
	if _, asks := in.(*Request); asks || !p.stopped() {
		in.apply(p)
	}
	// One part may unblock another, as when a commit that starts makes room for more events.
	for moved := true; moved; {
		moved = p.requests.advance(p)
		moved = !p.stopped() && p.connection.advance(p) || moved
		moved = !p.stopped() && p.commits.advance(p) || moved
		moved = !p.stopped() && p.halt.advance(p) || moved
	}
	if p.stopped() {
		p.requests.advance(p)
		return p.effects
	}
	p.eviction.advance(p)
	// A later deadline does not move the alarm, since a needless Wake costs less than moving it each time.
	if p.wakeAt < p.alarm || p.alarm <= now.Uptime {
		if p.alarm = p.wakeAt; p.alarm != never {
			p.effects = append(p.effects, Alarm{At: p.alarm})
		}
	}
	return p.effects
}

// start asks for a Task.
func (p *Partition) start(ctx context.Context, name string, run func(context.Context, Client) error, done func(error)) {
	p.effects = append(p.effects, &Task{Name: name, ctx: ctx, run: run, done: done})
}

// after returns the deadline that is d from now.
func (p *Partition) after(d time.Duration) time.Duration { return p.now.Uptime + d }

// reached reports whether a deadline has come, and otherwise has the partition woken for it.
func (p *Partition) reached(deadline time.Duration) bool {
	if deadline > p.now.Uptime {
		p.wakeAt = min(p.wakeAt, deadline)
	}
	return deadline <= p.now.Uptime
}

// changed asks for a commit. An error is a failure to read the store, after which memory may be
// half-changed, so it stops the partition instead.
func (p *Partition) changed(err error) {
	p.commits.wanted = true
	if err != nil {
		p.stop(backend.LocalError{Err: err})
	}
}

func (p *Partition) stop(err error) {
	if !p.stopped() {
		p.cancel()
		p.effects = append(p.effects, Reading{}, Stop{Err: err})
	}
}

func (p *Partition) stopped() bool { return p.ctx.Err() != nil }

func (p *Partition) playing() bool { return p.paused == 0 && p.loaded == "" && !p.halt.complete }

// hasRoom reports whether the Invoker may be given more to do.
func (p *Partition) hasRoom() bool {
	return p.playing() && !p.barrier.reached && !p.halt.begun() &&
		len(p.commits.open.Read) < maxEntryEvents && p.commits.size(p) < p.budget.entry() &&
		p.outboxHasRoom() && !p.stopped() && !p.world.Congested()
}
