package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
)

func trees() []nodes.Definition {
	return []nodes.Definition{
		wolfHunt, tutorial, mainGame, fuse, keepsake, festival,
		// Samples give check the data that only lambdas know about.
		explore.Sample("fuse", explore.Params(events.Data{"seconds": 30})),
		explore.Sample("keepsake", explore.Event("store", events.Data{"value": "a pressed flower"})),
	}
}

var wolfHunt = nodes.Tree("wolf_hunt",
	nodes.Await("meet", "talk", nodes.Where("npc", "elder")),
	nodes.Await("hunt", "kill", nodes.Where("creature", "wolf"), nodes.Times(10)),
	nodes.Await("report", "talk", nodes.Where("npc", "elder")),
	nodes.Emit("pay", "reward.grant", events.Data{"gold": 100}),
)

var tutorial = nodes.Tree("tutorial",
	nodes.Emit("welcome", "dialog.show", events.Data{"dialog": "welcome"}),
	nodes.Await("read", "dialogClosed"),
	nodes.Emit("practice", "minigame.start", events.Data{"name": "Tutorial"}),
	nodes.Await("play", "minigameComplete", nodes.Where("name", "Tutorial")),
	nodes.Emit("unlock", "feature.unlock", events.Data{"feature": "mainGame"}),
)

var mainGame = nodes.Tree("main_game",
	nodes.Await("adventure", "credits"),
).After(tutorial)

var seconds = nodes.TreeVar("seconds", 0.0)

var fuse = nodes.Tree("fuse",
	nodes.Emit("light", "fuse.lit", nil),
	nodes.Race("burning",
		nodes.Sequence(nodes.Await("cut", "cut"), nodes.Emit("safe", "fuse.cut", nil)),
		nodes.Sequence(nodes.WaitFor("burn", fuseLength), nodes.Emit("bang", "fuse.exploded", nil)),
	),
).Needs(seconds)

// fuseLength stops at about thirty years, where a Duration could overflow.
func fuseLength(c nodes.Context) time.Duration {
	return time.Duration(min(seconds.Get(c), 1e9) * float64(time.Second))
}

var kept = nodes.TreeVar("kept", events.Value{})

var keepsake = nodes.Tree("keepsake",
	nodes.Await("store", "store", nodes.Handle(func(c nodes.Context, e events.Event) error {
		kept.Set(c, e.Data.Get("value"))
		return nil
	})),
	nodes.Await("recall", "recall"),
	nodes.Emit("tell", "keepsake.value", events.Data{"value": kept}),
)

var festival = nodes.Tree("festival",
	nodes.Await("opening", "festival.opened", nodes.Broadcast()),
	nodes.Emit("gift", "reward.grant", events.Data{"item": "lantern"}),
)
