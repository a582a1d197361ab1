package host

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// deliver steps one event of the stream, unless ctx ends while it waits for room.
func (e *engine) deliver(ctx context.Context, event events.Event, waiting uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.await(ctx, e.hasRoom) != nil {
		return
	}
	ours, err := e.step(event, e.keepTime(&event, waiting == 0))
	e.gather(waiting)
	if !ours && err == nil {
		// Reading it again would do no harm, so the cursor can wait for a commit.
		e.head.Cursor, e.passed = event.Mark(), true
		return
	}
	e.setCursor(event.Mark())
	e.openBytes += len(event.Data)
	e.backlog = true
	e.changed(err)
}

// step hands an event to the Invoker as of a time, and reports whether it concerned this
// partition. Its mark keeps the stream's own stamp, by which the stream is searched.
func (e *engine) step(event events.Event, at time.Time) (ours bool, err error) {
	mark, repeated := event.Mark(), e.repeats.has(event)
	event.Time = at
	switch {
	case event.Name == backend.Tick:
		if ours = string(event.Data) == string(e.tick()); ours {
			e.ticks++
		}
		return ours, nil
	case event.Name == backend.Barrier:
		if ours = e.awaitedCut != "" && string(event.Data) == e.awaitedCut; ours {
			e.atCut = true
		}
		return ours, nil
	case event.Name == backend.MessageBatch:
		err = e.openParcel(event)
		return e.inv.Changed(), err
	case !event.Broadcast && !e.share.Holds(event.Owner):
		return false, nil
	case event.Name == backend.Repair:
		err = e.inv.HandleRepair(event)
	case repeated:
		return true, nil
	case e.paidThrough != 0 && event.Name == events.Reply:
		err = errors.Join(e.noteLateRefusal(event), e.inv.HandleEvent(event))
	default:
		err = e.inv.HandleEvent(event)
	}
	if err == nil {
		err = e.noteVerdict(mark)
	}
	return true, err
}

// tick returns the data of this partition's ticks.
func (e *engine) tick() []byte { return strconv.AppendInt(nil, int64(e.share.Index), 10) }

func (e *engine) openParcel(event events.Event) error {
	parcel, err := record.DecodeParcel([]byte(event.Data))
	if err != nil {
		e.cfg.Logger.Warn("skipped an event on a reserved subject", "sequence", event.Sequence, "error", err)
		return nil
	}
	if e.seat == nil || parcel.Generation != e.seat.generation.Name {
		return nil // from a world that a restore has replaced
	}
	return e.inv.HandleMessageBatch(parcel, event.Time)
}

func (e *engine) setCursor(m events.Mark) {
	e.head.Cursor, e.passed = m, false
	e.open.Read = append(e.open.Read, m)
}
