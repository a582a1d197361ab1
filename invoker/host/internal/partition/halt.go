package partition

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// haltedKey and liftedKey each hold a [record.Halt], of which only the event counts.
	haltedKey = record.LocalPrefix + "halted"
	liftedKey = record.LocalPrefix + "lifted"
	// readsPerView bounds the owners that a halted partition's view keeps in memory.
	readsPerView = 1024
)

// ErrHalted refuses a change to a world that is halted.
var ErrHalted = &invoker.QueryError{Code: "halted", Message: "the world is halted: run unhalt to let it play on"}

// A halt stops play at an event of the stream, so every partition stops at the same one, whoever
// holds it by then. It is committed with the cursor, and lasts until it is lifted or the store's
// keys are replaced.
//
// The partition first finishes the timers and broadcasts that came before the event. It then
// writes a [record.Halt] among the world's keys, which tells a restore where to read on.
type halt struct {
	// at is the event, or zero while the partition plays.
	at events.Mark
	// complete says that the [record.Halt] is written, and so no command may be made.
	complete bool
	// lifted is the end of the stream when a halt was last lifted. Halts up to there are ignored.
	lifted events.Mark
	// saved are those that a load has brought into the store, until the game is told of it.
	saved backend.Halts
	// view answers reads while the halt is complete. Loading an owner may patch it and make
	// commands, so this is a second Invoker, which is never flushed.
	view  *world.World
	reads int
}

func loadHalt(cfg *Config) (h halt, _ error) {
	for key, mark := range map[string]*events.Mark{haltedKey: &h.at, liftedKey: &h.lifted} {
		value, err := cfg.Store.Get(key)
		if value != nil {
			var saved record.Halt
			saved, err = record.DecodeHalt(value)
			*mark = saved.Event
		}
		if err != nil {
			return h, err
		}
	}
	written, err := cfg.Store.Scan(record.HaltPrefix, record.End(record.HaltPrefix), backend.MaxPartitions)
	if h.begun() {
		h.complete = len(written) > 0
		return h, err
	}
	for _, c := range written {
		err = errors.Join(err, h.saved.Visit(c.Key, c.Value))
	}
	return h, err
}

func (h *halt) begun() bool { return h.at.Sequence != 0 }

// begin is for a halt that has been read from the stream.
func (h *halt) begin(p *Partition, event events.Mark) error {
	if event.Sequence <= h.lifted.Sequence {
		return nil
	}
	h.at = event
	p.commits.put(haltedKey, record.EncodeHalt(record.Halt{Event: event}))
	return deleteHalts(&p.commits)
}

func deleteHalts(c *commits) error {
	_, err := c.deleteRange(record.HaltPrefix, record.End(record.HaltPrefix), math.MaxInt)
	return err
}

// advance completes the halt once all the work before it is staged, and reports whether it has.
func (h *halt) advance(p *Partition) bool {
	c := &p.commits
	if !h.begun() || h.complete || p.backlog || c.wanted {
		return false
	}
	h.complete, c.wanted = true, true
	var repeats []byte
	if len(p.repeats) > 0 {
		repeats = record.EncodeRepeats(p.repeats)
	}
	c.put(record.HaltKey(p.cfg.Share.Index), record.EncodeHalt(record.Halt{
		Partition: record.Partition{Index: p.cfg.Share.Index, Count: max(p.cfg.Share.Count, 1)},
		Event:     h.at, EventStream: c.head.EventStream, Writer: c.head.Writer, Issued: c.head.Issued, Repeats: string(repeats),
	}))
	p.cfg.Logger.Info("halted", "sequence", h.at.Sequence)
	return true
}

// lift ends any halt, and cancels those that wait in the stream up to an event.
func (h *halt) lift(p *Partition, through events.Mark) {
	c := &p.commits
	*h, p.backlog = halt{lifted: through}, true
	c.put(liftedKey, record.EncodeHalt(record.Halt{Event: through}))
	c.delete(haltedKey)
	c.delete(record.HaltKey(p.cfg.Share.Index)) // It may be in the open entry, where the store cannot see it.
	p.changed(deleteHalts(c))
}

// rewind is for a stream that ends at a sequence. If a power loss has taken the events up to the
// last lift, a new halt may be given one of their sequences, and must not be ignored.
func (h *halt) rewind(c *commits, last uint64) {
	if last < h.lifted.Sequence {
		h.lifted, c.wanted = events.Mark{Sequence: last}, true
		c.put(liftedKey, record.EncodeHalt(record.Halt{Event: h.lifted}))
	}
}

