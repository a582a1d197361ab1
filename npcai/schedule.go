package npcai

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	maxEntries = 256
	// walkingSpeed is the default for the way to a post.
	walkingSpeed = 0.5
)

// A Schedule says where an NPC is and what it does at each time of the day. List it among the
// definitions. The game gives it to NPCs of any brain with the event npc.schedule.
type Schedule struct {
	Name string
	// Places are those that all its NPCs share. The event may add others for one NPC, or replace these.
	Places map[string]Vec
	// Each entry lasts until another begins, through midnight if need be. Of two that begin
	// together, the one that is listed later wins.
	Entries []Entry
}

// An Entry is one part of a [Schedule]'s day.
type Entry struct {
	// From is the time of day at which it begins.
	From time.Duration
	// If, when it is set, names a fact of the zone. The entry counts only while that is true.
	If string
	// Activity is for brains to read, and for the game to show once the NPC is there.
	Activity string
	// Place names where the NPC goes. The default is its spawn.
	Place string
	// Patrol has it walk the path that it was spawned with, instead of going to a place.
	Patrol bool
	// Speed is the fraction of top speed at which it goes there. Zero means 0.5.
	Speed float64
}

// Define implements [nodes.Definition].
func (s Schedule) Define(r nodes.Registry) {
	x := extensionOf(r)
	err := s.validate()
	if x.schedules[s.Name] != nil {
		err = errors.New("two have this name")
	}
	if err != nil {
		r.Refuse(fmt.Errorf("schedule %s: %w", s.Name, err))
		return
	}
	s.Places, s.Entries = maps.Clone(s.Places), slices.Clone(s.Entries)
	x.schedules[s.Name] = &s
}

func (s *Schedule) validate() error {
	switch {
	case len(s.Entries) > maxEntries:
		return fmt.Errorf("has %d entries, over the limit of %d", len(s.Entries), maxEntries)
	case !slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.If == "" }):
		return errors.New("needs an entry with no If")
	}
	for i, e := range s.Entries {
		if err := e.validate(s.Entries[:i]); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return cmp.Or(events.ValidateName(s.Name), validatePlaces(s.Places))
}

func (e *Entry) validate(earlier []Entry) error {
	switch {
	case e.From < 0 || e.From >= dayLength || e.From%time.Second != 0:
		return fmt.Errorf("its From is %v: want whole seconds from 0 up to 24h, such as 6*time.Hour", e.From)
	case !(e.Speed >= 0 && e.Speed <= 1):
		return fmt.Errorf("its Speed is %g: want 0 to 1", e.Speed)
	case e.Patrol && e.Place != "":
		return errors.New("has both a Place and Patrol")
	case slices.ContainsFunc(earlier, func(o Entry) bool { return o.From == e.From && (e.If == "" || e.If == o.If) }):
		return fmt.Errorf("hides an earlier entry that also begins at %v", e.From)
	}
	return checkLengths(&e.If, &e.Activity, &e.Place)
}

func validatePlaces(places map[string]Vec) error {
	if len(places) > maxEntries {
		return fmt.Errorf("has %d places, over the limit of %d", len(places), maxEntries)
	}
	for _, name := range slices.Sorted(maps.Keys(places)) {
		if err := cmp.Or(checkID(name), places[name].validate()); err != nil {
			return fmt.Errorf("place %.32q: %w", name, err)
		}
	}
	return nil
}

// current returns the entry that began last, and a time on the world's clock before which no other begins.
func (s *Schedule) current(v *environment, now time.Duration) (entry *Entry, until time.Duration) {
	_, timeOfDay := v.Clock.read(now)
	var next *Entry
	since := func(e *Entry) time.Duration { return sinceTimeOfDay(e.From, timeOfDay) }
	for i := range s.Entries {
		e := &s.Entries[i]
		if e.If != "" && !v.Facts[e.If].Equal(events.Bool(true)) {
			continue
		}
		if entry == nil || since(e) <= since(entry) {
			entry = e
		}
		if next == nil || since(e) > since(next) {
			next = e
		}
	}
	return entry, v.Clock.next(now, next.From)
}

// place looks in an NPC's own places first.
func (s *Schedule) place(name string, own map[string]Vec) (Vec, bool) {
	if p, known := own[name]; known {
		return p, true
	}
	p, known := s.Places[name]
	return p, known
}

// checkPlaces reports the first place that an NPC with these of its own would not know.
func (s *Schedule) checkPlaces(own map[string]Vec) error {
	for _, e := range s.Entries {
		if _, known := s.place(e.Place, own); e.Place != "" && !known {
			return fmt.Errorf("schedule %s needs the place %q", s.Name, e.Place)
		}
	}
	return nil
}

// setSchedule handles npc.schedule.
func (p *population) setSchedule(f *fieldReader) error {
	z := p.zone
	n, name, places := p.named(f), required[string](f, "schedule"), optional[map[string]Vec](f, "places")
	if f.check(validatePlaces(places)); f.err != nil {
		return f.err
	}
	s := z.schedules[name]
	if name != "" {
		if s == nil {
			return fmt.Errorf("unknown schedule %.64q", name)
		}
		if err := s.checkPlaces(places); err != nil {
			return err
		}
	}
	a := n.assign()
	// The game need not know where the first schedule puts an NPC, so that is placed as if it had slept.
	if a.Schedule == "" && s != nil {
		a.Slept, a.PolledFor = true, nil
	}
	a.Schedule, a.Places, a.schedule = name, places, s
	n.Touch()
	z.schedule.rouse(n)
	return nil
}

// entry returns the current entry of the NPC's schedule, or nil if it has none.
func (n *NPC) entry() *Entry {
	if n.assigned == nil || n.assigned.schedule == nil {
		return nil
	}
	z := n.zone
	entry, until := n.assigned.schedule.current(&z.env, z.now)
	z.minds.inputs.expire(until)
	return entry
}

// placeOf returns where an entry of its schedule has the NPC, or where its patrol begins. A place that
// a patch has left unknown is its spawn.
func (n *NPC) placeOf(e *Entry) Vec {
	if e.Patrol && len(n.spawn.Path) > 0 {
		return n.spawn.Path[0]
	}
	if p, known := n.assigned.schedule.place(e.Place, n.assigned.Places); known {
		return p
	}
	return n.spawn.Pos
}

// Activity returns what the NPC's schedule has it doing now, whether or not it has got there, or "".
func (n *NPC) Activity() string {
	if e := n.entry(); e != nil {
		return e.Activity
	}
	return ""
}
