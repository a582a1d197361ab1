package content

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
)

// The mod reports how many apples each player carries.
var apples = nodes.StateVar[int64]("apples", 0)

func quests() []nodes.Definition {
	stone := quest.New("stone",
		quest.Count("dig", "dig", 5, nodes.Where("node", "default:stone")),
		nodes.Await("report", "report", nodes.Where("quest", "stone")),
		quest.Reward("pay", events.Data{"item": "default:sword_steel"}),
	)
	pie := quest.New("pie",
		quest.HandIn("deliver", quest.Hold("apples", apples, 4)).On("report", nodes.Where("quest", "pie")),
		quest.Reward("pay", events.Data{"item": "farming:bread", "count": 3}),
	)
	wolves := quest.New("wolves",
		quest.Count("hunt", "kill", 3, nodes.Where("creature", "wolf")),
		nodes.Await("report", "report", nodes.Where("quest", "wolves")),
		quest.Reward("pay", events.Data{"item": "default:gold_ingot", "count": 5}),
	).After(stone)
	pasture := quest.New("pasture",
		npcai.Claim("lead", "clover", func(nodes.Context) string { return "village" }, nodes.Sequence(
			quest.Accept("accept"),
			npcai.Walk("road", "clover", at(16, 0), 0.5),
			npcai.Ambush("ambush", "clover", "stray", at(28, -6), at(28, 4)),
			npcai.Walk("bend", "clover", at(22, 0), 0.5),
			npcai.Walk("gate", "clover", at(22, 12), 0.5),
		)),
		quest.Reward("pay", events.Data{"item": "wool:white", "count": 8}),
	).After(stone).FailOn(events.Offline)

	return []nodes.Definition{
		stone, pie, wolves, pasture,
		explore.Sample("pasture",
			explore.GivenTo("zone.village", npcai.Spawned, events.Data{"npc": "clover", "brain": "sheep", "pos": at(2, 0)})),
	}
}
