package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

func TestTheHarbourHasRoomForOneSide(t *testing.T) {
	s, locked := invokertest.New(t, definitions.All()), events.Data{"reason": "locked"}
	s.Send("quest.accept", named("join_smugglers")).Expect("quest.accepted")
	for _, name := range []string{"join_watch", "harbour_feast", "pay_the_fine"} {
		s.Send("quest.accept", named(name)).Expect("quest.refused", locked)
	}
	s.Advance(10*time.Minute).Expect("quest.failed", events.Data{"reason": "timeout"})
	assert.Subset(t, journalOf(s).Available, []string{"join_watch", "join_smugglers", "pay_the_fine"})

	s.Send("quest.accept", named("join_watch")).Expect("quest.accepted").Send("talk", events.Data{"npc": "captain"})
	s.Expect("reward.grant", events.Data{"item": "watch_badge"}).Expect("quest.completed")
	s.Send("quest.accept", named("join_smugglers")).Expect("quest.refused", locked)
	s.Send("quest.accept", named("harbour_feast")).Expect("quest.accepted")
}
