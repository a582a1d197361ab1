package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// lossAccepted is the command that tells the game of --accept-loss. Publishing
// it also shuts out the store that wrote the command stream before.
const lossAccepted = "world.loss_accepted"

// A lossError means that the store and the streams differ in a way that cannot
// be mended, so going on would lose or repeat something.
type lossError struct {
	cause error
	// paid says that someone else has answered events that this store has not
	// read, so reading them would pay twice.
	paid bool
}

func (e *lossError) Unwrap() error { return e.cause }

func (e *lossError) Error() string {
	return e.cause.Error() + "; put the matching data back, or start once with --accept-loss"
}

// reconcile compares the store with both streams and mends what a crash or a
// power loss did. It returns the sequence to read after.
func (p *partition) reconcile(ctx context.Context, bus *streams.Bus) (backend.Publisher, uint64, error) {
	e := p.engine
	if err := e.sync(ctx); err != nil {
		return nil, 0, err
	}
	e.mu.Lock()
	loaded := e.loaded != ""
	e.mu.Unlock()
	pub, err := p.resumeCommands(ctx, bus)
	loss, err := p.accept(err, loaded)
	if err != nil {
		return nil, 0, err
	}
	cursor, lost, err := p.resumeEvents(ctx, bus)
	eventLoss, err := p.accept(err, loaded)
	if err != nil {
		return nil, 0, err
	}
	switch {
	case loaded || loss != nil && loss.paid:
		cursor, err = bus.MarkAt(ctx, math.MaxInt64)
	case eventLoss != nil:
		cursor, err = bus.MarkAt(ctx, p.store.Head().Cursor.Time)
	}
	if err != nil {
		return nil, 0, err
	}
	// The events are read for replies after the cursor is chosen, so that none falls between.
	var awaited []events.Command
	recalls := loss != nil && loss.paid && !loaded
	if recalls {
		e.pause(true)
		defer e.pause(false)
		if awaited, err = p.recallPaid(ctx, bus, pub); err != nil {
			return nil, 0, err
		}
	}

	e.mu.Lock()
	if recalls {
		e.changed(e.settleRewards(awaited))
	}
	e.head.EventStream, e.head.CommandStream = bus.Created()
	e.rewind(cursor, lost, time.Now().Add(p.cfg.Streams.DedupeWindow))
	if loss != nil {
		e.takeOver(pub, loss)
	}
	if loaded {
		e.finishLoad()
	} else if loss != nil || eventLoss != nil {
		e.announce(lossAccepted, "")
	}
	e.mu.Unlock()
	e.checkpoint()
	if len(lost) > 0 {
		p.cfg.Logger.Warn("the event stream lost events that were already counted", "events", len(lost), "resume", cursor.Sequence)
	}
	return pub, cursor.Sequence, e.sync(ctx)
}

// accept turns a lossError into a warning, at a start-up that allows it, or after
// a load, which starts afresh from both streams' ends anyway.
func (p *partition) accept(err error, loaded bool) (*lossError, error) {
	loss, ok := errors.AsType[*lossError](err)
	if !ok || !loaded && (!p.cfg.AcceptLoss || p.started()) {
		return nil, err
	}
	p.cfg.Logger.Warn("accepted a loss", "cause", loss.cause)
	return loss, nil
}

func (p *partition) resumeEvents(ctx context.Context, bus *streams.Bus) (cursor events.Mark, lost []events.Mark, err error) {
	created, _ := bus.Created()
	if head := p.store.Head(); head.Cursor.Sequence != 0 && head.EventStream != created {
		return cursor, nil, &lossError{cause: fmt.Errorf("%s is not the stream that this store has read", p.cfg.World.EventStream())}
	}
	marks, err := p.store.Marks()
	if err != nil {
		return cursor, nil, err
	}
	cursor, lost, err = backend.Locate(ctx, bus, marks)
	if errors.Is(err, backend.ErrMismatch) {
		err = &lossError{cause: err}
	}
	return cursor, lost, err
}

// resumeCommands makes the outbox exactly what the stream lacks. It returns the
// Publisher with a lossError too.
func (p *partition) resumeCommands(ctx context.Context, bus *streams.Bus) (backend.Publisher, error) {
	pub, err := bus.Publisher(ctx, p.engine.share.Index)
	if err == nil {
		// A position read after a successor's commands would let a former holder add to them.
		err = p.unlessFenced(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	var stream commandStream
	stream.name = p.cfg.World.CommandStream()
	stream.writer, stream.count = pub.Position()
	_, stream.created = bus.Created()

	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	count, err := commandsHeld(e.head, uint64(e.outbox.len), stream)
	switch {
	case err != nil:
		return pub, err
	case count < e.head.Published:
		return pub, p.takeBack(count)
	}
	e.published(int(count - e.head.Published))
	return pub, nil
}

// A commandStream is what the command stream says of one partition.
type commandStream struct {
	name    string
	created int64
	// writer and count are its position; see [streams.Publisher.Position].
	writer string
	count  uint64
}

// commandsHeld returns the number of the store's last command that the stream has, or a
// lossError if they are not each other's. unsent is the length of the store's outbox.
func commandsHeld(head record.Head, unsent uint64, s commandStream) (uint64, error) {
	// A stream that has gone no further since the takeover has none of this writer's commands.
	if from := head.Takeover; s.writer == "" || s.writer == from.Writer && s.count <= from.Count {
		s.writer, s.count = head.Writer, from.Published
	}
	switch {
	case s.writer != head.Writer:
		return 0, &lossError{paid: true, cause: fmt.Errorf("%s was written by another store than this one", s.name)}
	case head.Published > 0 && head.CommandStream != s.created:
		return 0, &lossError{cause: fmt.Errorf("%s is not the stream that this store has written", s.name)}
	case s.count > head.Published+unsent:
		return 0, &lossError{paid: true, cause: fmt.Errorf(
			"the store is older than %s: it knows %d commands of %d", s.name, head.Issued, s.count)}
	}
	return s.count, nil
}

// takeBack requeues the published commands after count, which the stream lost.
func (p *partition) takeBack(count uint64) error {
	e := p.engine
	missing := e.head.Published - count
	kept, err := p.store.Outbox(count)
	if errors.Is(err, persist.ErrForgotten) {
		return &lossError{cause: fmt.Errorf("%s has lost its last %d commands, more than the store keeps",
			p.cfg.World.CommandStream(), missing)}
	}
	if err != nil {
		return err
	}
	p.cfg.Logger.Warn("the command stream lost commands; sending them again", "commands", missing)
	e.requeue(kept[:missing])
	e.head.Published = count
	return nil
}

// takeOver starts a new run of commands, after a loss on their side.
func (e *engine) takeOver(pub backend.Publisher, loss *lossError) {
	// Whoever went on from this store began by publishing its outbox.
	if loss.paid {
		e.published(e.outbox.len)
	}
	writer, count := pub.Position()
	e.head.Writer = rand.Text()
	e.head.Takeover = record.Takeover{Writer: writer, Count: count, Published: e.head.Published}
}

// announce sends the game a command of the host's own.
func (e *engine) announce(name string, data events.Body) {
	e.open.Outbox = append(e.open.Outbox, announcement(name, data))
	e.changed(nil)
}

func announcement(name string, data events.Body) events.Command {
	return events.Command{ID: rand.Text(), Owner: events.MainWorld, Name: name, At: time.Now().UTC(), Data: data}
}
