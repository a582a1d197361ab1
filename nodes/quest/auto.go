package quest

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// seen runs before each event from the game.
func (reg *registry) seen(s nodes.Scope) {
	x, host := reg.indexOf(s)
	if x == nil {
		reg.adjustAll(s)
		reg.expire(s)
		reg.tryAll(s, true)
		return
	}
	x.followCalendar(host)
	x.tryStale(host, true)
}

// changed runs after each change to a variable or a run.
func (reg *registry) changed(s nodes.Scope) {
	reg.returnStrayItems(s)
	if x, host := reg.indexOf(s); x != nil {
		x.tryStale(host, false)
	} else {
		reg.tryAll(s, false)
	}
}

// due repeats a quest, or begins its period, only when the owner is seen. Else
// one that is completed at once would go round for ever, or pay an absent player.
func (q *quest) due(c nodes.Context, seen bool) bool {
	status := q.status(c)
	return (status == "" && (seen || !q.lapsed(c)) || seen && status == Completed && q.repeatable) && !q.runs(c)
}

// tryAll starts the Auto quests that are available, in order of registration.
func (reg *registry) tryAll(s nodes.Scope, seen bool) {
	for _, q := range reg.autos {
		if q.due(s, seen) && reg.follows(s, q) && q.calendarLock(s).Kind == "" && reg.allows(s, q) && !reg.full(s) {
			q.start(s)
		}
	}
}

func (q *quest) start(s nodes.Scope) {
	if err := s.StartTree(q.name, events.Value{}); err != nil {
		s.Abort(err)
	}
}

// tryStale has the effect of tryAll, but tries only the candidates whose answers may have changed.
func (x *index) tryStale(host indexHost, seen bool) {
	defer x.save(host) // even if a test panics
	if x.calendar.over(host) {
		x.calendar = calendarWait{}
		copy(x.stale, x.candidates)
	}
	limit := limitCheck{reg: x.reg, owner: host}
	if x.nextToTry(0, &limit) < 0 {
		return
	}
	defer host.SetCache(x) // for its new size
	if len(x.readers.pairs) > maxReadsEach*len(x.reg.autos) {
		x.readers = readers{}
		copy(x.stale, x.candidates)
	}
	var q *quest
	var allowed bool
	test := func() { allowed = x.reg.allows(host, q) }
	for i := x.nextToTry(0, &limit); i >= 0; i = x.nextToTry(i+1, &limit) {
		// Any other candidate is known to be due, so its record need not be read.
		if q = x.reg.autos[i]; (q.period != nil || q.repeatable) && !q.due(host, seen) {
			continue
		}
		if lock := q.calendarLock(host); lock.Kind != "" {
			x.calendar.add(host, lock)
			x.stale.remove(i)
			continue
		}
		read, repeatable := host.Track(test)
		if !repeatable { // it may have changed something
			limit.known = false
		}
		switch {
		case allowed && limit.hasRoom():
			q.start(host)
			limit.known = false
			x.catchUp(host)
		case !repeatable:
			x.catchUp(host)
		default:
			x.readers.add(i, read)
			if x.stale.remove(i); allowed {
				x.blocked.add(i)
			}
		}
	}
}

// nextToTry returns the first stale candidate at or after from, or -1. While there is room under the
// limit, a blocked one becomes stale when its turn comes, so one free place wakes only one quest.
func (x *index) nextToTry(from int, limit *limitCheck) int {
	stale, blocked := x.stale.next(from), x.blocked.next(from)
	if blocked < 0 || stale >= 0 && stale < blocked || !limit.hasRoom() {
		return stale
	}
	x.blocked.remove(blocked)
	x.stale.add(blocked)
	return blocked
}

// A limitCheck remembers whether an owner is under the limit, since finding out reads every active quest.
type limitCheck struct {
	reg         *registry
	owner       nodes.Context
	known, full bool
}

func (l *limitCheck) hasRoom() bool {
	if !l.known {
		l.known, l.full = true, l.reg.full(l.owner)
	}
	return !l.full
}

// maxReadsEach is how many names an owner's readers keep for each Auto quest, on average, before
// they start afresh. A test may make up new names without end.
const maxReadsEach = 64

// readers knows which Auto quests have read which variables and trees. A test is a lambda and
// declares nothing, so this is learned as it runs. A pair that is out of date, or whose hash is
// that of another name, only has a quest tried needlessly.
type readers struct {
	// pairs have the hash of a name in their upper half, and the place of a quest in the lower.
	pairs []uint64
	// sorted is how many at the start are in order. Many owners leave memory without a change, so
	// the rest are sorted only when they are searched.
	sorted int
}

const placeMask = 1<<32 - 1

var nameSeed = maphash.MakeSeed()

func hashName(name string) uint64 { return maphash.String(nameSeed, name) &^ placeMask }

func (r *readers) add(auto int, names []string) {
	for _, name := range names {
		pair := hashName(name) | uint64(auto)
		if _, known := slices.BinarySearch(r.pairs[:r.sorted], pair); !known {
			r.pairs = append(r.pairs, pair)
		}
	}
}

func (r *readers) of(name string) iter.Seq[int] {
	return func(yield func(int) bool) {
		if r.sorted < len(r.pairs) {
			slices.Sort(r.pairs)
			r.pairs = slices.Compact(r.pairs)
			r.sorted = len(r.pairs)
		}
		hash := hashName(name)
		i, _ := slices.BinarySearch(r.pairs, hash)
		for i < len(r.pairs) && r.pairs[i]&^placeMask == hash && yield(int(r.pairs[i]&placeMask)) {
			i++
		}
	}
}