// resume is lift for a loaded world that reads on from its halt.
func (h *halt) resume(p *Partition, through events.Mark) {
	if saved := h.saved[0].Repeats; saved != "" {
		repeats, err := record.DecodeRepeats([]byte(saved))
		maps.Copy(p.repeats, repeats)
		p.commits.put(record.RepeatsKey, record.EncodeRepeats(p.repeats))
		p.changed(err)
	}
	h.lift(p, through)
}

// read runs use on the view.
func (h *halt) read(p *Partition, use func(*world.World) error) (err error) {
	if h.reads%readsPerView == 0 {
		if h.view, err = world.NewPartition(p.content.Definitions, p.cfg.Share, world.Config{Source: p.cfg.Store}); err != nil {
			return err
		}
		if err := h.view.KeepIndex(); err != nil {
			return err
		}
	}
	h.reads++
	return use(h.view)
}

// AwaitHalt waits until the partition has halted, with all its commands published. It returns the
// sequence at which it halted, which is that of the given halt unless an earlier one holds.
func (c Client) AwaitHalt(ctx context.Context, sequence uint64) (at uint64, _ error) {
	err := c.durably(ctx, Request{
		timeout: barrierWait,
		ready: func(p *Partition) bool {
			return p.halt.complete || !p.halt.begun() && p.commits.head.Cursor.Sequence >= sequence
		},
		run: func(p *Partition) error { at = p.halt.at.Sequence; return nil },
	})
	switch {
	case err != nil:
		return 0, err
	case at == 0:
		return 0, errors.New("the halt was lifted meanwhile")
	}
	err = c.call(ctx, Request{timeout: publishWait, ready: func(p *Partition) bool { return p.outbox.len == 0 }})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("partition %d cannot publish its commands", c.cfg.Share.Index)
	}
	return at, err
}

// Unhalt lets the partition play on, and ignore any halt in the stream up to an event.
func (c Client) Unhalt(ctx context.Context, through events.Mark) error {
	return c.durably(ctx, Request{
		ready: func(p *Partition) bool { return p.loaded == "" },
		run: func(p *Partition) error {
			if p.halt.begun() {
				p.cfg.Logger.Info("lifted the halt", "sequence", p.halt.at.Sequence)
			}
			p.halt.lift(p, through)
			return nil
		},
	})
}

// CheckNotHalted returns [ErrHalted] if the partition has reached a halt.
func (c Client) CheckNotHalted(ctx context.Context) error {
	return c.try(ctx, (*Partition).checkNotHalted)
}

func (p *Partition) checkNotHalted() error {
	if p.halt.begun() {
		return ErrHalted
	}
	return nil
}

// unlessHalted makes a Request fail with [ErrHalted], where it would wait for a halt to be lifted.
func unlessHalted(r Request) Request {
	ready, run := r.ready, r.run
	r.ready = func(p *Partition) bool { return p.halt.begun() || ready(p) }
	r.run = func(p *Partition) error {
		if err := p.checkNotHalted(); err != nil || run == nil {
			return err
		}
		return run(p)
	}
	return r
}

// PublishHalt puts a halt for the whole world in the event stream, and returns its sequence.
func (c Client) PublishHalt(ctx context.Context, bus backend.Bus) (uint64, error) {
	return bus.PublishReserved(ctx, backend.Barrier, "", []byte(haltBarrier(c.cfg)))
}

// haltBarrier returns the data of a barrier that is a halt. It names the generation, so that a
// restored cluster passes the halts of the world that it came from.
func haltBarrier(cfg *Config) string { return "halt " + cfg.Generation }

// afterLoad chooses where a loaded world begins to read: at its halt if it can, and otherwise at
// the stream's end.
func (r *reconciler) afterLoad(ctx context.Context, c Client) (err error) {
	var halts backend.Halts
	var playedOn bool
	err = c.do(ctx, func(p *Partition) {
		// The stream does not show the commands that the former world has yet to publish.
		head, sends := &p.commits.head, p.outbox.len > 0 && (r.commandLoss == nil || !r.commandLoss.Paid)
		halts = p.halt.saved
		playedOn = sends && !halts.Covers(p.cfg.Share.Index, head.Writer, head.Issued)
	})
	if err != nil {
		return err
	}
	resumable, warning, err := halts.Resumable(ctx, r.bus, 0)
	if err != nil {
		return err
	}
	end, err := r.bus.MarkAt(ctx, math.MaxInt64)
	switch {
	case err != nil:
		return err
	case resumable && !playedOn:
		r.resumed = &end
		return r.skipTo(ctx, halts[0].Event)
	case resumable:
		warning = halts.SkipWarning(end.Sequence)
	}
	if warning != "" {
		c.cfg.Logger.Warn(warning)
	}
	return r.skipTo(ctx, end)
}
