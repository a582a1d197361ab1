package npcai

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// This file has the members of a squad fight and respawn together. Each hook does nothing on a nil squad.

func (s *squad) fighting() bool { return slices.ContainsFunc(s.living(), (*NPC).fighting) }

// pull tells the other members of a foe that n has taken on, or that has added to its threat. Having a foe
// is not enough, or members who give up at different times would keep calling each other back.
func (s *squad) pull(n *NPC, foe string) {
	// A charmed member's foes are not the squad's.
	if s == nil || n.pushed != nil || s.isTelling(n, Provoked) {
		return
	}
	for _, m := range s.living() {
		if m != n {
			s.call(m, foe)
		}
	}
}

// isTelling reports whether n is handling an event from the squad, which the others have been given too.
func (s *squad) isTelling(n *NPC, name string) bool {
	running := &s.zone.minds.running
	if e := &running.event; running.npc == n && e.Name == name {
		// An Evade that has waited out a pushed brain keeps only its Source, which the game's own lacks.
		return e.Data.Is("squad", events.String(s.id)) || name == Evade && e.Source != ""
	}
	return false
}

// EvadeSquad gives the other members of the NPC's squad, if it has one, the event [Evade]. An [Evader]
// calls it as it gives up on its foes. Members that are no Evaders lose their threats and targets.
func (n *NPC) EvadeSquad() {
	s := n.squad()
	if s == nil || n.pushed != nil || s.isTelling(n, Evade) {
		return
	}
	for _, m := range s.living() {
		if m == n {
			continue
		}
		if _, evades := m.Mind().(Evader); !evades {
			m.Calm()
		}
		data, _ := events.Data{"npc": m.body.ID, "squad": s.id}.Body() // Strings always encode.
		n.Tell(m, Event{Name: Evade, Source: n.body.ID, Target: m.body.ID, Data: data})
	}
}

// call puts a foe on a member's threat list, if its mind agrees, without changing whom it prefers.
func (s *squad) call(n *NPC, foe string) {
	if _, listed := n.findThreat(foe); listed || s.zone.squads.byMember[foe] == s {
		return
	}
	data, _ := events.Data{"npc": n.body.ID, "source": foe, "amount": 0, "squad": s.id}.Body() // Strings always encode.
	s.zone.minds.tell(n, Event{Name: Provoked, Source: foe, Target: n.body.ID, Data: data})
}

// joined brings a living member that is new to the squad, or has a new body, into the squad's fight.
func (s *squad) joined(n *NPC) {
	if s == nil {
		return
	}
	s.endSkips()
	s.zone.schedule.rouse(n)
	var foes []string
	for _, m := range s.living() {
		if m.pushed != nil {
			continue
		}
		for _, t := range m.threats {
			foes = append(foes, t.ID)
		}
		if foe := m.attacking(); foe != "" {
			foes = append(foes, foe)
		}
	}
	slices.Sort(foes)
	for _, foe := range slices.Compact(foes) {
		s.call(n, foe)
	}
}

// memberThought follows each think of a member.
func (s *squad) memberThought(n *NPC) {
	if s == nil {
		return
	}
	s.zone.schedule.rouse(n)
	if foe := n.attacking(); foe != "" && foe != n.assigned.attacked {
		s.pull(n, foe)
	}
	if s.leader() == n {
		s.lead(n)
	}
}

// died gives the dead who are waiting one time at which to come back.
func (s *squad) died(n *NPC) {
	if s == nil || s.kind.Respawn == 0 {
		return
	}
	for _, m := range s.present() {
		if m == n || m.awaitsRespawn() {
			m.RespawnAfter(s.kind.Respawn)
		}
	}
}

func (n *NPC) awaitsRespawn() bool { return n.dead && n.respawn != 0 }

// respawn is given a member whose time has come, and reports whether the squad has dealt with it.
func (s *squad) respawn(n *NPC) bool {
	if s == nil || s.kind.Respawn == 0 {
		return false
	}
	if s.fighting() {
		s.zone.schedule.planPoll(n)
		return true
	}
	for _, m := range s.present() {
		if m.awaitsRespawn() {
			m.askForBody()
		}
	}
	return true
}
