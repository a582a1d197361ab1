package demo

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

func wolfHunt() []step {
	const (
		ada   events.Owner = "player.ada"
		elder              = `{"npc":"elder"}`
		wolf               = `{"creature":"wolf"}`
	)
	return []step{
		narrate("Ada meets the elder, who wants ten wolves dead. She kills six."),
		send(ada, events.TreeStart, `{"tree":"wolf_hunt"}`, "start"),
		send(ada, "talk", elder, "meet"),
		send(ada, "kill", wolf, wolves(1, 6)...),
		expectAt(ada, "hunt"),

		narrate("The orchestrator dies in mid-quest, with no chance to save."),
		crash,
		expectAt(ada, "hunt"),

		narrate("The game cannot tell what got through, so it sends those six again, and three more."),
		send(ada, "kill", wolf, wolves(1, 9)...),
		expectAt(ada, "hunt"),

		narrate("Nine are not ten. One more is, and she goes back to the elder."),
		send(ada, "kill", wolf, wolves(10, 10)...),
		expectAt(ada, "report"),
		send(ada, "talk", elder, "report"),

		narrate("It dies again, just as the reward falls due."),
		crash,

		narrate("The command stream, read from its start:"),
		expectOneReward(ada),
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
