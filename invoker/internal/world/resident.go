package world

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A lodging is an owner's Resident, with what the core knows of it.
type lodging struct {
	*guardedResident
	// listed says that the owner has a key in the index of residents, and resuming
	// that Resume is owed.
	listed, resuming bool
	// fits counts what was made of its parts when they were loaded.
	fits map[patch.Result]int
}

func (l *lodging) count(fit nodes.Fit) {
	p := patch.Result{Tree: fit.Definition, Outcome: patch.Unchanged}
	if fit.Stuck != nil {
		p.Outcome, p.Reason = patch.Stuck, fit.Stuck.Error()
	} else if fit.Migrated {
		p.Outcome = patch.Migrated
	}
	l.fits[p]++
}

func (o *owner) lodging() *lodging {
	if o.rare == nil {
		return nil
	}
	return o.rare.lodging
}

// pinned reports whether the owner must stay in memory.
func (o *owner) pinned() bool { return o.lodging() != nil && o.lodging().Occupied() }

// lodge gives a newly read owner its Resident, if its kind has one.
func (inv *World) lodge(o *owner) error {
	create := inv.catalog.residents[o.name.Kind()]
	if create == nil {
		return nil
	}
	resident := inv.guardResident(o.name, create)
	if resident == nil {
		return nil
	}
	l, prefix := &lodging{guardedResident: resident, fits: map[patch.Result]int{}}, record.PartKey(o.name, "")
	err := inv.keys.each(prefix, func(key string, data []byte) error {
		part, err := record.DecodePart(data)
		if err == nil {
			l.count(l.Load(key[len(prefix):], part))
			l.listed, l.resuming = true, true
		}
		return err
	})
	if err != nil {
		return err
	}
	o.more().lodging = l
	inv.lodgers = append(inv.lodgers, o)
	return nil
}

func (inv *World) resume(o *owner) {
	if l := o.lodging(); l != nil && l.resuming {
		l.resuming = false
		_ = inv.live(o, inv.world.Clock, func(s *step) error { l.Resume(s); return nil }) // a panic is reported
	}
}

// resumeResidents loads some of the owners whose residents were there at the
// start, and returns how many.
func (inv *World) resumeResidents(limit int) (int, error) {
	n := min(limit, len(inv.returning))
	for _, name := range inv.returning[:n] {
		if err := inv.wake(name); err != nil {
			return 0, err
		}
	}
	inv.returning = inv.returning[n:]
	return n, nil
}

func (inv *World) saveParts(o *owner, exact bool) {
	l := o.lodging()
	if l == nil {
		return
	}
	l.Save(exact, func(part string, v events.Value) {
		if key := record.PartKey(o.name, part); v.IsNil() {
			inv.keys.delete(key)
		} else {
			inv.keys.set(key, record.EncodePart(v))
		}
	})
	if key := record.ResidentKey(o.name); l.Occupied() && !l.listed {
		inv.keys.set(key, nil)
	} else if !l.Occupied() && l.listed {
		inv.keys.delete(key)
	}
	l.listed = l.Occupied()
}

// live runs a step for a resident, at a time that may be ahead of the clock.
func (inv *World) live(o *owner, now int64, run func(*step) error) error {
	s := &inv.step
	s.begin(o, 0, now)
	err := s.outside(func() error { return run(s) })
	s.end()
	return err
}

// present returns a calendar time on the world's clock, but not before it.
func (inv *World) present(now time.Time) int64 {
	return inv.world.Clock + max(0, int64(now.Sub(inv.Now())))
}

// A LiveMessage is traffic of a [nodes.Resident], such as a zone's intents. It is
// not saved, and need not wait for a commit.
type LiveMessage struct {
	Owner events.Owner
	Data  []byte
}

// A LiveError says why a live message was refused. Nothing else is wrong.
type LiveError struct{ Reason error }

func (e *LiveError) Error() string { return e.Reason.Error() }

