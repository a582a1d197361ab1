package quest

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"unsafe"

	"github.com/throughline-engine/throughline/nodes"
)

// Any event may bring an Auto quest or move the end of a period. Each owner has an index that
// says which of those are worth a look, so that a step does not try them all.
//
// Its saved part follows only from records, prerequisites and schedules, and is worked out
// again when a patch changes those. It never depends on the part in memory, so a restart changes
// no save. What a When test answered is not saved, since a patch can change a lambda unnoticed.

// maxUnindexed is how many Auto and periodic quests are cheaper to try than to index.
const maxUnindexed = 8

// never is a time in Unix seconds that the calendar does not reach.
const never = math.MaxInt64

// indexHost is what the Invoker's contexts offer an index. Package exec documents the methods.
type indexHost interface {
	nodes.Scope
	Observed() bool
	Blank() bool
	Running() []string
	Patches() (renames, migrations uint64)
	TakeChanges() []string
	Track(run func()) (read []string, repeatable bool)
	Cache() interface{ Bytes() int }
	SetCache(cache interface{ Bytes() int })
	SavedCache() string
	SaveCache(text string)
}

// An indexPlan is what the indexes of all owners share.
type indexPlan struct {
	// fingerprint covers all that the saved part of an index takes from the definitions.
	fingerprint uint64
	// effects are by the name of a variable or a tree.
	effects map[string]*effect
	// first are the candidates of a new owner, by its kind.
	first map[string]bitset
}

// An effect is what an index must look at when one variable or tree has changed.
type effect struct {
	// autos are places in the registry's list.
	autos []int
	// recordOf and shareOf are the periodic quest whose record or share the variable is, if any.
	recordOf, shareOf *quest
}

func (reg *registry) planIndex() *indexPlan {
	plan := &indexPlan{effects: map[string]*effect{}, first: map[string]bitset{}}
	on := func(name string) *effect {
		if plan.effects[name] == nil {
			plan.effects[name] = &effect{}
		}
		return plan.effects[name]
	}
	sum := fnv.New64a() // which never fails to write
	for i, q := range reg.autos {
		_, _ = fmt.Fprintf(sum, "%q %q %t %q\n", q.name, q.kind, q.repeatable, q.after)
		names := []string{q.name, q.variable}
		for _, p := range q.after {
			for _, earlier := range p.quests {
				names = append(names, recordVar(earlier))
			}
		}
		for _, name := range names {
			on(name).autos = append(on(name).autos, i)
		}
		if plan.first[q.kind] == nil {
			plan.first[q.kind] = newBitset(len(reg.autos))
		}
		if len(q.after) == 0 {
			plan.first[q.kind].add(i)
		}
	}
	for _, q := range reg.periodic {
		p := q.period
		_, _ = fmt.Fprintf(sum, "%q %q %v %d %d %t %d\n", q.name, q.shares, p.zone, p.hour, p.minute, p.weekly, p.day)
		if p.date != 0 {
			_, _ = fmt.Fprintln(sum, p.date)
		}
		on(q.variable).recordOf = q
		for _, variable := range q.shares {
			on(variable).shareOf = q
		}
	}
	plan.fingerprint = sum.Sum64()
	return plan
}

// An index belongs to one owner. Its sets hold places in the registry's list of Auto quests.
type index struct {
	reg *registry
	// version tells whether a saved index was made from these definitions, for this kind of owner.
	version int64
	// candidates are the Auto quests that are due and whose prerequisites are met.
	candidates bitset
	// nextReset is no later than the first reset that would add to candidates.
	nextReset int64
	// settled is the time in which no saved period needs adjusting.
	settled span
	// unsaved says that the fields above may have changed.
	unsaved bool

	// mayExpire is the value of expiresVar, or never. It spares each step a search for that.
	mayExpire int64
	// stale are the candidates to try. Each of the others is in blocked, because it waits for room
	// under the limit, or else its tests have refused it and nothing that they read has changed.
	stale, blocked bitset
	readers        readers
	// calendar is for the candidates that are neither stale nor blocked because of a calendarLock.
	calendar calendarWait
}

// indexOf returns the owner's index, up to date with the step so far, or nil if every quest must be
// tried instead.
func (reg *registry) indexOf(s nodes.Scope) (*index, indexHost) {
	host, ok := s.(indexHost)
	if !ok {
		return nil, nil
	}
	if reg.plan == nil || host.Observed() {
		host.SaveCache("") // it would be out of date if the definitions that saved it came back
		return nil, nil
	}
	x, ok := host.Cache().(*index)
	if !ok {
		x = reg.loadIndex(host)
		host.SetCache(x)
	}
	x.catchUp(host)
	return x, host
}

