package definitions

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var (
	wolfPelts = nodes.StateVar[int64]("wolf_pelt", 0)
	oakBark   = nodes.StateVar[int64]("oak_bark", 0)
)

var tannersOrder = quest.New("tanners_order",
	quest.HandIn("deliver",
		quest.Hold("pelts", wolfPelts, 5),
		quest.Hold("bark", oakBark, 2),
	).On("talk", nodes.Where("npc", "tanner")),
	quest.Reward("pay", events.Data{"item": "leather_boots"}),
)

func tanner() []nodes.Definition { return inLog("story", tannersOrder) }