// HandleLive gives a live message, such as a zone's sense, to its owner. now is as
// for [World.Think]; a game that calls Update passes the zero time.
func (inv *World) HandleLive(m LiveMessage, now time.Time) error {
	if err := m.Owner.Validate(); err != nil {
		return &LiveError{err}
	}
	if inv.catalog.residents[m.Owner.Kind()] == nil {
		return &LiveError{fmt.Errorf("no definition takes live messages for %s", m.Owner)}
	}
	if len(inv.lodgers) >= maxLodgers && inv.owners[m.Owner] == nil {
		return &LiveError{fmt.Errorf("%d owners that take live messages are in memory", maxLodgers)}
	}
	o, err := inv.visit(m.Owner, staying)
	if err != nil {
		return err
	}
	refusal := inv.live(o, inv.present(now), func(s *step) error { return o.lodging().HandleLive(s, m.Data) })
	if err := inv.deliverMail(); err != nil || refusal == nil {
		return err
	}
	return &LiveError{refusal}
}

// Live returns the live messages sent since the last call, in order.
func (inv *World) Live() []LiveMessage {
	messages := inv.outgoing
	inv.outgoing = nil
	return messages
}

// Think lets residents do up to limit pieces of what is due by now, and returns
// when more will be, or the zero time for never. A host passes the wall clock:
// brains need no tick, and the clock of durable timers stays the stream's.
func (inv *World) Think(now time.Time, limit int) (next time.Time, err error) {
	present := inv.present(now)
	// A turn that outlasts the call keeps a crowded zone from starving the rest.
	for range len(inv.lodgers) {
		inv.turn = (inv.turn + 1) % len(inv.lodgers)
		o := inv.lodgers[inv.turn]
		if at, wanted := o.lodging().Due(); !wanted || int64(at) > present {
			continue
		}
		inv.catchUp(o)
		fault := inv.live(o, present, func(s *step) error {
			limit -= o.lodging().Wake(s, min(limit, wakePerStep))
			return nil
		})
		if fault != nil {
			o.lodging().notBefore = time.Duration(present) + wakeRetry
		}
		if err := inv.deliverMail(); err != nil {
			return time.Time{}, err
		}
		if limit <= 0 {
			break
		}
	}
	return inv.NextThink(), nil
}

// NextThink returns when a resident next wants [World.Think], or the zero time.
func (inv *World) NextThink() time.Time {
	soonest := int64(math.MaxInt64)
	for _, o := range inv.lodgers {
		if at, wanted := o.lodging().Due(); wanted {
			soonest = min(soonest, int64(at))
		}
	}
	if soonest == math.MaxInt64 {
		return time.Time{}
	}
	return inv.calendar(soonest)
}

// Residents returns the owners of one kind that are in memory and have a [nodes.Resident].
func (inv *World) Residents(kind string) (owners []events.Owner) {
	for _, o := range inv.lodgers {
		if o.name.Kind() == kind {
			owners = append(owners, o.name)
		}
	}
	return owners
}

func (inv *World) finishThinking() error {
	for {
		if next, err := inv.Think(inv.Now(), math.MaxInt); next.IsZero() || next.After(inv.Now()) {
			return err
		}
	}
}

func (inv *World) dropEvictedLodgers() {
	inv.lodgers = slices.DeleteFunc(inv.lodgers, func(o *owner) bool { return inv.owners[o.name] != o })
}

func (s *step) Resident() nodes.Resident {
	if l := s.owner.lodging(); l != nil {
		return l.Resident
	}
	return nil
}

func (s *step) Touch() { s.touch() }

func (s *step) SendLive(data []byte) {
	s.inv.outgoing = append(s.inv.outgoing, LiveMessage{Owner: s.owner.name, Data: data})
}

func (s *step) Try(run func() error) error {
	s.needNoTree()
	return s.outside(run)
}

func (s *step) Report(err error) { s.emitTrace(Trace{Kind: TraceFault, Err: printable(err)}) }
