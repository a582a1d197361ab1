package world

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file has the entry points through which events and time come in.

func (w *World) HandleEvent(e events.Event) error {
	if err := w.scheduler.advance(e.Time); err != nil {
		return err
	}
	if err := w.scheduler.route(&e); err != nil {
		return err
	}
	if err := w.scheduler.deliverMessages(); err != nil {
		return err
	}
	if w.env.Keys.Source == nil && len(w.broadcasts.pending) > 0 {
		return w.scheduler.finishWork()
	}
	return nil
}

// HandleRepair is HandleEvent for an event whose data is an [exec.Repair]. A repair that is made
// yields repair.applied ahead of its effects, and one that is not yields event.rejected. Both
// carry the event's sequence.
func (w *World) HandleRepair(e events.Event) error {
	if err := w.scheduler.advance(e.Time); err != nil {
		return err
	}
	e.Name = "repair"
	refusal := validate(&e)
	if refusal == nil {
		o, err := w.scheduler.visit(e.Owner, keepLoaded)
		if err != nil {
			return err
		}
		refusal = w.runner.Repair(o, e)
	}
	result := exec.Handled
	if refusal != nil {
		result = exec.Rejected
		w.runner.Reject(&e, refusal)
	}
	w.runner.Outcomes.Reset(result)
	return w.scheduler.deliverMessages()
}

func validate(e *events.Event) error {
	if !e.Broadcast {
		if err := e.Owner.Validate(); err != nil {
			return err
		}
	}
	if err := events.ValidateName(e.Name); err != nil {
		return err
	}
	return e.Data.Validate()
}

// Outcomes returns what was made of the last event that HandleEvent or HandleRepair was given,
// in order. There are none if nobody was listening.
func (w *World) Outcomes() []exec.Outcome { return w.runner.Outcomes.List() }

// OutcomeID returns a hash of Outcomes. It costs next to nothing, so a host can keep it for
// every event, and the outcomes themselves only for a hash that is new.
func (w *World) OutcomeID() uint64 { return w.runner.Outcomes.ID() }

// HandleMessageBatch takes messages that reached the event stream at the given time, from any
// partition, and delivers those that are new and for this one.
func (w *World) HandleMessageBatch(batch record.MessageBatch, at time.Time) error {
	q := &w.messages
	if !q.partitioned() || batch.Sender < 0 || batch.Sender >= q.Count {
		return nil
	}
	if err := w.scheduler.advance(at); err != nil {
		return err
	}
	read := &q.read[batch.Sender]
	if batch.First > *read+1 {
		// A host sends a batch only once the last is stored, so waiting would bring nothing.
		w.env.Tracer.Logger.Error("the event stream has lost messages between owners", "partition", batch.Sender, "messages", batch.First-*read-1)
	}
	for i := range batch.Messages {
		number, m := batch.First+uint64(i), &batch.Messages[i]
		if number <= *read {
			continue
		}
		if batch.Sender == q.Index {
			q.readBack(number, m)
		}
		*read, q.unsaved = number, true
		if err := w.scheduler.deliverSaved(m); err != nil {
			return err
		}
	}
	return nil
}

// MessageNumbers returns the numbers of the last message that this partition has read back,
// and of the last that it has written. Those between are saved, for the host to publish.
func (w *World) MessageNumbers() (read, written uint64) {
	return w.messages.read[w.messages.Index], w.messages.written
}

func (w *World) Update(elapsed time.Duration) error {
	w.SetTime(w.Now().Add(elapsed))
	if err := w.scheduler.finishWork(); err != nil {
		return err
	}
	for {
		if next, err := w.Think(w.Now(), math.MaxInt); next.IsZero() || next.After(w.Now()) {
			return err
		}
	}
}

func (w *World) Work(limit int) (more bool, err error) {
	s := &w.scheduler
	if err := s.deliverRestored(); err != nil {
		return false, err
	}
	for limit > 0 {
		done := 0
		// Timers go first: one due before a broadcast may add a listener for it.
		for _, sweep := range []func(int) (int, error){s.sweepTimers, s.resumeResidents, s.retryAside, s.sweepBroadcast} {
			if done, err = sweep(limit); err != nil || done > 0 {
				break
			}
		}
		if err != nil || done == 0 {
			return false, err
		}
		limit -= done
	}
	return true, nil
}

func (w *World) NextDue() (time.Time, error) { return w.timers.nextDue() }

// Congested reports that so many broadcasts are under way that a host should call only Work
// until some have finished.
func (w *World) Congested() bool { return len(w.broadcasts.pending) >= maxBroadcasts }
