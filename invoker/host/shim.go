package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file adapts the engine to [route.Runner].

const (
	coordinator = route.Coordinator
	statusWait  = commands.StatusWait
	// worldLoaded is the command that tells the game of a load or a restore.
	worldLoaded = "world.loaded"
	barrierWait = 10 * time.Minute
)

var (
	gather     = streams.Subscribe
	otherWorld = backend.OtherWorldWarning
)

func (p Progress) watch(ctx context.Context, stage string, walk record.Walk) record.Walk {
	return progress.Func(p).Watch(ctx, stage, walk)
}

func check(ctx context.Context, walk record.Walk, p Progress) (events.World, error) {
	return saves.Check(ctx, walk, progress.Func(p))
}

func checkRestoreFinished(store *persist.Store, cfg Config) error {
	return saves.CheckRestoreFinished(store, cfg.Data, cfg.Logger)
}

type meters struct {
	*metrics.Meters
	registry   *prometheus.Registry
	clockSteps struct{ Inc func() }
}

func newMeters() *meters {
	m := &meters{Meters: metrics.New()}
	m.registry, m.clockSteps.Inc = m.Registry, m.ClockStepped
	return m
}

func (m *meters) committed(entry *record.Entry, began time.Time) {
	m.Committed(entry, time.Since(began))
}
func (m *meters) countFaults(log *slog.Logger) *slog.Logger { return m.CountFaults(log) }

func (m *meters) thought(began, due time.Time) {
	if !due.IsZero() && !began.Before(due) {
		m.Thought(began.Sub(due))
	}
}

func (h *Host) runner(index int) (route.Runner, bool) {
	if p := h.held[index].Load(); p != nil {
		return p, p.current()
	}
	return nil, false
}

func (p *partition) serveVerbs(ctx context.Context) error { return p.router.Serve(ctx, p) }

func (p *partition) Read(ctx context.Context, use func(*world.World) error) error {
	return p.engine.ask(ctx, func(inv *invoker.Invoker) error { return use((*world.World)(inv)) })
}

func (p *partition) Change(ctx context.Context, use func(*world.World) error) error {
	return p.engine.change(ctx, func(inv *invoker.Invoker) error { return use((*world.World)(inv)) })
}

func (p *partition) Erase(ctx context.Context, owner events.Owner) error {
	return p.Change(ctx, func(w *world.World) error {
		if err := w.Erase(owner); err != nil {
			return err
		}
		return p.engine.erasePaid(owner)
	})
}

func (p *partition) CatchUpClock(ctx context.Context) error { return p.catchUpClock(ctx) }
func (p *partition) Sync(ctx context.Context) error         { return p.engine.sync(ctx) }
func (p *partition) Bus() *streams.Bus                      { return p.bus.Load() }
func (p *partition) Store() *persist.Store                  { return p.store }
func (p *partition) Share() record.Partition                { return p.engine.share }

func (p *partition) AwaitAnswered(ctx context.Context, sequence uint64) error {
	return p.engine.answered(ctx, sequence)
}

func (p *partition) AwaitMessages(ctx context.Context) error {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	_, written := e.inv.MessageNumbers()
	return e.await(ctx, func() bool {
		read, _ := e.inv.MessageNumbers()
		return read >= written
	})
}

func (p *partition) Outcomes(_ context.Context, event events.Mark) ([]exec.Outcome, bool, error) {
	return p.engine.verdict(event)
}

func (p *partition) Residents(_ context.Context, kind string) ([]events.Owner, error) {
	p.engine.mu.Lock()
	defer p.engine.mu.Unlock()
	return p.engine.inv.Residents(kind), nil
}

func (p *partition) Exclusive(ctx context.Context, work func(context.Context) error) error {
	return p.alone(ctx, work)
}

func (p *partition) WhileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	return p.whileAlive(ctx)
}

func (p *partition) SnapshotAt(ctx context.Context, barrier string, expected func(), visit record.Visit) (record.Head, error) {
	if err := p.engine.holdAtCut(ctx, barrier, expected); err != nil {
		return record.Head{}, err
	}
	return p.engine.picture(ctx, visit)
}

func (p *partition) Load(ctx context.Context, saveOld, swap func() error) error {
	if err := p.replace(ctx, saveOld, swap); err != nil {
		return err
	}
	if err := p.engine.until(ctx, p.engine.playing); err != nil {
		return err
	}
	return p.engine.sync(ctx)
}

