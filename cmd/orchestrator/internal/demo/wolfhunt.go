package demo

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

func wolfHunt() []step {
	const (
		elder = `{"npc":"elder"}`
		wolf  = `{"creature":"wolf"}`
	)
	ada := player{"player.ada"}
	return []step{
		narrate("Ada meets the elder, who wants ten wolves dead. She kills six."),
		ada.send(events.TreeStart, `{"tree":"wolf_hunt"}`, "start"),
		ada.send("talk", elder, "meet"),
		ada.send("kill", wolf, wolves(1, 6)...),
		ada.expectAt("hunt"),

		narrate("The orchestrator dies in mid-quest, with no chance to save."),
		crash,
		ada.expectAt("hunt"),

		narrate("The game cannot tell what got through, so it sends those six again, and three more."),
		ada.send("kill", wolf, wolves(1, 9)...),
		ada.expectAt("hunt"),

		narrate("Nine are not ten. One more is, and she goes back to the elder."),
		ada.send("kill", wolf, wolves(10, 10)...),
		ada.expectAt("report"),
		ada.send("talk", elder, "report"),

		narrate("It dies again, just as the reward falls due."),
		crash,

		narrate("The command stream, read from its start:"),
		ada.expectOneReward(),
	}
}

// wolves returns the ids of the kills numbered first to last.
func wolves(first, last int) []string {
	var ids []string
	for n := first; n <= last; n++ {
		ids = append(ids, fmt.Sprint("wolf-", n))
	}
	return ids
}
