package npcai

// Summon asks the game for the body of another NPC, with npc.create. The mind must remember the id, which
// no other entity may have, and so be saved in the same step.
func (n *NPC) Summon(id, template string, pos Vec) {
	for _, err := range []error{checkID(id), checkLengths(&template), pos.validate()} {
		if err != nil {
			n.Scope().Abort(err)
		}
	}
	n.Touch()
	n.zone.createBody(id, template, pos)
}

// Unsummon asks the game to remove a body that was summoned, and cancels its respawn.
func (n *NPC) Unsummon(id string) {
	if n.endSkip(); n.zone.resetting {
		return
	}
	if other := n.zone.npcs.byID[id]; other != nil && other.respawn != 0 {
		other.respawn = 0
		other.Touch()
	}
	n.zone.removeBody(id)
}

// Other returns another NPC of the zone, from its spawn to its despawn, or nil. Unlike [NPC.Entity],
// it also finds one whose body is gone from view.
func (n *NPC) Other(id string) *NPC {
	n.endSkip() // Changes to the population are not followed.
	return n.zone.npcs.byID[id]
}
