package world

import (
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// maxReplay is how many overdue timers an owner takes at their own times before it skips
	// to the present.
	maxReplay = 1000
	// eagerOwners is how many owners, in one batch, take their due timers ahead of other
	// owners' events. More would let a mass expiry stall play.
	eagerOwners = 2048
	// workBytes is how much of an owner, or of what it sends, counts as one owner in a sweep.
	// So a limit on the owners in a batch is also a limit on its size.
	workBytes = 8 << 10
)

// workFor returns as how many owners one of some size counts.
func workFor(bytes int) int { return max(1, bytes/workBytes) }

// A scheduler decides the order of steps. Before an owner takes an event, it catches up with
// the timers and broadcasts that came earlier. Sweeps reach the owners that get no event.
type scheduler struct {
	*World
	// eager counts the owners woken ahead of events in this batch.
	eager int
	// asideFrom is the key from which saves that are set aside have yet to be tried again.
	asideFrom string
}

// advance moves the clock to the time of an input, and runs the timers that are due by then.
// So one owner's timer can reach another before an event that came after it, even if no tick
// lay between them.
func (s *scheduler) advance(t time.Time) error {
	s.makeRoom()
	s.SetTime(t)
	if err := s.deliverRestored(); err != nil {
		return err
	}
	for s.eager < eagerOwners {
		done, err := s.sweepTimers(eagerOwners - s.eager)
		if err != nil || done == 0 {
			return err
		}
		if s.Env.Keys.Source != nil {
			s.eager += done
		}
	}
	return nil
}

// route rejects an event, or puts it under way as a broadcast, or runs it for its owner.
func (s *scheduler) route(e *events.Event) error {
	s.Runner.Outcomes.Reset()
	err := validate(e)
	if err == nil && !s.SkipDeclarations {
		err = s.Env.Catalog.Admit(e)
	}
	if err == nil && e.Broadcast {
		err = errors.Join(s.presence.serverEvent(e), s.shared.gameSet(e))
	}
	if err != nil {
		s.Runner.Outcomes.Reset(exec.Rejected)
		if !e.Broadcast || s.messages.Holds(events.MainWorld) { // every partition reads a broadcast
			s.Runner.Reject(e, err)
		}
		return nil
	}
	if e.Broadcast {
		s.broadcasts.announce(e, 0, s.Clock)
		return nil
	}
	o, err := s.visit(e.Owner, keepLoaded)
	if err != nil {
		return err
	}
	if !s.messages.mustSave() {
		s.Runner.Input(o, e)
		return nil
	}
	in := inputOf(e, s.Clock)
	if in.logged = true; !s.sequencer.admit(o, in) {
		s.Runner.Outcomes.Reset(exec.Held)
	}
	return nil
}

// visit returns an owner that is ready for its next event.
func (s *scheduler) visit(name events.Owner, how retention) (*state.Owner, error) {
	o, err := s.loader.load(name, how)
	if err == nil {
		err = s.catchUp(o)
	}
	return o, err
}

// peek loads an owner without catching it up, and delivers any messages that its patch sent.
func (s *scheduler) peek(name events.Owner, how retention) (*state.Owner, error) {
	s.makeRoom()
	o, err := s.loader.load(name, how)
	if err != nil {
		return nil, err
	}
	return o, s.deliverMessages()
}

// wake visits an owner only to catch it up, and returns as how many owners that counts.
func (s *scheduler) wake(name events.Owner) (work int, _ error) {
	s.makeRoom()
	before := s.BatchBytes()
	o, err := s.visit(name, transient)
	if err != nil {
		return 0, err
	}
	err = s.deliverMessages()
	return workFor(max(o.Size, s.BatchBytes()-before)), err
}

// refresh readies an owner that may have just been loaded.
func (s *scheduler) refresh(o *state.Owner) {
	if r := o.Resident(); r != nil && r.Resuming {
		r.Resuming = false
		_ = s.Runner.Run(o, s.Clock, func(scope nodes.Scope) error { r.Resume(scope); return nil }) // Run reports a panic
	}
	s.timers.recheck(o)
	s.Runner.NoticeShared(o)
}

