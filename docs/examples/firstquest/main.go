// Firstquest is the program that docs/first-quest.md builds.
package main

import (
	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func definitions() []nodes.Definition {
	herbs := quest.New("herbs",
		quest.Count("gather", "pickup", 3, nodes.Where("item", "sage")),
		nodes.Await("deliver", "talk", nodes.Where("npc", "healer")),
		quest.Reward("pay", events.Data{"gold": 15}),
	)
	return []nodes.Definition{herbs}
}

func main() { cli.Main(definitions()) }
