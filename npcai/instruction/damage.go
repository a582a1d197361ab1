package instruction

import (
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// maxUnseen bounds each list of events that wait for the instructions.
const maxUnseen = 32

// noteUnseen adds an id to such a list, and has the NPC think in this step.
func (m *mind) noteUnseen(n *npcai.NPC, ids *[]string, id string) {
	if len(*ids) < maxUnseen && !slices.Contains(*ids, id) {
		*ids = append(*ids, id)
	}
	// A transition keeps the instructions waiting beyond this step.
	if n.Wake(); len(m.Pending) > 0 {
		n.Touch()
	}
}

func (m *mind) noteHit(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Target == n.Name() && m.program.sensesDamage:
		m.noteUnseen(n, &m.editExtra().Attackers, e.Source)
	case e.Source == n.Name() && m.program.sensesInflicted:
		m.noteUnseen(n, &m.editExtra().Victims, e.Target)
	}
}

// forgetHits ends a think in which the instructions have seen the hits.
func (t *Tick) forgetHits(x *extraState) {
	if len(x.Attackers)+len(x.Victims) > 0 {
		x.Attackers, x.Victims, t.steadyUntil = nil, nil, 0
	}
}

// Damage matches whoever has hit the NPC, for the one think after the event "attacked".
type Damage struct {
	// Combat takes in the hits of anyone but a friendly or revered entity, and Friendly theirs.
	Combat, Friendly bool
	// These take in the hits whose attacker the game gives as "drowning", "environment" and "other".
	Drowning, Environment, Other bool
	// TargetSlot, if set, is given the attacker.
	TargetSlot Slot
}

// NewDamage senses the hits of combat.
func NewDamage() *Damage { return &Damage{Combat: true} }

func (s Damage) CompileSensor(c *Compiler) func(*Tick) bool {
	c.sensesDamage = true
	causes := map[string]bool{"drowning": s.Drowning, "environment": s.Environment, "other": s.Other}
	return func(t *Tick) bool {
		for _, id := range t.mind.readExtra().Attackers {
			e := t.Entity(id)
			wanted, isCause := causes[id]
			switch {
			case e != nil && t.likes(e):
				wanted = s.Friendly
			case e != nil || !isCause:
				wanted = s.Combat
			}
			if wanted && e.Alive() {
				if t.Match(e); s.TargetSlot != "" {
					t.fillSlot(s.TargetSlot, id)
				}
			}
			if wanted {
				return true
			}
		}
		return false
	}
}

func (t *Tick) likes(e *npcai.Entity) bool {
	attitude := t.Attitude(e)
	return attitude == npcai.Friendly || attitude == npcai.Revered
}

// InflictedDamage matches whomever the NPC has hit, for the one think after the event "attacked". It leaves
// out friendly and revered entities, unless FriendlyFire is set.
type InflictedDamage struct{ FriendlyFire bool }

func (s InflictedDamage) CompileSensor(c *Compiler) func(*Tick) bool {
	c.sensesInflicted = true
	return func(t *Tick) bool {
		for _, id := range t.mind.readExtra().Victims {
			if e := t.Entity(id); e == nil || s.FriendlyFire || !t.likes(e) {
				if e.Alive() {
					t.Match(e)
				}
				return true
			}
		}
		return false
	}
}
