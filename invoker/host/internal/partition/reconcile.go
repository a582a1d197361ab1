package partition

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxSkippedMarks is more events than the embedded server takes between two syncs.
const maxSkippedMarks = 1 << 17

// A reconciler connects, compares the store with both streams, and repairs what a crash or a
// power loss did. Nothing is read or published until its repairs are durable.
type reconciler struct {
	// acceptLoss turns a LossError into a warning.
	acceptLoss bool

	bus       backend.Bus
	publisher backend.Publisher
	// sameEvents says that the event stream is the one that the store has read.
	sameEvents bool
	// cursor is where reading resumes, and lost are the counted events that the stream has lost.
	cursor events.Mark
	lost   []events.Mark
	// skipped are the events just before the cursor, if that has been moved to the stream's end.
	skipped []events.Mark
	// resumed is the stream's end, if a loaded world reads on from its halt instead.
	resumed *events.Mark
	// These are the losses that were accepted on each side.
	commandLoss, eventLoss *backend.LossError
}

func (r *reconciler) run(ctx context.Context, c Client) (err error) {
	if r.bus, err = c.cfg.Connect(ctx); err != nil {
		return err
	}
	_, last, err := r.bus.Bounds(ctx)
	if err != nil {
		return err
	}
	var loaded bool
	err = c.durably(ctx, Request{run: func(p *Partition) error {
		p.halt.rewind(&p.commits, last)
		loaded = p.loaded != ""
		return nil
	}})
	if err != nil {
		return err
	}
	// A load starts afresh from the ends of both streams anyway.
	r.acceptLoss = r.acceptLoss || loaded
	r.publisher, err = resumeCommands(ctx, c, r.bus)
	if r.commandLoss, err = r.accept(c.cfg, err); err != nil {
		return err
	}
	if r.eventLoss, err = r.accept(c.cfg, r.resumeEvents(ctx, c.cfg)); err != nil {
		return err
	}
	paid := r.commandLoss != nil && r.commandLoss.Paid
	switch {
	case loaded:
		err = r.afterLoad(ctx, c)
	case paid:
		err = r.skipToEnd(ctx)
	case r.eventLoss != nil:
		r.cursor, err = r.bus.MarkAt(ctx, c.cfg.Store.Head().Cursor.Time)
	}
	if err != nil {
		return err
	}
	if !paid || loaded {
		return c.durably(ctx, Request{run: r.repair})
	}
	// The events are read for replies after the cursor is chosen, so that none falls between.
	return c.whilePaused(ctx, func() error {
		rewards := recall{Client: c, sameEvents: r.sameEvents}
		if err := rewards.run(ctx, r.bus, r.publisher); err != nil {
			return err
		}
		return c.durably(ctx, Request{run: func(p *Partition) error {
			p.changed(rewards.settle(p))
			return r.repair(p)
		}})
	})
}

func (r *reconciler) accept(cfg *Config, err error) (*backend.LossError, error) {
	loss, isLoss := errors.AsType[*backend.LossError](err)
	if !isLoss || !r.acceptLoss {
		return nil, err
	}
	cfg.Logger.Warn("accepted a loss", "cause", loss.Cause)
	return loss, nil
}

// resumeEvents finds the newest event that both the store and the stream have.
func (r *reconciler) resumeEvents(ctx context.Context, cfg *Config) error {
	marks, err := cfg.Store.Marks()
	if err != nil {
		return err
	}
	head := cfg.Store.Head()
	id, _ := r.bus.StreamIDs()
	if r.sameEvents = head.EventStream == id; !r.sameEvents {
		if r.sameEvents, err = backend.HoldsAny(ctx, r.bus, marks); err != nil {
			return err
		}
	}
	if head.Cursor.Sequence != 0 && !r.sameEvents {
		return &backend.LossError{Cause: fmt.Errorf("%s is not the stream that this store has read", cfg.World.EventStream())}
	}
	if r.cursor, r.lost, err = backend.Locate(ctx, r.bus, marks); errors.Is(err, backend.ErrMismatch) {
		return &backend.LossError{Cause: err}
	}
	return err
}