// catchUp gives an owner its due timers and broadcasts, in the order of their times.
func (s *scheduler) catchUp(o *state.Owner) error {
	if s.refresh(o); s.messages.mustSave() {
		return s.sequencer.catchUp(o)
	}
	// Either kind of step may make a broadcast, so look again after each.
	for fired := 0; ; {
		b, by := s.broadcasts.nextFor(o), s.Clock
		if b != nil {
			by = b.At
		}
		switch {
		case o.Due != 0 && o.Due <= by:
			origin := o.Due
			if fired++; fired > maxReplay {
				origin = s.Clock
			}
			s.fireTimer(o, origin)
		case b != nil:
			if e, heard := s.accept(o, b); heard {
				s.Runner.Deliver(o, &e, b.Hops, b.At)
			}
		default:
			return nil
		}
	}
}

// fireTimer runs a step for the timer or the alarm at which the owner is due.
func (s *scheduler) fireTimer(o *state.Owner, origin int64) {
	at, due, _ := s.timers.earliest(o)
	switch alarm := s.timers.alarm(o); {
	case alarm != 0 && alarm <= o.Due:
		s.Runner.Ring(o, origin)
	case due != 0 && due <= o.Due:
		s.Runner.Fire(o, at, origin)
	default: // the calendar has gone back, or a patch has taken the alarm away
		s.timers.Index(o)
	}
}

// accept moves an owner past the next broadcast, and returns the event that it must take for it, if any.
func (s *scheduler) accept(o *state.Owner, b *record.Broadcast) (_ events.Event, heard bool) {
	server := serverOf(b)
	if server == "" {
		o.Broadcast = b.Number
		return events.Event{Owner: o.Name, Name: b.Name, Data: b.Data, From: b.From, Broadcast: true}, true
	}
	if b.Name != serverGone || server != o.Presence().Server {
		o.Broadcast = b.Number
		return events.Event{}, false
	}
	// The presence changes first, while clockOf still finds the clock in b.
	s.presence.set(o, record.Presence{})
	o.Broadcast = b.Number
	s.timers.Index(o)
	return events.Event{Owner: o.Name, Name: events.Offline, Data: exec.MustBody(events.Data{"server": server})}, true
}

// deliverMessages empties the queue of messages, including those that the deliveries send.
func (s *scheduler) deliverMessages() error {
	if s.messages.mustSave() {
		s.messages.writeAll()
		return nil
	}
	for i := 0; i < len(s.messages.queue); i++ { //nolint:intrange // a delivery may send more
		m := s.messages.queue[i]
		if m.event.Name == exec.SetWorldVar {
			s.shared.contentSet(&m.event, m.hops)
			continue
		}
		if s.messages.unwanted(&m) {
			continue
		}
		o, err := s.visit(m.event.Owner, keepLoaded)
		if err != nil {
			return err
		}
		s.Runner.Deliver(o, &m.event, m.hops, s.Clock)
	}
	clear(s.messages.queue)
	s.messages.queue = s.messages.queue[:0]
	return nil
}

// deliverSaved delivers a message that was saved, if it is a broadcast or for this partition.
func (s *scheduler) deliverSaved(m *record.Message) error {
	e, at := events.Event{Owner: m.To, From: m.From, Name: m.Name, Data: m.Data}, s.messages.timeOf(m)
	if m.Name == exec.SetWorldVar {
		s.shared.contentSet(&e, m.Hops)
		return nil
	}
	if s.sequencer.learn(m.Name); m.To == "" {
		s.broadcasts.announce(&e, m.Hops, at)
		return nil
	}
	if !s.messages.Holds(m.To) {
		return nil
	}
	o, err := s.loader.load(m.To, keepLoaded)
	if err != nil {
		return err
	}
	s.refresh(o)
	if err := s.sequencer.offerBroadcasts(o); err != nil {
		return err
	}
	in := inputOf(&e, at)
	in.Hops, in.Fan, in.Erased = m.Hops, m.Fan, m.Erased
	if err := s.sequencer.admitMessage(o, in); err != nil {
		return err
	}
	return s.deliverMessages()
}

