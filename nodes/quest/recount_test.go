package quest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestAGoalLoweredBelowItsTotalCompletes(t *testing.T) {
	wall := func(target int) quest.Def {
		return quest.New("a", quest.Goal{Name: "wall", Host: invokertest.Player, Target: target}.Collect("stones"), pay)
	}
	s := take(play(t, wall(10)), "a").Send("quest.contribute", data{"goal": "wall", "amount": 9})
	s = ship(t, s, wall(8))
	s.Expect("quest.progress", data{"count": 8, "target": 8}).Expect("reward.grant").Expect("quest.completed").ExpectNothing()
}

func TestAnObjectiveEnteredAgainTellsTheGameThatItIsAtZero(t *testing.T) {
	for name, objective := range map[string]nodes.Node{
		"count": quest.Count("x", "x", 2), "distinct": quest.Distinct("x", "x", "n", 2),
	} {
		t.Run(name, func(t *testing.T) {
			s := take(play(t, quest.New("a", nodes.Repeat("twice", 2, objective))), "a").ExpectNothing()
			s.Send("x", data{"n": 1}).Send("x", data{"n": 2})
			for _, count := range []int{1, 2, 0} {
				s.Expect("quest.progress", data{"count": count, "target": 2})
			}
			assert.Equal(t, []quest.Progress{{ID: "x", Target: 2}}, journal(s.ExpectNothing()).Quests[0].Objectives)
		})
	}
}

func TestAFactEnteredAgainTellsTheGameThatItIsNotMet(t *testing.T) {
	lit := nodes.StateVar("lit", false).GameSet()
	round := nodes.Sequence(quest.Fact("lit", lit.Get), nodes.Exec("douse", func(c nodes.Context) error { lit.Set(c, false); return nil }))
	s := take(play(t, lit, quest.New("a", nodes.Repeat("twice", 2, round))), "a").Send("state.set", data{"lit": true})
	s.Expect("quest.progress", data{"count": 1}).Expect("quest.progress", data{"count": 0}).ExpectNothing()
}
