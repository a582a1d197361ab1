package definitions

import (
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/utility"
)

func utilityBrains() []nodes.Definition { return []nodes.Definition{utilityGuard} }

// The guard follows whoever speaks, and evades whoever attacks it.
var utilityGuard = utility.Brain{
	Name:      "utility_guard",
	Behaviors: []string{"evade", "follow", "idle"},
	OnEvent: func(n *npcai.NPC, e npcai.Event) {
		switch e.Name {
		case npcai.Speech:
			utility.FollowTarget.Set(n, e.Source)
		case utility.Hit:
			n.AddThreat(e.Source, e.Amount)
		}
	},
}
