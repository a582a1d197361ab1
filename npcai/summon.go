package npcai

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// Summon asks the game for the body of another NPC, with npc.create. No other entity may have the id. The
// body is removed again when the summoner dies, is despawned, or loses its mind to a patch.
func (n *NPC) Summon(id, template string, pos Vec) {
	for _, err := range []error{checkID(id), checkLengths(&template), pos.validate()} {
		if err != nil {
			n.Scope().Abort(err)
		}
	}
	n.zone.npcs.forgetSummoned(id)
	n.summoned, n.zone.npcs.summoners[id] = append(n.summoned, id), n
	n.Touch()
	n.zone.createBody(id, template, pos)
}

// Unsummon asks the game to remove a body that this NPC summoned, and keeps it from respawning. It does nothing
// if the game has already despawned it. Commands keep their order, so one yet to be made is made and then removed.
func (n *NPC) Unsummon(id string) {
	if n.endSkip(); n.zone.npcs.summoners[id] == n {
		n.zone.npcs.unsummon(id)
	}
}

// Other returns another NPC of the zone, from its spawn to its despawn, or nil. Unlike [NPC.Entity],
// it also finds one whose body is gone from view.
func (n *NPC) Other(id string) *NPC {
	n.endSkip() // Changes to the population are not followed.
	return n.zone.npcs.byID[id]
}

func (n *NPC) unsummonAll() {
	for _, id := range slices.Clone(n.summoned) {
		n.zone.npcs.unsummon(id)
	}
}

func (p *population) unsummon(id string) {
	if p.forgetSummoned(id); p.zone.resetting {
		return
	}
	if n := p.byID[id]; n != nil {
		n.respawn, n.unsummoned = 0, true
		n.Touch()
	}
	p.zone.removeBody(id)
}

// forgetSummoned takes an id off its summoner's list, and reports whether it was on one.
func (p *population) forgetSummoned(id string) bool {
	n := p.summoners[id]
	if n == nil {
		return false
	}
	delete(p.summoners, id)
	n.summoned = slices.DeleteFunc(n.summoned, func(other string) bool { return other == id })
	n.Touch()
	return true
}

// summonedIn reads the list from the save of an NPC that cannot be restored. A damaged list counts as empty.
func summonedIn(saved events.Value) []string {
	ids, _ := events.As[[]string](saved.Get("summoned"))
	return ids
}