func (reg *registry) loadIndex(host indexHost) *index {
	size, kind := len(reg.autos), host.Owner().Kind()
	x := &index{reg: reg, candidates: newBitset(size), stale: newBitset(size), blocked: newBitset(size)}
	x.readExpiry(host)
	renames, migrations := host.Patches()
	sum := fnv.New64a()
	for _, n := range []uint64{reg.plan.fingerprint, renames, migrations} {
		sum.Write(binary.BigEndian.AppendUint64(make([]byte, 0, 8), n))
	}
	sum.Write([]byte(kind))
	x.version = int64(sum.Sum64())

	switch {
	case x.decode(host.SavedCache()):
	case host.Blank():
		copy(x.candidates, reg.plan.first[kind])
		x.nextReset, x.settled, x.unsaved = never, always, true
	default:
		x.nextReset = never
		for i := range reg.autos {
			x.refresh(host, i)
		}
		x.findSettled(host)
	}
	copy(x.stale, x.candidates)
	return x
}

// catchUp takes in the changes that the step has made since it was last called.
func (x *index) catchUp(host indexHost) {
	for _, name := range host.TakeChanges() {
		if name == expiresVar {
			x.readExpiry(host)
		}
		for i := range x.readers.of(name) {
			if x.candidates.has(i) {
				x.stale.add(i)
			}
		}
		e := x.reg.plan.effects[name]
		if e == nil {
			continue
		}
		for _, i := range e.autos {
			x.refresh(host, i)
		}
		if e.recordOf != nil {
			x.narrow(e.recordOf.settled(host))
		}
		if e.shareOf != nil {
			x.narrow(e.shareOf.shareSettled(host, name))
		}
	}
}

func (x *index) readExpiry(c nodes.Context) {
	x.mayExpire = never
	if first := c.Load(nodes.OwnerState, expiresVar); !first.IsNil() {
		x.mayExpire = first.Int()
	}
}

// refresh decides whether an Auto quest is a candidate. It runs no test.
func (x *index) refresh(c nodes.Context, i int) {
	q := x.reg.autos[i]
	x.candidates.remove(i)
	x.stale.remove(i)
	x.blocked.remove(i)
	x.unsaved = true
	switch {
	case !x.reg.follows(c, q):
	case q.due(c, true):
		x.candidates.add(i)
		x.stale.add(i)
	case q.period != nil && !q.runs(c):
		x.nextReset = min(x.nextReset, q.record(c).get(resetsField).Int())
	}
}

// followCalendar does what the time asks of the index and of periodic quests. That is nothing, except
// after a reset, an edit to a schedule, or a step back of the calendar.
func (x *index) followCalendar(host indexHost) {
	now := host.Now().Unix()
	if !x.settled.contains(now) {
		x.reg.adjustAll(host)
		x.catchUp(host)
		x.findSettled(host)
	}
	if now >= x.mayExpire {
		x.reg.expire(host)
		x.catchUp(host)
	}
	if now >= x.nextReset {
		x.nextReset, x.unsaved = never, true
		for _, i := range x.reg.periodicAutos {
			x.refresh(host, i)
		}
	}
}

func (x *index) findSettled(c nodes.Context) {
	x.settled, x.unsaved = always, true
	for _, q := range x.reg.periodic {
		x.narrow(q.settled(c))
		for _, variable := range q.shares {
			x.narrow(q.shareSettled(c, variable))
		}
	}
}

func (x *index) narrow(to span) {
	x.settled, x.unsaved = span{max(x.settled.from, to.from), min(x.settled.until, to.until)}, true
}

// save passes over a blank owner, so that an event which does nothing leaves no trace of a stranger.
func (x *index) save(host indexHost) {
	if !x.unsaved || host.Blank() {
		return
	}
	host.SaveCache(encodePlaces([]int64{x.version, x.nextReset, x.settled.from, x.settled.until}, x.candidates))
	x.unsaved = false
}

// decode reverses save, and reports whether the text was of this version. If not, it changes nothing.
func (x *index) decode(text string) bool {
	numbers, places, ok := decodePlaces(text, 4)
	if !ok || numbers[0] != x.version {
		return false
	}
	if slices.ContainsFunc(places, func(i int64) bool { return i < 0 || i >= int64(len(x.reg.autos)) }) {
		return false
	}
	x.nextReset, x.settled = numbers[1], span{numbers[2], numbers[3]}
	for _, i := range places {
		x.candidates.add(int(i))
	}
	return true
}

// Bytes estimates the memory that the index takes.
func (x *index) Bytes() int {
	return int(unsafe.Sizeof(*x)) + 8*(3*len(x.candidates)+cap(x.readers.pairs))
}
