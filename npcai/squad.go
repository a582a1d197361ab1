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
	maxMembers = 64
	maxSquads  = 100_000
	maxRespawn = 365 * 24 * time.Hour
)

// A Squad is a kind of squad. List it among the definitions. The game makes squads of that kind, from NPCs of
// any brains, with the event squad.form. Their members join each other's fights, evade together and share a blackboard.
type Squad struct {
	Name string
	// Formation, if it is set, has a slot for each member, in the order of the members. Y is ahead and X is to the right.
	Formation []Vec
	// Respawn, if it is set, replaces the brains' own. The dead come back together, this long after
	// the last death, or else when the others have stopped fighting.
	Respawn time.Duration
}

// Define implements [nodes.Definition].
func (s Squad) Define(r nodes.Registry) {
	x := extensionOf(r)
	err := events.ValidateName(s.Name)
	for _, slot := range s.Formation {
		err = cmp.Or(err, slot.validate())
	}
	switch {
	case x.squadKinds[s.Name] != nil:
		err = errors.New("two have this name")
	case len(s.Formation) > maxMembers:
		err = fmt.Errorf("has %d slots, over the limit of %d", len(s.Formation), maxMembers)
	case s.Respawn != 0 && (s.Respawn < minDelay || s.Respawn > maxRespawn):
		err = fmt.Errorf("its Respawn is %v: want 0, or %v to %v", s.Respawn, minDelay, maxRespawn)
	}
	if err != nil {
		r.Refuse(fmt.Errorf("squad %s: %w", s.Name, err))
		return
	}
	s.Formation = slices.Clone(s.Formation)
	x.squadKinds[s.Name] = &s
}

// A squad is one that the game has formed. It is one part of the zone's save.
type squad struct {
	zone *zone
	id   string
	// kind is blank while no definition is named Kind.
	kind *Squad
	Kind string `json:"kind"`
	// Members are ids in order of rank. They need not have been spawned.
	Members []string                `json:"members"`
	Board   map[string]events.Value `json:"board,omitempty"`
	// Course is nil until a leader has thought.
	Course *course `json:"course,omitempty"`
}

func (s *squad) touch() { s.zone.saves.touch(squadPart + s.id) }

// present returns the members that the zone has, dead or alive, in order of rank.
func (s *squad) present() []*NPC {
	npcs := make([]*NPC, 0, len(s.Members))
	for _, id := range s.Members {
		if n := s.zone.npcs.byID[id]; n != nil {
			npcs = append(npcs, n)
		}
	}
	return npcs
}

func (s *squad) living() []*NPC {
	return slices.DeleteFunc(s.present(), func(n *NPC) bool { return n.dead })
}

// leader returns the first living member, or nil.
func (s *squad) leader() *NPC {
	for _, id := range s.Members {
		if n := s.zone.npcs.byID[id]; n != nil && !n.dead {
			return n
		}
	}
	return nil
}

// squads are those of one zone.
type squads struct {
	zone           *zone
	byID, byMember map[string]*squad
}

// form handles squad.form.
func (ss *squads) form(f *fieldReader) error {
	id, name, members := f.id("squad"), required[string](f, "kind"), required[[]string](f, "members")
	kind, old := ss.zone.squadKinds[name], ss.byID[id]
	switch {
	case f.err != nil:
		return f.err
	case kind == nil:
		return fmt.Errorf("unknown kind of squad %.64q", name)
	case old == nil && len(ss.byID) >= maxSquads:
		return fmt.Errorf("the zone holds %d squads", maxSquads)
	}
	if err := ss.checkMembers(members, kind, old); err != nil {
		return fmt.Errorf(`field "members": %w`, err)
	}
	s := &squad{Kind: name, Members: members}
	if old != nil {
		s.Board, s.Course = old.Board, old.Course
		ss.remove(old)
	}
	ss.add(id, s)
	s.touch()
	for _, n := range s.present() {
		ss.enlist(n)
	}
	for _, n := range s.living() {
		s.joined(n)
	}
	return nil
}

