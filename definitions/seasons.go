package definitions

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func seasons() []nodes.Definition { return inLog("fair", frostGiants, frostGifts) }

var frostFair = quest.NewSeason("frost_fair", "2030-12-01 05:00", "2031-01-07 05:00", "Europe/Berlin")

var frostGiants = quest.New("frost_giants",
	slay("giants", "frost_giant", 3),
	quest.Reward("cloak", events.Data{"item": "frost_cloak"}).Pending(),
).During(frostFair)

// frostGifts may be claimed on each day of the fair, and pays more for days in a row.
var frostGifts = quest.New("frost_gifts",
	quest.ByStreak("gift",
		quest.Reward("first_day", events.Data{"gold": 5}),
		quest.Reward("second_day", events.Data{"gold": 10}),
		quest.Reward("later_days", events.Data{"gold": 25}),
	),
).During(frostFair).Resets(quest.Daily("05:00", "Europe/Berlin"))
