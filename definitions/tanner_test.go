package definitions_test

import (
	"testing"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

func TestTheTannerTakesWhatIsInTheBag(t *testing.T) {
	s, tanner := invokertest.New(t, definitions.All()), events.Data{"npc": "tanner"}
	pelts := func(n int) events.Data { return events.Data{"objective": "pelts", "count": n} }
	s.Send("state.set", events.Data{"wolf_pelt": 7, "oak_bark": 2}).Send("quest.accept", named("tanners_order"))
	s.Expect("quest.accepted").Expect("quest.progress", pelts(5)).Expect("quest.progress", events.Data{"objective": "bark", "count": 2})

	s.Send("state.set", events.Data{"wolf_pelt": 4}).Expect("quest.progress", pelts(4)).Send("talk", tanner).ExpectNothing()
	s.Send("state.set", events.Data{"wolf_pelt": 5}).Expect("quest.progress", pelts(5))
	s.Send("talk", tanner).Expect("quest.take_items", events.Data{"items": events.Data{"wolf_pelt": 5, "oak_bark": 2}})
	s.Send("state.set", events.Data{"wolf_pelt": 0, "oak_bark": 0}).Reply(true)
	s.Expect("reward.grant", events.Data{"item": "leather_boots"}).Expect("quest.completed", named("tanners_order"))
}
