package content

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// node is the width of one of Luanti's nodes in the zone. The mod scales positions by the same
// number, at which the default distances of the brains suit the game.
const node = 32

// at returns the place on the ground with these coordinates in Luanti, where Y is up.
func at(x, z float64) npcai.Vec { return npcai.Vec{X: x * node, Y: z * node} }

func brains() []nodes.Definition {
	wolf := threat.Leashed("wolf")
	wolf.Aggro.Level, wolf.Aggro.Range = 80, 6*node
	wolf.Friends.CallRange = 4 * node
	wolf.Walk.RoamRadius, wolf.Walk.MinPause, wolf.Walk.MaxPause = 4*node, 2*time.Second, 8*time.Second
	wolf.Leash.Distance = 18 * node
	wolf.Respawn.Delay = time.Minute

	// A stray comes for the sheep, and turns on whoever hurts it.
	stray := threat.Standard("stray")
	stray.Pace.Interval = 500 * time.Millisecond

	sheep := threat.Standard("sheep")
	sheep.Walk.ReturnSpeed = 0.3
	sheep.Respawn.Delay = 20 * time.Second

	greeting := npcai.Line{Key: "elder.greeting", Text: "Over here, traveller!", Every: 2 * time.Minute}
	elder := tree.New("elder", tree.Always("watch",
		tree.Watch("visitor", 8*node, npcai.Players),
		tree.Say("greet", greeting, nil),
		nodes.Race("attend", tree.Look("look"), nodes.Wait("a_while", 5*time.Second)),
	))

	return []nodes.Definition{wolf, stray, sheep, elder}
}
