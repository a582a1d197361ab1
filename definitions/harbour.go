package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var joinWatch = quest.New("join_watch",
	nodes.Await("oath", "talk", nodes.Where("npc", "captain")),
	quest.Reward("pay", events.Data{"item": "watch_badge"}),
).Exclusive("harbour")

var joinSmugglers = quest.New("join_smugglers",
	nodes.Await("run", "talk", nodes.Where("npc", "fence")),
	quest.Reward("pay", events.Data{"item": "skeleton_key"}),
).Exclusive("harbour").Within(10 * time.Minute)

var harbourFeast = quest.New("harbour_feast",
	nodes.Await("attend", "talk", nodes.Where("npc", "mayor")),
).AfterAny(joinWatch, joinSmugglers)

var payTheFine = quest.New("pay_the_fine",
	nodes.Await("plead", "talk", nodes.Where("npc", "judge")),
).AfterFailure(joinSmugglers, "timeout")

func harbour() []nodes.Definition {
	return inLog("harbour", joinWatch, joinSmugglers, harbourFeast, payTheFine.HiddenWhileLocked())
}
