package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func named(name string) events.Data { return events.Data{"quest": name} }

func journalOf(s *invokertest.Story) (j quest.Journal) {
	s.Query("journal", &j)
	return j
}

func clearCellar(s *invokertest.Story, gold int) {
	s.Send("kill", events.Data{"creature": "rat", "amount": 9})
	s.Expect("quest.progress", events.Data{"quest": "rat_cellar", "objective": "rats", "count": 5, "target": 5})
	s.Send("talk", events.Data{"npc": "innkeeper"})
	s.Expect("reward.grant", events.Data{"gold": gold}).Expect("quest.completed", named("rat_cellar"))
}

func TestRatCellarPaysMoreForTheCrates(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Send("quest.accept", named("rat_cellar")).Expect("quest.accepted", named("rat_cellar"))
	for _, crate := range []string{"a", "b", "a", "c"} {
		s.Send("search", events.Data{"crate": crate})
	}
	assert.Len(t, s.Commands(), 3)
	clearCellar(s, 30)
	s.Send("quest.accept", named("rat_cellar")).Expect("quest.refused", events.Data{"reason": "completed"})

	assert.Equal(t, []quest.Entry{{Quest: "rat_cellar", Status: quest.Completed, Objectives: []quest.Progress{
		{ID: "rats", Count: 5, Target: 5, Done: true},
		{ID: "crates", Count: 3, Target: 3, Optional: true, Done: true},
	}}}, journalOf(s).Quests)
}

func TestRatCellarStartsFromZeroAfterAbandoning(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Send("quest.accept", named("rat_cellar")).SendN(4, "kill", events.Data{"creature": "rat"})
	for crate := range 3 {
		s.Send("search", events.Data{"crate": crate})
	}
	s.Commands()
	s.Send("quest.abandon", named("rat_cellar")).Expect("quest.failed", events.Data{"reason": "abandoned"})
	s.Send("quest.accept", named("rat_cellar")).Expect("quest.accepted")
	s.Send("kill", events.Data{"creature": "rat"}).Expect("quest.progress", events.Data{"count": 1})
	clearCellar(s, 20)
	s.ExpectNothing()
}

func TestRatKingMayBeDeadAlready(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Send("state.set", events.Data{"rat_king_dead": true})
	s.Send("quest.accept", named("rat_king")).Expect("quest.refused", events.Data{"reason": "locked"})
	assert.NotContains(t, journalOf(s).Available, "rat_king")

	s.Send("quest.accept", named("rat_cellar")).Expect("quest.accepted")
	clearCellar(s, 20)
	assert.Contains(t, journalOf(s).Available, "rat_king")
	s.Send("quest.accept", named("rat_king")).Expect("quest.accepted").Expect("quest.progress")
	s.Expect("reward.grant", events.Data{"gold": 50}).Expect("quest.completed").ExpectNothing()
}

func TestDailyBountyKeepsItsListAndResetsAtFive(t *testing.T) {
	// It is 04:00 in Berlin.
	s := invokertest.New(t, definitions.All(), invokertest.StartAt(time.Date(2030, time.July, 1, 2, 0, 0, 0, time.UTC)))
	list := journalOf(s.Send("quest.accept", named("daily_bounty"))).Quests[0].Objectives
	require.Len(t, list, 2)
	for range 8 {
		s.Send("quest.abandon", named("daily_bounty")).Send("quest.accept", named("daily_bounty"))
		require.Equal(t, list, journalOf(s).Quests[0].Objectives)
	}
	s.Commands()
	for _, creature := range []string{"wolf", "boar", "spider", "bat", "bandit", "goblin"} {
		s.Send("kill", events.Data{"creature": creature, "amount": 6})
	}
	s.Expect("quest.progress").Expect("quest.progress").Expect("reward.grant").Expect("quest.completed")

	s.Advance(time.Hour-time.Second).Send("quest.accept", named("daily_bounty"))
	s.Expect("quest.refused", events.Data{"reason": "completed"})
	s.Advance(time.Second).Send("quest.accept", named("daily_bounty")).Expect("quest.accepted")
}

func TestOgreRaidPaysEachPlayerOnceEver(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	raid := func(party events.Owner, players ...string) {
		p := s.As(party).Send("quest.accept", named("ogre_raid")).Expect("quest.accepted")
		for _, id := range players {
			p.Send("party.join", events.Data{"player": id})
		}
		p.Send("party.leave", events.Data{"player": "quitter"})
		p.Send("kill", events.Data{"creature": "ogre"}).Expect("quest.progress").Expect("quest.completed")
	}
	raid("party.a", "1", "quitter")
	s.Expect("reward.grant", events.Data{"gold": 200})
	s.As("party.a").Send("party.join", events.Data{"player": "2"}).Send("kill", events.Data{"creature": "ogre"})
	s.ExpectNothing()

	raid("party.b", "1", "2")
	s.As("player.2").Expect("reward.grant", events.Data{"gold": 200})
	s.ExpectNothing()

	late := s.As("party.c").Send("quest.accept", named("ogre_raid")).Expect("quest.accepted")
	late.Advance(20*time.Minute).Expect("quest.failed", events.Data{"reason": "timeout"})
}
