package world

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// wakePerStep is how much a resident does on one step's budget.
	wakePerStep = 256
	// A round has at most maxRound residents, and offers each at least leastShare of the limit. Neither
	// depends on the number of cores, so that the results do not.
	maxRound, leastShare = 64, 32
	// wakeRetry is how long a resident whose Wake has panicked is left alone.
	wakeRetry = time.Second
)

// A residentList holds the owners that have a [nodes.Resident], such as zones.
type residentList struct {
	env    *exec.Env
	owners *ownerCache
	// loaded are those in memory, and turn is the index of the one that thought last.
	loaded []*state.Owner
	turn   int
	// due backs the result of takeDue.
	due [maxRound]*state.Owner
	// toResume are those that had parts when the world was opened, and have yet to be loaded.
	toResume []events.Owner
	// displaced says that one has been evicted to make room. Which ones is not remembered, since
	// there is no bound to their names.
	displaced bool
	// evictAbove is the length of loaded at which the empty ones are next counted. unflushed says
	// that some of those had to stay last time, because they had changed.
	evictAbove int
	unflushed  bool
}

// noteFlush has the empty residents counted again, if some were waiting to be saved.
func (l *residentList) noteFlush() {
	if l.unflushed {
		l.evictAbove, l.unflushed = 0, false
	}
}

func (l *residentList) open(keys *keyspace.Keyspace) error {
	return keys.Each(record.ResidentPrefix, func(key string, _ []byte) error {
		l.toResume = append(l.toResume, events.Owner(key[len(record.ResidentPrefix):]))
		return nil
	})
}

// attach gives a newly read owner its resident, if its kind has one.
func (l *residentList) attach(o *state.Owner) error {
	create := l.env.Catalog.Residents[o.Name.Kind()]
	if create == nil {
		return nil
	}
	r := state.NewResident(o.Name, create, &l.env.Tracer)
	if r == nil {
		return nil
	}
	if err := r.LoadParts(l.env.Keys); err != nil {
		return err
	}
	if l.displaced {
		r.Displaced()
	}
	o.EnsureRare().Resident = r
	l.loaded = append(l.loaded, o)
	return nil
}

func (l *residentList) dropEvicted() {
	l.loaded = slices.DeleteFunc(l.loaded, func(o *state.Owner) bool { return l.owners.loaded[o.Name] != o })
	l.evictAbove = 0
}

// A LiveError says why a live message was refused. Nothing else is wrong.
type LiveError struct{ Reason error }

func (e *LiveError) Error() string { return e.Reason.Error() }

func (w *World) HandleLive(m exec.LiveMessage, now time.Time) error {
	if err := m.Owner.Validate(); err != nil {
		return &LiveError{err}
	}
	if w.Env.Catalog.Residents[m.Owner.Kind()] == nil {
		return &LiveError{fmt.Errorf("no definition takes live messages for %s", m.Owner)}
	}
	w.makeRoom()
	o, err := w.scheduler.visit(m.Owner, keepLoaded)
	if err != nil {
		return err
	}
	refusal := w.Runner.Run(o, w.ClockAt(now), func(s nodes.Scope) error { return o.Resident().HandleLive(s, m.Data) })
	w.owners.measure(o)
	if err := w.scheduler.deliverMessages(); err != nil || refusal == nil {
		return err
	}
	return &LiveError{refusal}
}

func (w *World) Live() []exec.LiveMessage {
	messages := w.Env.Outbox.Live
	w.Env.Outbox.Live = nil
	return messages
}

func (w *World) Think(now time.Time, limit int) (next time.Time, err error) {
	present := w.ClockAt(now)
	// The next call starts after the last to think, so that a crowded zone cannot starve the rest.
	for unseen := len(w.residents.loaded); unseen > 0; {
		due, seen := w.residents.takeDue(present, unseen, min(limit/leastShare, maxRound))
		if unseen -= seen; len(due) == 0 {
			break
		}
		for _, o := range due {
			if err := w.scheduler.catchUp(o); err != nil {
				return time.Time{}, err
			}
		}
		limit -= w.wakeAll(due, present, min(limit/len(due), wakePerStep))
		clear(due)
		if err := w.scheduler.deliverMessages(); err != nil {
			return time.Time{}, err
		}
		if limit <= 0 {
			break
		}
	}
	return w.NextThink(), nil
}

// takeDue returns the next owners to wake together, and how many it has looked at, which is at most unseen.
// They are either one owner, or up to room that all wake in parallel.
func (l *residentList) takeDue(present int64, unseen, room int) (due []*state.Owner, seen int) {
	for due = l.due[:0]; seen < unseen && len(due) < max(room, 1); seen++ {
		next := (l.turn + 1) % len(l.loaded)
		o := l.loaded[next]
		if at, wanted := o.Resident().Due(); wanted && int64(at) <= present {
			if !wakesInParallel(o) {
				if room = 1; len(due) > 0 {
					break
				}
			}
			due = append(due, o)
		}
		l.turn = next
	}
	return due, seen
}

func wakesInParallel(o *state.Owner) bool {
	r, ok := o.Resident().Resident.(parallelResident)
	return ok && r.WakesInParallel()
}

// wakeAll has each of the owners from takeDue do up to share of its work, and returns how much they did.
func (w *World) wakeAll(due []*state.Owner, present int64, share int) (done int) {
	if len(due) > 1 {
		r := round{runner: w.Runner, now: present, share: share}
		return r.run(due, w.parallel)
	}
	resident := due[0].Resident()
	if w.Runner.Run(due[0], present, func(s nodes.Scope) error { done = resident.Wake(s, share); return nil }) != nil {
		resident.NotBefore = time.Duration(present) + wakeRetry
	}
	return done
}

func (w *World) NextThink() time.Time {
	soonest := int64(math.MaxInt64)
	for _, o := range w.residents.loaded {
		if at, wanted := o.Resident().Due(); wanted {
			soonest = min(soonest, int64(at))
		}
	}
	if soonest == math.MaxInt64 {
		return time.Time{}
	}
	return w.Calendar(soonest)
}

// Residents returns the owners of one kind that are in memory and have a [nodes.Resident].
func (w *World) Residents(kind string) (owners []events.Owner) {
	for _, o := range w.residents.loaded {
		if o.Name.Kind() == kind {
			owners = append(owners, o.Name)
		}
	}
	return owners
}

// EachResident visits the residents that are in memory. visit must not change them.
func (w *World) EachResident(visit func(events.Owner, nodes.Resident)) {
	for _, o := range w.residents.loaded {
		visit(o.Name, o.Resident().Resident)
	}
}