func (p *partition) Status(context.Context) (route.Status, error) {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	// One head for both, so that no lag and no outbox means that all is sent.
	head := p.store.Head()
	status := route.Status{OwnersInMemory: e.inv.Loaded(), Ready: p.bus.Load() != nil, Cursor: head.Cursor.Sequence, Outbox: head.Issued - e.head.Published}
	if p.seat != nil {
		read, written := e.inv.MessageNumbers()
		status.Outbox = status.Outbox + written - read
		if !e.pending && e.durable == e.flushed {
			status.Cursor = e.head.Cursor.Sequence // it has passed others' events, which need no commit
		}
	}
	if e.outbox.len > 0 {
		status.OutboxAge = max(time.Since(e.outbox.batches[0][0].At), 0)
	}
	return status, nil
}

func (p *partition) replace(ctx context.Context, saveOld, swap func() error) (err error) {
	e := p.engine
	if err := p.catchUpClock(ctx); err != nil {
		return err
	}
	e.pause(true)
	defer e.pause(false)
	if err := e.sync(ctx); err != nil {
		return err
	}
	if err := saveOld(); err != nil {
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, func() bool { return !e.pending && e.durable == e.flushed }); err != nil {
		return err
	}
	// The last chance to give up. The host's end reaches ctx only a moment later.
	if err := cmp.Or(ctx.Err(), p.life.Err()); err != nil {
		return err
	}
	if err = swap(); err == nil {
		err = e.openWorld()
	}
	e.changed(err)
	(*p.rejoin.Load())()
	return err
}

func (e *engine) pause(paused bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.paused = paused
	e.moved.Broadcast()
}

func loadedFrom(save string) events.Body {
	return events.Body(events.Value{}.With("save", events.String(save)).String())
}

// warnOfOtherWorld is for a world that has just been loaded or restored.
func (e *engine) warnOfOtherWorld() error {
	saved, err := e.store.Get(record.WorldKey)
	if warning := otherWorld(record.WorldName(saved), e.cfg.World); warning != "" {
		e.cfg.Logger.Warn(warning, "save", e.loaded)
	}
	return err
}

// finishLoad goes in one commit with the move of the cursor to the stream's end.
func (e *engine) finishLoad() {
	e.inv.Rebase(e.clocks.host.now())
	e.announce(worldLoaded, loadedFrom(e.loaded))
	e.open.Changes = append(e.open.Changes, record.Change{Key: record.LoadedKey, Delete: true})
	e.loaded = ""
	e.moved.Broadcast()
}

// ask runs use on the Invoker, and waits until all that it saw or did is durable. An
// error other than a QueryError is the store's, and stops the host.
func (e *engine) ask(ctx context.Context, use func(*invoker.Invoker) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.use(ctx, use, false)
}

// change is ask for work that makes commands, so it first waits its turn as an event does.
func (e *engine) change(ctx context.Context, use func(*invoker.Invoker) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, e.hasRoom); err != nil {
		return err
	}
	return e.use(ctx, use, true)
}

func (e *engine) use(ctx context.Context, use func(*invoker.Invoker) error, commit bool) error {
	// Between a load and its first commit the clock is the save's, and timers set would be wrong.
	if err := e.await(ctx, func() bool { return e.loaded == "" }); err != nil {
		return err
	}
	err := use((*invoker.Invoker)(e.inv))
	if _, refused := errors.AsType[*invoker.QueryError](err); err != nil && !refused {
		e.changed(err)
		return err
	}
	if commit || e.inv.Changed() {
		e.backlog = true
		e.changed(nil)
	}
	return errors.Join(err, e.committed(ctx))
}

// answered waits until an event has been read, and the commands up to then published.
func (e *engine) answered(ctx context.Context, sequence uint64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, func() bool { return e.head.Cursor.Sequence >= sequence }); err != nil {
		return err
	}
	if err := e.committed(ctx); err != nil {
		return err
	}
	issued := e.head.Issued
	return e.await(ctx, func() bool { return e.head.Published >= issued })
}

// holdAtCut returns holding mu, unless it fails, when all that came before a cut is staged
// and nothing that came after. Play waits for that, and so for any broadcast under way.
func (e *engine) holdAtCut(ctx context.Context, cut string, expected func()) error {
	ctx, cancel := context.WithTimeout(ctx, barrierWait)
	defer cancel()
	e.mu.Lock()
	e.awaitedCut, e.atCut = cut, false
	e.moved.Broadcast()
	expected()
	err := e.await(ctx, func() bool { return e.awaitedCut != cut || e.atCut && !e.pending && !e.backlog })
	if e.awaitedCut == cut {
		e.awaitedCut, e.atCut = "", false
		e.moved.Broadcast()
	} else {
		err = errors.New("another save has begun")
	}
	if err != nil {
		e.mu.Unlock()
	}
	return err
}
