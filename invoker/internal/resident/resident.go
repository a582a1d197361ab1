package resident

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A State is an owner's Resident, with what the core knows of it. The Resident methods that run
// outside any step are wrapped here, because nothing else would stop their panics.
type State struct {
	nodes.Resident
	// Resuming says that parts were loaded, and Resume has yet to be called.
	Resuming bool
	// NotBefore keeps a Wake that always panics from being called in a busy loop.
	NotBefore time.Duration
	// Fits counts what the current definitions made of the parts when they were loaded.
	Fits map[Fit]int

	owner  events.Owner
	tracer *trace.Tracer
	// listed says that the owner has a key in the index of residents.
	listed bool
}

// A Fit is a [nodes.Fit] that can key a map.
type Fit struct {
	Definition, Reason string
	Stuck, Migrated    bool
}

// New returns nil if create panics.
func New(owner events.Owner, create func(events.Owner) nodes.Resident, tracer *trace.Tracer) *State {
	s := &State{owner: owner, tracer: tracer, Fits: map[Fit]int{}}
	defer s.contain(nil)
	s.Resident = create(owner)
	return s
}

// contain must be deferred. It reports a panic, and stores it in failure unless that is nil.
func (s *State) contain(failure *error) {
	if p := recover(); p != nil {
		fault := trace.Recovered(p)
		fault.Owner = s.owner
		if s.tracer.Emit(fault); failure != nil {
			*failure = fault.Err
		}
	}
}

// LoadParts gives the Resident each part that is saved for its owner.
func (s *State) LoadParts(keys *keyspace.Keyspace) error {
	prefix := record.PartKey(s.owner, "")
	return keys.Each(prefix, func(key string, data []byte) error {
		part, err := record.DecodePart(data)
		if err != nil {
			return err
		}
		loaded := s.load(key[len(prefix):], part)
		fit := Fit{Definition: loaded.Definition, Migrated: loaded.Migrated}
		if loaded.Stuck != nil {
			fit.Stuck, fit.Reason = true, loaded.Stuck.Error()
		}
		s.Fits[fit]++
		s.listed, s.Resuming = true, true
		return nil
	})
}

func (s *State) load(part string, v events.Value) (fit nodes.Fit) {
	defer s.contain(&fit.Stuck)
	return s.Load(part, v)
}

// SaveParts writes the parts that have changed, and keeps the index of residents up to date.
// It does nothing on a nil State.
func (s *State) SaveParts(keys *keyspace.Keyspace, exact bool) {
	if s == nil {
		return
	}
	s.save(keys, exact)
	occupied := s.Occupied()
	if key := record.ResidentKey(s.owner); occupied && !s.listed {
		keys.Set(key, nil)
	} else if !occupied && s.listed {
		keys.Delete(key)
	}
	s.listed = occupied
}

func (s *State) save(keys *keyspace.Keyspace, exact bool) {
	defer s.contain(nil)
	s.Save(exact, func(part string, v events.Value) {
		if key := record.PartKey(s.owner, part); v.IsNil() {
			keys.Delete(key)
		} else {
			keys.Set(key, record.EncodePart(v))
		}
	})
}

// Occupied is true after a panic, so that the owner's parts are still loaded at the next start.
func (s *State) Occupied() (occupied bool) {
	occupied = true
	defer s.contain(nil)
	return s.Resident.Occupied()
}

func (s *State) Due() (at time.Duration, wanted bool) {
	defer s.contain(nil)
	at, wanted = s.Resident.Due()
	return max(at, s.NotBefore), wanted
}
