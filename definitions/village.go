package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

func village() []nodes.Definition {
	watchman := threat.Leashed("watchman")
	watchman.Aggro.Level, watchman.Aggro.Prey, watchman.Aggro.Grey = 90, threat.Hostile, nil

	return []nodes.Definition{villager, smithDay, watchman, watchDay}
}

// The game gives each smith a bed and a forge of its own.
var smithDay = npcai.Schedule{
	Name:   "smith_day",
	Places: map[string]npcai.Vec{"inn": {X: 900, Y: 600}},
	Entries: []npcai.Entry{
		{From: 7 * time.Hour, Activity: "work", Place: "forge"},
		{From: 7 * time.Hour, If: "holiday", Activity: "drink", Place: "inn"},
		{From: 18 * time.Hour, Activity: "drink", Place: "inn"},
		{From: 22 * time.Hour, Activity: "sleep", Place: "bed"},
	},
}

// A villager fights back, and otherwise keeps to its schedule. At work it looks at its customers.
var villager = tree.New("villager",
	tree.When("defend", tree.Threatened, tree.TargetThreat("pick"), tree.Attack("fight")),
	tree.When("work", tree.Doing("work"), nodes.Race("shop",
		tree.KeepPost("stand", 25),
		nodes.Sequence(tree.Watch("customer", 200, npcai.Players), tree.Look("serve")),
	)),
	tree.Always("live", tree.KeepPost("stay", 25)),
).Remembers(1000)

// A watchman stands where it was spawned by day, and walks its path by night.
var watchDay = npcai.Schedule{
	Name: "watch_day",
	Entries: []npcai.Entry{
		{From: 4 * time.Hour, Activity: "rest", Place: "barracks"},
		{From: 10 * time.Hour, Activity: "guard"},
		{From: 20 * time.Hour, Activity: "patrol", Patrol: true},
	},
}
