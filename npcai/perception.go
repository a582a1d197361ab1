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
func (n *NPC) Entity(id string) *Entity {
	if id == "" {
		return nil
	}
	n.zone.minds.inputs.readEntity(id)
	return n.zone.entities.byID[id]
}

// Distance returns how far an entity is from the NPC.
func (n *NPC) Distance(e *Entity) float64 { return n.body.Pos.Distance(e.Pos) }

// Near returns the other living entities within radius, nearest first and then by id. The slice is valid until
// the mind's method returns.
func (n *NPC) Near(radius float64, who Who) []*Entity {
	d, index, pos := &n.zone.minds, &n.zone.entities, n.body.Pos
	d.inputs.readNear(radius, who)
	start := len(d.nearby)
	keep := func(e *Entity) bool {
		if e.Alive() && e != &n.body {
			d.nearby = append(d.nearby, e)
		}
		return true
	}
	if who&Players != 0 {
		d.visits += index.players.within(pos, radius, keep)
	}
	if who&Others != 0 {
		d.visits += index.others.within(pos, radius, keep)
	}
	found := slices.Clip(d.nearby[start:])
	slices.SortFunc(found, func(a, b *Entity) int {
		if order := cmp.Compare(n.Distance(a), n.Distance(b)); order != 0 {
			return order
		}
		return cmp.Compare(a.ID, b.ID)
	})
	return found
}

// Attitude returns an entity's stance toward the NPC: the entity's standing with its
// faction, or else that between their factions, or else the entity's own attitude.
func (n *NPC) Attitude(e *Entity) Attitude {
	faction := n.body.Faction
	return cmp.Or(e.Standing[faction], n.zone.settings.Factions[faction][e.Faction], e.Attitude, Neutral)
}

// MayAttack reports whether the NPC may attack an entity, which may be nil.
func (n *NPC) MayAttack(target *Entity) bool {
	if n.zone.ownRule { // It may depend on anything.
		n.endSkip()
	}
	return n.zone.settings.Allows(&n.body, target)
}

// Allows reports whether one entity may attack another, which may be nil.
func (s *Settings) Allows(attacker, target *Entity) bool {
	return target.Alive() && target.Attackable &&
		target != attacker && target.ID != attacker.Master && target.Master != attacker.ID &&
		s.MayAttack(attacker, target)
}

// Sees reports whether the game last said that the NPC's line of sight to an entity is clear.
// If it has no fresh answer, it asks the game with the step's other intents.
func (n *NPC) Sees(e *Entity) bool {
	last, known := n.sight[e.ID]
	if !known || n.Now()-last.at >= n.zone.settings.SightRefresh {
		n.noteSight(e.ID, last.clear)
		n.Do(Intent{Do: "check_sight", Target: e.ID})
	}
	n.zone.minds.inputs.expire(last.at + n.zone.settings.SightRefresh)
	return last.clear
}

// A sightLine is the game's last answer about an NPC's line of sight to one entity.
type sightLine struct {
	clear bool
	// at is when the answer was given, or when the question was last asked again.
	at time.Duration
}

// pruneSightEvery is how many lines an NPC takes on between two sweeps for stale ones.
const pruneSightEvery = 64

func (n *NPC) noteSight(id string, isClear bool) {
	n.endSkip()
	if n.sight == nil {
		n.sight = map[string]sightLine{}
	}
	if _, known := n.sight[id]; !known && len(n.sight)%pruneSightEvery == pruneSightEvery-1 {
		stale := n.Now() - 10*n.zone.settings.SightRefresh
		maps.DeleteFunc(n.sight, func(_ string, l sightLine) bool { return l.at < stale })
	}
	n.sight[id] = sightLine{clear: isClear, at: n.Now()}
}
