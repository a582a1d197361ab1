package world

import (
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
)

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
	s.SetTime(t)
	if err := s.deliverRestored(); err != nil {
		return err
	}
	for s.eager < eagerOwners {
		done, err := s.sweepTimers(eagerOwners - s.eager)
		if err != nil || done == 0 {
			return err
		}
		if s.env.Keys.Source != nil {
			s.eager += done
		}
	}
	return nil
}

// route rejects an event, or puts it under way as a broadcast, or runs it for its owner.
func (s *scheduler) route(e *events.Event) error {
	s.runner.Outcomes.Reset()
	err := validate(e)
	if err == nil && e.Broadcast {
		err = s.presence.serverEvent(e)
	}
	if err != nil {
		s.runner.Outcomes.Reset(exec.Rejected)
		if !e.Broadcast || s.messages.Holds(events.MainWorld) { // every partition reads a broadcast
			s.runner.Reject(e, err)
		}
		return nil
	}
	if e.Broadcast {
		s.broadcasts.announce(e, 0)
		return nil
	}
	o, err := s.visit(e.Owner, keepLoaded)
	if err != nil {
		return err
	}
	s.runner.Input(o, e)
	return nil
}

// visit returns an owner that is ready for its next event.
func (s *scheduler) visit(name events.Owner, how retention) (*state.Owner, error) {
	o, err := s.loader.load(name, how)
	if err == nil {
		s.catchUp(o)
	}
	return o, err
}

// peek loads an owner without catching it up, and delivers any messages that its patch sent.
func (s *scheduler) peek(name events.Owner, how retention) (*state.Owner, error) {
	o, err := s.loader.load(name, how)
	if err != nil {
		return nil, err
	}
	return o, s.deliverMessages()
}

// wake visits an owner only to catch it up.
func (s *scheduler) wake(name events.Owner) error {
	if _, err := s.visit(name, transient); err != nil {
		return err
	}
	return s.deliverMessages()
}

// catchUp gives an owner its due timers and broadcasts, in the order of their times.
func (s *scheduler) catchUp(o *state.Owner) {
	if r := o.Resident(); r != nil && r.Resuming {
		r.Resuming = false
		_ = s.runner.Run(o, s.env.Globals.Clock, func(scope nodes.Scope) error { r.Resume(scope); return nil }) // Run reports a panic
	}
	s.timers.recheck(o)
	// Either kind of step may make a broadcast, so look again after each.
	for fired := 0; ; {
		b, by := s.broadcasts.nextFor(o), s.env.Globals.Clock
		if b != nil {
			by = b.At
		}
		switch {
		case o.Due != 0 && o.Due <= by:
			origin := o.Due
			if fired++; fired > maxReplay {
				origin = s.env.Globals.Clock
			}
			s.fireTimer(o, origin)
		case b != nil:
			s.offer(o, b)
		default:
			return
		}
	}
}

// fireTimer runs a step for the owner's earliest timer, which must be due.
func (s *scheduler) fireTimer(o *state.Owner, origin int64) {
	at, _, _ := s.timers.earliest(o)
	s.runner.Fire(o, at, origin)
}

// offer gives an owner the next broadcast.
func (s *scheduler) offer(o *state.Owner, b *record.Broadcast) {
	switch server := serverOf(b); {
	case server == "":
		o.Broadcast = b.Number
		e := events.Event{Owner: o.Name, Name: b.Name, Data: b.Data, From: b.From, Broadcast: true}
		s.runner.Deliver(o, &e, b.Hops, b.At)
	case b.Name == serverGone && server == o.Presence().Server:
		// The presence changes first, while clockOf still finds the clock in b.
		s.presence.set(o, record.Presence{})
		o.Broadcast = b.Number
		offline := events.Event{Owner: o.Name, Name: events.Offline, Data: exec.MustBody(events.Data{"server": server})}
		s.runner.Deliver(o, &offline, 0, b.At)
		s.timers.Index(o)
	default:
		o.Broadcast = b.Number
	}
}

