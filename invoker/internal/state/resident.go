package state

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Resident is the part of an owner, such as a zone's NPCs, that an extension keeps in memory.
// The methods that run outside any step are wrapped here, as nothing else would stop their panics.
type Resident struct {
	nodes.Resident
	// Resuming says that parts were loaded, and Resume has yet to be called.
	Resuming bool
	// NotBefore keeps a Wake that always panics from being called in a busy loop.
	NotBefore time.Duration
	// Loaded counts what the current definitions made of the parts when they were loaded.
	Loaded map[PartOutcome]int

	owner  events.Owner
	tracer *trace.Tracer
	// listed says that the owner has a key in the index of residents.
	listed bool
}

// A cache is a [nodes.Resident] that keeps what live messages have told it even while it is not
// occupied, and so may be evicted with something to forget.
type cache interface {
	// CachedBytes estimates the memory that it takes. It is asked only while it is not occupied.
	CachedBytes() int
	// Displaced says that an earlier Resident of the same owner may have been evicted while it was in use.
	Displaced()
}

// measure leaves out an occupied Resident. That cannot be evicted, and would only push out others.
func (r *Resident) measure() int {
	if r != nil {
		if c, ok := r.Resident.(cache); ok && !r.Occupied() {
			return c.CachedBytes()
		}
	}
	return 0
}

// Displaced tells a Resident with no parts that it may have missed live messages.
func (r *Resident) Displaced() {
	if c, ok := r.Resident.(cache); ok && !r.Resuming {
		c.Displaced()
	}
}

// A PartOutcome is a [nodes.Fit] that can key a map.
type PartOutcome struct {
	Definition, Reason string
	Stuck, Migrated    bool
}

// NewResident returns nil if create panics.
func NewResident(owner events.Owner, create func(events.Owner) nodes.Resident, tracer *trace.Tracer) *Resident {
	r := &Resident{owner: owner, tracer: tracer, Loaded: map[PartOutcome]int{}}
	defer r.contain(nil)
	r.Resident = create(owner)
	return r
}

// contain must be deferred. It reports a panic, and stores it in failure unless that is nil.
func (r *Resident) contain(failure *error) {
	if p := recover(); p != nil {
		fault := trace.Recovered(p)
		fault.Owner = r.owner
		if r.tracer.Emit(fault); failure != nil {
			*failure = fault.Err
		}
	}
}

// LoadParts gives the Resident each part that is saved for its owner.
func (r *Resident) LoadParts(keys *keyspace.Keyspace) error {
	prefix := record.PartKey(r.owner, "")
	return keys.Each(prefix, func(key string, data []byte) error {
		part, err := record.DecodePart(data)
		if err != nil {
			return err
		}
		loaded := r.load(key[len(prefix):], part)
		outcome := PartOutcome{Definition: loaded.Definition, Migrated: loaded.Migrated}
		if loaded.Stuck != nil {
			outcome.Stuck, outcome.Reason = true, loaded.Stuck.Error()
		}
		r.Loaded[outcome]++
		r.listed, r.Resuming = true, true
		return nil
	})
}

func (r *Resident) load(part string, v events.Value) (fit nodes.Fit) {
	defer r.contain(&fit.Stuck)
	return r.Load(part, v)
}

// SaveParts writes the parts that have changed, and keeps the index of residents up to date.
// It does nothing on a nil Resident.
func (r *Resident) SaveParts(keys *keyspace.Keyspace, exact bool) {
	if r == nil {
		return
	}
	r.save(keys, exact)
	occupied := r.Occupied()
	if key := record.ResidentKey(r.owner); occupied && !r.listed {
		keys.Set(key, nil)
	} else if !occupied && r.listed {
		keys.Delete(key)
	}
	r.listed = occupied
}

func (r *Resident) save(keys *keyspace.Keyspace, exact bool) {
	defer r.contain(nil)
	r.Save(exact, func(part string, v events.Value) {
		if key := record.PartKey(r.owner, part); v.IsNil() {
			keys.Delete(key)
		} else {
			keys.Set(key, record.EncodePart(v))
		}
	})
}

// Occupied is true after a panic, so that the owner's parts are still loaded at the next start.
func (r *Resident) Occupied() (occupied bool) {
	occupied = true
	defer r.contain(nil)
	return r.Resident.Occupied()
}

func (r *Resident) Due() (at time.Duration, wanted bool) {
	defer r.contain(nil)
	at, wanted = r.Resident.Due()
	return max(at, r.NotBefore), wanted
}