func (r *reconciler) skipToEnd(ctx context.Context) error {
	end, err := r.bus.MarkAt(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	return r.skipTo(ctx, end)
}

// skipTo moves the cursor to an event, and notes the last events that it passes. If a power loss
// took that event, reading would otherwise resume before all that had been skipped.
func (r *reconciler) skipTo(ctx context.Context, end events.Mark) error {
	first, _, err := r.bus.Bounds(ctx)
	if err != nil {
		return err
	}
	after := max(r.cursor.Sequence, first-1, end.Sequence-min(end.Sequence, maxSkippedMarks))
	if after >= end.Sequence {
		r.cursor = end
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := r.bus.Read(ctx, after)
	for err == nil {
		var batch []events.Event
		batch, _, err = reader.Next()
		for _, event := range batch {
			if event.Sequence == end.Sequence {
				r.cursor = event.Mark()
				return nil
			}
			r.skipped = append(r.skipped, event.Mark())
		}
	}
	return err
}

// repair puts all that was found into one entry.
func (r *reconciler) repair(p *Partition) error {
	c := &p.commits
	c.head.EventStream, c.head.CommandStream = r.bus.StreamIDs()
	p.repeats.rewind(c, append(r.skipped, r.cursor), r.lost, p.now.Wall.Add(p.cfg.DedupeWindow))
	if len(r.lost) > 0 {
		p.cfg.Logger.Warn("the event stream lost events that were already counted", "events", len(r.lost), "resume", r.cursor.Sequence)
	}
	if r.commandLoss != nil {
		// Whoever went on from this store began by publishing its outbox.
		if r.commandLoss.Paid {
			p.published(p.outbox.len)
		}
		// The commands go on under a new writer, whose first shuts out the store that wrote before.
		writer, count := r.publisher.Position()
		c.head.Writer, c.head.Takeover = p.cfg.NewID(), record.Takeover{Writer: writer, Count: count, Published: c.head.Published}
	}
	switch {
	case p.loaded != "":
		if r.resumed != nil {
			p.halt.resume(p, *r.resumed)
		} else {
			p.world.Rebase(p.clocks.steady.at(p.now))
			p.halt.saved = nil
			p.changed(deleteHalts(c))
		}
		c.announce(backend.WorldLoaded(p.cfg.NewID(), p.now.Wall, p.loaded))
		c.delete(record.LoadedKey)
		p.loaded = ""
	case r.commandLoss != nil || r.eventLoss != nil:
		c.announce(backend.LossAccepted(p.cfg.NewID(), p.now.Wall))
	}
	c.checkpoint()
	return nil
}

// repeats are the ids of events that were counted and then lost from the stream, each with the
// Unix time until which it is remembered. The server has forgotten them, so it would let a
// game's retry through.
type repeats map[string]int64

func loadRepeats(store backend.Store) (repeats, error) {
	data, err := store.Get(record.RepeatsKey)
	if err != nil || data == nil {
		return repeats{}, err
	}
	return record.DecodeRepeats(data)
}

func (r repeats) has(e events.Event) bool {
	return len(r) > 0 && e.Time.UnixNano() < r[e.ID]
}

// rewind moves the cursor along a path of marks that ends where reading resumes, and drops repeats
// of the lost events until the given time.
func (r repeats) rewind(c *commits, path, lost []events.Mark, until time.Time) {
	cursor := path[len(path)-1]
	if cursor == c.head.Cursor && len(lost) == 0 {
		return
	}
	maps.DeleteFunc(r, func(_ string, expiry int64) bool { return expiry < cursor.Time })
	for _, m := range lost {
		if m.ID != "" {
			r[m.ID] = until.UnixNano()
		}
	}
	for _, m := range path {
		c.setCursor(m)
	}
	c.put(record.RepeatsKey, record.EncodeRepeats(r))
	c.wanted = true
}
