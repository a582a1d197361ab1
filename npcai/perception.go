package npcai

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Who chooses the entities that [NPC.Near] returns.
type Who uint8

// Others are all but players.
const (
	Players Who = 1 << iota
	Others
	Everyone = Players | Others
)

// Entity returns what is known of an entity, or nil if it is gone or has not been
// sensed yet.
func (n *NPC) Entity(id string) *Entity { return n.zone.entities[id] }

// Distance returns how far an entity is from it.
func (n *NPC) Distance(e *Entity) float64 { return n.body.Pos.Distance(e.Pos) }

// Near returns the living within radius but for itself, nearest first and then by
// id. The slice is valid until the mind's method returns.
func (n *NPC) Near(radius float64, who Who) []*Entity {
	z := n.zone
	start := len(z.nearby)
	keep := func(e *Entity) bool {
		if e.Alive() && e != &n.body {
			z.nearby = append(z.nearby, e)
		}
		return true
	}
	if who&Players != 0 {
		z.visits += z.players.within(n.body.Pos, radius, keep)
	}
	if who&Others != 0 {
		z.visits += z.others.within(n.body.Pos, radius, keep)
	}
	found := slices.Clip(z.nearby[start:])
	slices.SortFunc(found, func(a, b *Entity) int {
		if order := cmp.Compare(n.Distance(a), n.Distance(b)); order != 0 {
			return order
		}
		return cmp.Compare(a.ID, b.ID)
	})
	return found
}

// Attitude returns an entity's stance toward it: the entity's standing with its
// faction, or else that between their factions, or else the entity's own attitude.
func (n *NPC) Attitude(e *Entity) Attitude {
	faction := n.body.Faction
	return cmp.Or(e.Standing[faction], n.zone.settings.Factions[faction][e.Faction], e.Attitude, Neutral)
}

// MayAttack reports whether it may attack an entity, which may be nil.
func (n *NPC) MayAttack(target *Entity) bool { return n.zone.settings.Allows(&n.body, target) }

// Allows reports whether one entity may attack another, which may be nil.
func (s *Settings) Allows(attacker, target *Entity) bool {
	return target.Alive() && target.Attackable &&
		target != attacker && target.ID != attacker.Master && target.Master != attacker.ID &&
		s.MayAttack(attacker, target)
}

// maxSightings is how many answers an NPC keeps before it drops the stale.
const maxSightings = 64

// A sighting is the game's last answer, and when it was given or asked for again.
type sighting struct {
	clear bool
	at    time.Duration
}

// Sees reports whether the game last said that its line to an entity is clear. It
// asks, with the step's other intents, if it has no fresh answer.
func (n *NPC) Sees(e *Entity) bool {
	last, known := n.sight[e.ID]
	if !known || n.Now()-last.at >= n.zone.settings.SightRefresh {
		n.noteSight(e.ID, last.clear)
		n.Do(Intent{Do: "check_sight", Target: e.ID})
	}
	return last.clear
}

func (n *NPC) noteSight(id string, isClear bool) {
	if n.sight == nil {
		n.sight = map[string]sighting{}
	}
	if _, known := n.sight[id]; !known && len(n.sight)%maxSightings == maxSightings-1 {
		stale := n.Now() - 10*n.zone.settings.SightRefresh
		maps.DeleteFunc(n.sight, func(_ string, s sighting) bool { return s.at < stale })
	}
	n.sight[id] = sighting{clear: isClear, at: n.Now()}
}
