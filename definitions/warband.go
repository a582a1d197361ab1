package definitions

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func warband() []nodes.Definition {
	raider := threat.Leashed("raider")
	raider.Aggro.Level = 80
	raider.Hooks.ChooseTarget = attackMarked
	return []nodes.Definition{raider, marked, wedge}
}

var marked = npcai.SquadVar("marked", "")

// attackMarked has the leader choose a target for all.
func attackMarked(n *npcai.NPC, usual string) string {
	if members := n.Members(); len(members) == 0 || members[0] == n {
		marked.Set(n, usual)
	}
	if id := marked.Get(n); slices.ContainsFunc(n.Threats(), func(t npcai.Threat) bool { return t.ID == id }) {
		return id
	}
	return usual
}

var wedge = npcai.Squad{
	Name:      "wedge",
	Formation: []npcai.Vec{{}, {X: -60, Y: -80}, {X: 60, Y: -80}},
	Respawn:   2 * time.Minute,
}