// deliverMessages empties the queue of messages, including those that the deliveries send.
func (s *scheduler) deliverMessages() error {
	for i := 0; i < len(s.messages.queue); i++ { //nolint:intrange // a delivery may send more
		m := s.messages.queue[i]
		if !m.event.Broadcast && m.event.Owner == s.messages.erased {
			continue
		}
		if s.messages.mustSave() {
			s.messages.write(&m)
			continue
		}
		o, err := s.visit(m.event.Owner, keepLoaded)
		if err != nil {
			return err
		}
		s.runner.Deliver(o, &m.event, m.hops, s.env.Globals.Clock)
	}
	clear(s.messages.queue)
	s.messages.queue = s.messages.queue[:0]
	return nil
}

// deliverSaved delivers a message that was saved, if it is a broadcast or for this partition.
func (s *scheduler) deliverSaved(l *record.Letter) error {
	e := events.Event{Owner: l.To, From: l.From, Name: l.Name, Data: l.Data}
	if l.To == "" {
		s.broadcasts.announce(&e, l.Hops)
		return nil
	}
	if !s.messages.Holds(l.To) {
		return nil
	}
	o, err := s.visit(l.To, keepLoaded)
	if err == nil {
		err = s.deliverMessages() // what it sent in catching up is no part of this chain
	}
	if err != nil {
		return err
	}
	s.messages.erased, s.messages.fan = l.Erased, l.Fan
	defer func() { s.messages.erased, s.messages.fan = "", 0 }()
	s.runner.Deliver(o, &e, l.Hops, s.env.Globals.Clock)
	return s.deliverMessages()
}

// deliverRestored delivers the saved messages in a partitioned world's backup that has been
// restored as a single partition, and those that they cause.
func (s *scheduler) deliverRestored() error {
	for p := &s.messages; !p.partitioned() && p.read[0] < p.written; p.read[0]++ {
		number := p.read[0] + 1
		value, err := s.env.Keys.Get(record.LetterKey(number))
		if err != nil {
			return err
		}
		l, err := record.DecodeLetter(value)
		if err != nil {
			return err
		}
		s.messages.readBack(number, &l)
		if err := s.deliverSaved(&l); err != nil {
			return err
		}
	}
	return nil
}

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
	if soonest, _ := record.ParseTimerKey(s.timers.floor); soonest > s.env.Globals.Clock {
		return 0, nil
	}
	due, err := s.env.Keys.Scan(s.timers.floor, record.TimerKey(s.env.Globals.Clock+1, ""), limit)
	if err != nil {
		return 0, err
	}
	for ; done < len(due) && !s.Congested(); done++ {
		_, name := record.ParseTimerKey(due[done].Key)
		if err := s.wake(name); err != nil {
			return 0, err
		}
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
		listeners, err := s.env.Keys.Scan(max(prefix, keyspace.After(b.Done)), record.End(prefix), limit)
		if err != nil {
			return 0, err
		}
		if len(listeners) == 0 {
			continue
		}
		for _, l := range listeners {
			if err := s.wake(record.ListenerOwner(l.Key)); err != nil {
				return 0, err
			}
		}
		s.broadcasts.pending[0].Done = listeners[len(listeners)-1].Key
		s.env.Keys.Set(record.BroadcastKey(b.Number), record.EncodeBroadcast(&s.broadcasts.pending[0]))
		return len(listeners), nil
	}
	s.env.Keys.Delete(record.BroadcastKey(b.Number))
	s.broadcasts.pending = s.broadcasts.pending[1:]
	return 1, nil
}

// resumeResidents loads some of the owners that had parts when the world was opened, and
// returns how many.
func (s *scheduler) resumeResidents(limit int) (int, error) {
	n := min(limit, len(s.residents.toResume))
	for _, name := range s.residents.toResume[:n] {
		if err := s.wake(name); err != nil {
			return 0, err
		}
	}
	s.residents.toResume = s.residents.toResume[n:]
	return n, nil
}

// retryAside loads some of the owners that had a save set aside before this start,
// since today's definitions may fit it, and returns how many.
func (s *scheduler) retryAside(limit int) (int, error) {
	end := record.End(record.AsidePrefix)
	listed, err := s.env.Keys.Scan(s.asideFrom, end, limit)
	if err != nil || len(listed) == 0 {
		s.asideFrom = end
		return 0, err
	}
	for _, l := range listed {
		name, _ := record.ParseAsideKey(l.Key)
		if err := s.wake(name); err != nil {
			return 0, err
		}
	}
	s.asideFrom = keyspace.After(listed[len(listed)-1].Key)
	return len(listed), nil
}
