package content

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// at returns the place on the ground with these coordinates in Luanti, where Y is up.
func at(x, z float64) npcai.Vec { return npcai.Vec{X: x, Y: z} }

func brains() []nodes.Definition {
	metres := npcai.Settings{UnitsPerMetre: 1} // One of Luanti's nodes is a metre wide.

	wolf := threat.Leashed("wolf").In(metres)
	wolf.Aggro.Level, wolf.Aggro.Range = 80, 6
	wolf.Friends.CallRange = 4
	wolf.Walk.RoamRadius, wolf.Walk.MinPause, wolf.Walk.MaxPause = 4, 2*time.Second, 8*time.Second
	wolf.Leash.Distance = 18
	wolf.Respawn.Delay = time.Minute

	// A stray comes for the sheep, and turns on whoever hurts it.
	stray := threat.Standard("stray").In(metres)
	stray.Pace.Interval = 500 * time.Millisecond

	sheep := threat.Standard("sheep").In(metres)
	sheep.Walk.ReturnSpeed = 0.3
	sheep.Respawn.Delay = 20 * time.Second

	greeting := npcai.Line{Key: "elder.greeting", Text: "Over here, traveller!", Every: 2 * time.Minute}
	elder := tree.New("elder", tree.Always("watch",
		tree.Watch("visitor", 8, npcai.Players),
		tree.Say("greet", greeting, nil),
		nodes.Race("attend", tree.Look("look"), nodes.Wait("a_while", 5*time.Second)),
	))

	return []nodes.Definition{metres, wolf, stray, sheep, elder}
}