// deliverRestored finishes what was on its way or held in a partitioned world's backup that has
// been restored as a single partition, and all that follows from it.
func (s *scheduler) deliverRestored() (err error) {
	for q := &s.messages; err == nil && !q.partitioned() && q.mustSave(); {
		if q.read[0] < q.written {
			err = s.deliverOldest()
			continue
		}
		// No message is on its way, so the earliest gate is open.
		first, name := s.held.earliest(anyGate)
		s.settler.Settled = max(s.settler.Settled, first.at)
		_, err = s.sequencer.release(name)
	}
	return err
}

func (s *scheduler) deliverOldest() error {
	number := s.messages.read[0] + 1
	value, err := s.Env.Keys.Get(record.MessageKey(number))
	if err != nil {
		return err
	}
	m, err := record.DecodeMessage(value)
	if err != nil {
		return err
	}
	s.messages.readBack(number, &m)
	err = s.deliverSaved(&m)
	s.messages.read[0] = number
	return err
}

// finishWork sweeps until nothing is left, for a caller that does not flush in between.
func (s *scheduler) finishWork() error {
	for {
		if more, err := s.Work(1024); !more {
			return err
		}
	}
}

// sweepTimers wakes owners in the order of their due times, and returns how many.
// It holds back while broadcasts are congested, since timers may make more.
func (s *scheduler) sweepTimers(limit int) (done int, err error) {
	if soonest, _ := record.ParseTimerKey(s.timers.floor); soonest > s.Clock {
		return 0, nil
	}
	due, err := s.Env.Keys.Scan(s.timers.floor, record.TimerKey(s.Clock+1, ""), limit)
	if err != nil {
		return 0, err
	}
	for ; len(due) > 0 && done < limit && !s.Congested(); due = due[1:] {
		_, name := record.ParseTimerKey(due[0].Key)
		work, err := s.wake(name)
		if err != nil {
			return 0, err
		}
		done += work
	}
	_, err = s.timers.nextDue() // raises the floor over the keys just deleted
	return done, err
}

// sweepBroadcast takes the oldest broadcast to some of its listeners, and returns how many.
func (s *scheduler) sweepBroadcast(limit int) (int, error) {
	if len(s.broadcasts.pending) == 0 {
		return 0, nil
	}
	b := s.broadcasts.pending[0]
	for _, prefix := range s.broadcasts.audience(&b) {
		last, done, err := s.wakeListed(max(prefix, keyspace.After(b.Done)), record.End(prefix), limit, record.ListenerOwner)
		if err != nil {
			return 0, err
		}
		if done > 0 {
			s.broadcasts.noteProgress(last)
			return done, nil
		}
	}
	// An owner that waits is not in the index for a listener that its held inputs will start.
	for _, name := range s.held.names() {
		if _, err := s.wake(name); err != nil {
			return 0, err
		}
	}
	s.broadcasts.dropOldest()
	return 1, nil
}

// resumeResidents loads some of the owners that had parts when the world was opened, and
// returns how many.
func (s *scheduler) resumeResidents(limit int) (done int, _ error) {
	for l := &s.residents; len(l.toResume) > 0 && done < limit; l.toResume = l.toResume[1:] {
		work, err := s.wake(l.toResume[0])
		if err != nil {
			return 0, err
		}
		done += work
	}
	return done, nil
}

// retryAside loads some of the owners that had a save set aside when the world was opened,
// since the current definitions may be able to run it, and returns how many.
func (s *scheduler) retryAside(limit int) (int, error) {
	end := record.End(record.AsidePrefix)
	last, done, err := s.wakeListed(s.asideFrom, end, limit, func(key string) events.Owner {
		name, _ := record.ParseAsideKey(key)
		return name
	})
	if s.asideFrom = end; done > 0 {
		s.asideFrom = keyspace.After(last)
	}
	return done, err
}

// wakeListed wakes up to limit owners from a range of an index, and returns the last of their keys.
func (s *scheduler) wakeListed(from, to string, limit int, ownerOf func(key string) events.Owner) (last string, done int, err error) {
	listed, err := s.Env.Keys.Scan(from, to, limit)
	for ; err == nil && len(listed) > 0 && done < limit; listed = listed[1:] {
		var work int
		last = listed[0].Key
		work, err = s.wake(ownerOf(last))
		done += work
	}
	return last, done, err
}
