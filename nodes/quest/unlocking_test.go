package quest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func side(name string, steps ...nodes.Node) quest.Def {
	return quest.New(name, steps...).Exclusive("sides")
}

func TestRivalsOpenAgainOnlyIfNothingWasGained(t *testing.T) {
	s := take(play(t, side("a", step("x"), pay, kill).Repeatable(), side("b", kill)), "a")
	refused(s, "b", "locked")
	take(abandon(s, "a"), "b")
	refused(s, "a", "locked")

	abandon(take(abandon(s, "b"), "a").Send("x").Expect("quest.progress").Expect("reward.grant"), "a")
	refused(s, "b", "locked")
	win(take(s, "a").Send("x").Expect("quest.progress"))
	refused(abandon(take(s, "a"), "a"), "b", "locked")
}

func TestANewPeriodIsANewChoice(t *testing.T) {
	s := win(take(play(t, side("a", kill).Resets(noon), side("b", kill).Resets(noon)), "a"))
	refused(s, "b", "locked")
	refused(take(s.Advance(24*time.Hour), "b"), "a", "locked")
}

func TestAutoQuestsFollowRivalsAlternativesAndFailures(t *testing.T) {
	a, b := side("a", kill).FailOn("fall").Auto(), side("b", kill).Auto()
	definitions := list{a, b, quest.New("either", step("x")).AfterAny(a, b).Auto(), quest.New("solace", step("x")).AfterFailure(a).Auto()}
	for _, others := range []int{0, 12} { // enough of them give each owner an index
		for i := range others {
			definitions = append(definitions, quest.New(fmt.Sprint("other", i), kill).AfterNamed("solace").Auto())
		}
		accepted := func(s *story, name string) *story { return s.Expect("quest.accepted", data{"quest": name}) }
		s := accepted(play(t, definitions...).Send("hello"), "a").ExpectNothing()
		accepted(accepted(failed(s.Send("fall"), "fall"), "b"), "solace").ExpectNothing()
		accepted(win(s), "either").ExpectNothing()

		s = accepted(s.As("player.quitter").Send("hello"), "a")
		accepted(abandon(s, "a"), "b").ExpectNothing()
	}
}

func TestAFailureCountsWhileItIsTheLatestAttempt(t *testing.T) {
	a := quest.New("a", kill).FailOn("fall")
	s := play(t, a, quest.New("regret", step("x")).AfterFailure(a, "abandoned"))
	refused(failed(take(s, "a").Send("fall"), "fall"), "regret", "locked")
	assert.Contains(t, journal(abandon(take(s, "a"), "a")).Available, "regret")
	refused(win(take(s, "a")), "regret", "locked")
}

func TestRegistrationRefusesQuestsOutOfReach(t *testing.T) {
	a, b, c := side("a", kill), side("b", kill), quest.New("c", kill)
	d := quest.New("d", kill).After(a)
	for want, definitions := range map[string]list{
		`"z", which is not registered`:  {a, b, c.AfterAnyNamed("a", "z")},
		`"y", which is not registered`:  {c.AfterFailureNamed("y")},
		"any of no quests":              {c.AfterAny()},
		"cycle: c after c":              {c.AfterFailure(c)},
		"cycle: c after e after c":      {c.AfterAnyNamed("e", "f"), quest.New("e", kill).After(c), quest.New("f", kill).After(c)},
		"only quest in the exclusive":   {a, quest.New("b", kill).Exclusive("sidse")},
		"given once":                    {a.Exclusive("sides"), b},
		"its rival a for a player":      {a, b.For("guild")},
		"b: can never be taken":         {a, d, b.AfterAny(a, d)},
		"c: can never be taken: it nee": {a, b, d, c.After(d).After(b)},
	} {
		_, err := invoker.New(definitions, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckFindsAWayToEveryQuest(t *testing.T) {
	a, b := side("a", kill).FailOn("fall"), side("b", step("x"))
	daily := quest.New("daily", kill).Resets(noon)
	loop := quest.New("loop", kill).AfterAnyNamed("back", "b")
	report, err := explore.Run(list{
		a, b, daily, loop, quest.New("back", kill).After(loop),
		side("fallback", kill).AfterFailure(a),
		quest.New("solace", pay, kill).AfterFailure(a, "fall").Auto(),
		quest.New("regret", kill).AfterFailure(b, "abandoned"),
		quest.New("late", kill).AfterFailure(daily, "expired"),
		quest.New("feast", kill).AfterAny(a, b).After(loop),
	}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)

	sure := quest.New("sure", kill)
	report, err = explore.Run(list{sure, quest.New("never", kill).AfterFailure(sure)}, explore.Config{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Contains(t, report.Findings[0].Message, "no play failed sure")
}
