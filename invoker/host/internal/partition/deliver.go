package partition

import (
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// deliver steps one event of the stream, and moves the cursor past it. waiting is how many follow it.
func (p *Partition) deliver(event *events.Event, waiting uint64) {
	ours, err := p.handle(*event, p.clocks.keepTime(p, event, waiting == 0))
	c := &p.commits
	c.fill(waiting, p.cfg.Share.Count)
	if waiting >= fillEvents {
		p.world.Index.Defer(true)
	}
	if !ours && err == nil {
		// Reading it again would do no harm, so the cursor can wait for a commit.
		c.head.Cursor, c.passed = event.Mark(), true
		return
	}
	c.setCursor(event.Mark())
	c.openBytes += len(event.Data)
	p.backlog = true
	p.changed(err)
}

// handle gives an event to the Invoker as of a time, and reports whether it concerned this
// partition. Its mark keeps the stream's own stamp, by which the stream is searched.
func (p *Partition) handle(event events.Event, at time.Time) (ours bool, err error) {
	mark, repeated := event.Mark(), p.repeats.has(event)
	event.Time = at
	switch {
	case event.Name == backend.Tick:
		if ours = string(event.Data) == p.cfg.tickData(); ours {
			p.clocks.ticksRead++
		}
		return ours, nil
	case event.Name == backend.Barrier && string(event.Data) == haltBarrier(p.cfg):
		return true, p.halt.begin(p, mark)
	case event.Name == backend.Barrier:
		return p.barrier.meet(string(event.Data)), nil
	case event.Name == backend.MessageBatch:
		err = p.handleMessages(event)
		return p.world.Changed(), err
	case event.Name == backend.Change:
		return true, p.world.HandleChange(event)
	case !event.Broadcast && !p.cfg.Share.Holds(event.Owner):
		return false, nil
	case event.Name == backend.Repair:
		err = p.world.HandleRepair(event)
	case repeated:
		p.world.DropRepeat()
	case event.Name == events.Reply:
		err = errors.Join(p.paid.noteLateRefusal(event), p.world.HandleEvent(event))
	default:
		err = p.world.HandleEvent(event)
	}
	if err == nil {
		p.watches.changed(event.Owner)
		err = p.outcomes.note(mark, p.world)
	}
	return true, err
}

func (p *Partition) handleMessages(event events.Event) error {
	batch, err := record.DecodeMessageBatch([]byte(event.Data))
	if err != nil {
		p.cfg.Logger.Warn("skipped an event on a reserved subject", "sequence", event.Sequence, "error", err)
		return nil
	}
	if batch.Generation != p.cfg.Generation {
		return nil // it is from a world that a restore has replaced
	}
	return p.world.HandleMessageBatch(batch, event.Time)
}
