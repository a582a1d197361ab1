package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/tree"
)

func escort() []nodes.Definition {
	return []nodes.Definition{
		escortMira.Texts(texts).Category("story"), mira,
		explore.Sample("escort_mira",
			explore.GivenTo("zone.town", npcai.Spawned, events.Data{"npc": "mira", "brain": "mira", "pos": npcai.Vec{}})),
	}
}

var escortZone = nodes.TreeVar("zone", "town")

var escortMira = quest.New("escort_mira",
	npcai.Claim("claim", "mira", escortZone.Get, nodes.Sequence(
		quest.Accept("accept"),
		waypoint("gate", 200, 0),
		waypoint("bridge", 400, 100),
		waypoint("ford", 600, 100),
		npcai.Ambush("ambush", "mira", "bandit", npcai.Vec{X: 700, Y: 200}, npcai.Vec{X: 700}),
		waypoint("hill", 800, 200),
		waypoint("mill", 1000, 200),
		waypoint("farm", 1200, 300),
	)),
).FailOn("died").FailOn(events.Offline).Within(10 * time.Minute)

func waypoint(id string, x, y float64) nodes.Node {
	return npcai.Walk(id, "mira", npcai.Vec{X: x, Y: y}, 0.5)
}

var mira = tree.New("mira",
	tree.When("flee", func(n *npcai.NPC) bool { return tree.Threatened(n) && n.Body().Health <= 0.4 },
		tree.TargetThreat("foe"),
		tree.MoveTo("run", tree.Away(300), 1),
	),
	tree.When("fight", tree.Threatened,
		nodes.Forever("foes", nodes.Sequence(tree.TargetThreat("foe"), tree.Attack("attack"))),
	),
	tree.Always("idle", tree.Idle("stand")),
).Remembers(1000)
