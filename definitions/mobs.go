package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func mobs() []nodes.Definition {
	return []nodes.Definition{gnoll(), troll(), trollRested}
}

// A gnoll keeps to its camp, and runs for help when it is nearly beaten.
func gnoll() threat.Brain {
	gnoll := threat.Leashed("gnoll")
	gnoll.Aggro.Level = 50
	gnoll.Leash.Distance = 1200
	gnoll.Leash.Time, gnoll.Leash.Area = 30*time.Second, 600
	gnoll.Retreat.Below = 0.2
	gnoll.Respawn.Delay = time.Minute
	return gnoll
}

var trollRested = npcai.NewVar("troll_rested", false)

// A troll finishes off the wounded, whatever its threat list says. Once in a fight it stops to regenerate.
func troll() threat.Brain {
	troll := threat.Leashed("troll")
	troll.Hooks.ChooseTarget = func(n *npcai.NPC, usual string) string {
		for _, t := range n.Threats() {
			if e := n.Entity(t.ID); e != nil && e.Health < 0.25 && !e.Stealthed && n.Distance(e) < 200 {
				return t.ID
			}
		}
		return usual
	}
	troll.States = map[string]threat.State{
		threat.Fighting: {Think: func(m threat.Mob) {
			if m.Body().Health < 0.5 && !trollRested.Get(m.NPC) {
				m.Enter("REGENERATING")
			} else {
				m.Default()
			}
		}},
		"REGENERATING": {
			Fights: true,
			Enter: func(m threat.Mob) {
				trollRested.Set(m.NPC, true)
				m.Do(npcai.Intent{Do: "cast", Target: m.Name(), With: `{"spell":"regenerate"}`})
			},
			Think: func(m threat.Mob) {
				if m.Stop(); m.Since() >= 6*time.Second {
					m.Enter(threat.Fighting)
				}
			},
			Leave: threat.Mob.Wipe,
		},
		threat.Evading: {Enter: func(m threat.Mob) { trollRested.Unset(m.NPC) }},
	}
	return troll
}