func (ss *squads) checkMembers(members []string, kind *Squad, old *squad) error {
	if most := cmp.Or(len(kind.Formation), maxMembers); len(members) == 0 || len(members) > most {
		return fmt.Errorf("there are %d: want 1 to %d for a %s", len(members), most, kind.Name)
	}
	for i, id := range members {
		if err := checkID(id); err != nil {
			return err
		}
		if slices.Contains(members[:i], id) {
			return fmt.Errorf("%q is listed twice", id)
		}
		if other := ss.byMember[id]; other != nil && other != old {
			return fmt.Errorf("%q is in the squad %q", id, other.id)
		}
	}
	return nil
}

// disband handles squad.disband.
func (ss *squads) disband(f *fieldReader) error {
	id := f.id("squad")
	s := ss.byID[id]
	if f.err != nil || s == nil {
		return cmp.Or(f.err, fmt.Errorf("unknown squad %.64q", id))
	}
	ss.remove(s)
	s.touch()
	return nil
}

func (ss *squads) add(id string, s *squad) {
	s.zone, s.id, s.kind = ss.zone, id, cmp.Or(ss.zone.squadKinds[s.Kind], &Squad{})
	ss.byID[id] = s
	for _, member := range s.Members {
		ss.byMember[member] = s
	}
}

func (ss *squads) remove(s *squad) {
	delete(ss.byID, s.id)
	for _, member := range s.Members {
		delete(ss.byMember, member)
	}
	s.endSkips()
	for _, n := range s.present() {
		n.assigned.squad = nil
	}
}

// enlist links an NPC to the squad that lists it, if one does.
func (ss *squads) enlist(n *NPC) {
	if s := ss.byMember[n.body.ID]; s != nil {
		n.assign().squad = s
	}
}

func (n *NPC) squad() *squad {
	if n.assigned == nil {
		return nil
	}
	return n.assigned.squad
}

// Squad returns the id of the NPC's squad, or "".
func (n *NPC) Squad() string {
	if s := n.squad(); s != nil {
		return s.id
	}
	return ""
}

// Members returns the living members of the NPC's squad in order of rank, so the first is its leader.
// It returns nil for an NPC that is in none.
func (n *NPC) Members() []*NPC {
	s := n.squad()
	if s == nil {
		return nil
	}
	n.endSkip() // Changes to other NPCs are not followed.
	return s.living()
}

// store sets a value on the squad's blackboard. Nil unsets it.
func (s *squad) store(name string, v events.Value) {
	if v.Equal(s.Board[name]) {
		return
	}
	if s.Board == nil {
		s.Board = map[string]events.Value{}
	}
	if s.Board[name] = v; v.IsNil() {
		delete(s.Board, name)
	}
	s.touch()
	s.endSkips()
}

// endSkips follows a change to the blackboard or to who leads. s may be nil.
func (s *squad) endSkips() {
	if s != nil {
		for _, n := range s.living() {
			n.endSkip()
		}
	}
}

// maxListedSquads keeps the answer quick to build.
const maxListedSquads = 1000

// A SquadListing is the answer to a zone's query "squads".
type SquadListing struct {
	Squads []ListedSquad `json:"squads"`
	// Unlisted is how many more follow these, in order of id.
	Unlisted int `json:"unlisted,omitempty"`
}

// A ListedSquad is one squad of a [SquadListing].
type ListedSquad struct {
	ID      string   `json:"id"`
	Kind    string   `json:"kind"`
	Members []string `json:"members"`
	// Leader is "" if no member is alive.
	Leader   string                  `json:"leader"`
	Fighting bool                    `json:"fighting"`
	Board    map[string]events.Value `json:"board,omitempty"`
}

func listSquads(scope nodes.Scope) (any, error) {
	listing := SquadListing{Squads: []ListedSquad{}}
	z, ok := scope.Resident().(*zone)
	if !ok {
		return listing, nil
	}
	ids := slices.Sorted(maps.Keys(z.squads.byID))
	listing.Unlisted = max(len(ids)-maxListedSquads, 0)
	for _, id := range ids[:len(ids)-listing.Unlisted] {
		s := z.squads.byID[id]
		l := ListedSquad{ID: id, Kind: s.Kind, Members: s.Members, Fighting: s.fighting(), Board: s.Board}
		if leader := s.leader(); leader != nil {
			l.Leader = leader.body.ID
		}
		listing.Squads = append(listing.Squads, l)
	}
	return listing, nil
}
