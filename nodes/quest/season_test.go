package quest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

const oneDay = 24 * time.Hour

// january returns a season between two noons of January 2030. A story starts at noon on the 1st.
func january(from, until int) quest.Season {
	return quest.NewSeason("fair", fmt.Sprintf("2030-01-%02d 12:00", from), fmt.Sprintf("2030-01-%02d 12:00", until), "UTC")
}

// resumeAt goes on from a story's save at another date, as after a load.
func resumeAt(t *testing.T, s *story, at time.Time, definitions ...nodes.Definition) *story {
	return invokertest.New(t, definitions, invokertest.From(s.Snapshot()), invokertest.StartAt(at))
}

func TestASeasonLocksAndExpiresAllItsQuests(t *testing.T) {
	fair := january(2, 4)
	s := play(t, quest.New("a", kill, pay).During(fair), quest.New("b", step("x")).During(fair).Auto().WithinPlay(time.Hour),
		quest.New("later", step("x")).During(quest.NewSeason("later", "2030-01-01 00:00", "2030-01-05 12:00", "UTC")))
	refused(s, "a", "locked")
	take(s, "later").Advance(oneDay).Send("ping").Expect("quest.accepted", data{"quest": "b"})
	take(s, "a").Advance(2*oneDay - time.Nanosecond).ExpectNothing()

	failed(failed(s.Advance(time.Nanosecond), "expired"), "expired").ExpectNothing()
	assert.Empty(t, journal(s).Available)
	refused(s.Send("kill"), "a", "locked")
	s.Advance(oneDay).Expect("quest.failed", data{"quest": "later", "reason": "expired"})
}

func TestOnlyAttemptsUnderWayInASeasonHaveATimer(t *testing.T) {
	inv, err := invoker.New(list{
		quest.New("a", step("x")).During(january(1, 4)), quest.New("b", step("y")).During(january(1, 4)), quest.New("daily", kill).Resets(noon),
	}, invoker.Config{Now: wednesday})
	require.NoError(t, err)
	dueAfter := func(name string, body events.Body) time.Time {
		require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: body}))
		due, err := inv.NextDue()
		require.NoError(t, err)
		return due
	}
	assert.Zero(t, dueAfter("quest.accept", `{"quest":"daily"}`))
	assert.Equal(t, january(1, 4).End(), dueAfter("quest.accept", `{"quest":"a"}`))
	dueAfter("quest.accept", `{"quest":"b"}`)
	assert.Equal(t, january(1, 4).End(), dueAfter("x", ""))
	assert.Zero(t, dueAfter("y", ""))
}

// Each way leads to a reward after the wait, in a season that has one day left.
func TestNothingIsEarnedAfterASeason(t *testing.T) {
	fair, goal := january(1, 2), quest.Goal{Name: "wall", Host: events.MainWorld, Target: 2}
	for name, c := range map[string]struct {
		definitions func(wait time.Duration) list
		begin       func(*story)
	}{
		"a timer": {func(wait time.Duration) list {
			return list{quest.New("a", nodes.Wait("brew", wait), pay).During(fair)}
		}, func(s *story) { take(s, "a") }},
		"a plain command": {func(wait time.Duration) list {
			return list{quest.New("a", nodes.Wait("brew", wait), nodes.Emit("pay", events.RewardGrant, nil)).During(fair)}
		}, func(s *story) { take(s, "a") }},
		"a message": {func(wait time.Duration) list {
			return list{
				quest.New("a", kill, pay).During(fair),
				nodes.Tree("helper", nodes.Wait("walk", wait), nodes.Exec("help", func(c nodes.Context) error {
					c.Send(invokertest.Player, "kill", nil)
					return nil
				})),
			}
		}, func(s *story) { take(s, "a").As("player.2").Start("helper") }},
		"a party's share": {func(wait time.Duration) list {
			return list{quest.Party{Kind: "party", MaxSize: 2}, quest.New("a", nodes.Wait("brew", wait), pay.ToMembers()).For("party").During(fair)}
		}, func(s *story) { take(s.As("party.1").Send("party.join", data{"player": "1"}), "a") }},
		"a goal": {func(wait time.Duration) list {
			return list{
				quest.New("wall", goal.Collect("total")).For("world"), quest.New("a", goal.Contribute("carry", "stone"), pay).During(fair),
				quest.New("last", nodes.Wait("walk", wait), nodes.All("both", goal.Contribute("carry", "stone"), nodes.Exec("lay", func(c nodes.Context) error {
					c.Raise("stone", nil)
					return nil
				}))),
			}
		}, func(s *story) {
			take(s.As(events.MainWorld), "wall")
			take(s.As("player.2"), "last")
			take(s, "a").Send("stone")
		}},
	} {
		for wait, want := range map[time.Duration]int{oneDay - time.Second: 1, oneDay: 0, 2 * oneDay: 0} {
			t.Run(fmt.Sprint(name, " after ", wait), func(t *testing.T) {
				s := play(t, c.definitions(wait)...)
				c.begin(s)
				assert.Len(t, grants(s.Advance(30*oneDay)), want)
			})
		}
	}
}

func TestAnOutageChangesNothingThatASeasonPays(t *testing.T) {
	for wait, want := range map[time.Duration]int{oneDay - time.Second: 1, oneDay: 0} {
		s := play(t, quest.New("a", nodes.Wait("brew", wait), pay).During(january(1, 2)))
		assert.Len(t, grants(take(s, "a").Outage(30*oneDay)), want, wait)
	}
}

func TestAPendingRewardOutlastsItsSeason(t *testing.T) {
	s := play(t, quest.New("a", pay.Pending(), kill).During(january(1, 2)))
	take(s, "a").Expect("reward.grant").Reply(false)
	failed(s.Advance(30*oneDay), "expired")
	assert.Equal(t, []string{"player.1/a/pay/1"}, grants(s.Send("quest.claim")))
}

func TestAPatchMovesTheDatesOfASeason(t *testing.T) {
	plain := quest.New("a", pay, kill)
	begin := func(t *testing.T, q quest.Def) *story { return take(play(t, q), "a").Expect("reward.grant") }
	t.Run("a later end", func(t *testing.T) {
		s := begin(t, plain.During(january(1, 2)))
		s = resumeAt(t, s, s.Now(), plain.During(january(1, 4)))
		failed(s.Advance(3*oneDay-time.Second).ExpectNothing().Advance(time.Second), "expired")
	})
	t.Run("an earlier end, or a first one", func(t *testing.T) {
		for _, before := range []quest.Def{plain.During(january(1, 9)), plain} {
			s := begin(t, before).Advance(2 * oneDay)
			failed(resumeAt(t, s, s.Now(), plain.During(january(1, 2))).Send("kill"), "expired").ExpectNothing()
		}
	})
	t.Run("a later start", func(t *testing.T) {
		win(ship(t, begin(t, plain.During(january(1, 9))), plain.During(january(5, 9))))
	})
	t.Run("no season", func(t *testing.T) {
		s := begin(t, plain.During(january(1, 2)))
		win(resumeAt(t, s, s.Now(), plain).Advance(9 * oneDay).ExpectNothing())
	})
	t.Run("opened again", func(t *testing.T) {
		s := failed(begin(t, plain.During(january(1, 2))).Advance(2*oneDay), "expired")
		win(take(ship(t, s, plain.During(january(1, 9))), "a")).ExpectNothing()
	})
}

func TestAnAttemptThatIsSetAsideOverTheEndCountsOnlyEarlierEvents(t *testing.T) {
	good := quest.New("a", step("x"), nodes.Emit("pay", events.RewardGrant, nil)).During(january(1, 2))
	broken := quest.New("a", step("y")).During(january(1, 2))
	for wait, want := range map[time.Duration]int{oneDay - time.Second: 1, oneDay: 0} {
		s := ship(t, take(play(t, good), "a"), broken)
		assert.Empty(t, grants(s.Advance(wait).Send("x").Advance(oneDay)))
		s = ship(t, s, good)
		assert.Len(t, grants(s.Send("x")), want, wait)
		assert.Empty(t, s.Active("a"))
	}
}

func TestASeasonFollowsTheCalendarThroughALoad(t *testing.T) {
	q := quest.New("a", kill, nodes.Emit("pay", events.RewardGrant, nil)).During(january(1, 3))
	s := take(play(t, q), "a")
	failed(resumeAt(t, s, s.Now().Add(9*oneDay), q).Send("kill"), "expired").ExpectNothing()

	early := resumeAt(t, s, s.Now().Add(-oneDay), q)
	failed(early.Advance(3*oneDay-time.Second).ExpectNothing().Advance(time.Second), "expired")
}

func TestADailyEndsWithItsSeason(t *testing.T) {
	s := play(t, quest.New("a", kill, pay).Resets(quest.Daily("05:00", "UTC")).During(january(2, 4)).Auto())
	var paid []string
	for range 20 {
		if len(grants(s.Send("kill"))) > 0 {
			paid = append(paid, s.Now().Format("2 15h"))
		}
		s.Advance(6 * time.Hour)
	}
	assert.Equal(t, []string{"2 12h", "3 06h", "4 06h"}, paid)
}

func TestMonthlyResets(t *testing.T) {
	period, at := quest.Monthly(31, "02:30", "Europe/Berlin"), time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, want := range []string{"01-31 01:30", "02-29 01:30", "03-31 01:30", "04-30 00:30", "05-31 00:30"} { // 02:30 is skipped on 31 March
		at = period.Next(at)
		assert.Equal(t, want, at.Format("01-02 15:04"))
	}

	s := play(t, quest.New("a", pay).Resets(quest.Monthly(31, "12:00", "UTC")).Auto())
	var paid []string
	for range 100 {
		if len(grants(s.Send("online"))) > 0 {
			paid = append(paid, s.Now().Format("Jan 2"))
		}
		s.Advance(oneDay)
	}
	assert.Equal(t, []string{"Jan 1", "Jan 31", "Feb 28", "Mar 31"}, paid)
}

func TestACooldownFollowsEachCompletion(t *testing.T) {
	q := quest.New("a", kill, pay)
	s := take(abandon(take(play(t, q.Cooldown(time.Hour)), "a"), "a"), "a").Advance(oneDay)
	assert.Equal(t, []string{"player.1/a/pay/1"}, grants(s.Send("kill")))
	refused(s.Advance(time.Hour-time.Second), "a", "locked")
	take(ship(t, s, q.Cooldown(time.Minute)), "a")
	assert.Equal(t, []string{"player.1/a/pay/2"}, grants(take(s.Advance(time.Second), "a").Send("kill")))
}

func TestBadDatesAreRefused(t *testing.T) {
	q := quest.New("a", kill)
	for want, definitions := range map[string]list{
		`its season "s": has the date "2030-02-30 05:00"`: {q.During(quest.NewSeason("s", "2030-02-30 05:00", "2030-03-09 05:00", "UTC"))},
		"unknown time zone Mars":                          {q.During(quest.NewSeason("s", "2030-02-01 05:00", "2030-03-09 05:00", "Mars"))},
		"want a time after its start":                     {q.During(january(3, 3))},
		"has an empty season":                             {q.During(quest.Season{})},
		"has two seasons":                                 {q.During(january(1, 2)).During(january(3, 4))},
		`b: its season "fair" has other dates in a`:       {q.During(january(1, 2)), quest.New("b", kill).During(january(1, 3))},
		"want a day of the month":                         {q.Resets(quest.Monthly(32, "05:00", "UTC"))},
		"has the cooldown 0s":                             {q.Cooldown(0)},
		"has both a cooldown and resets":                  {q.Cooldown(time.Hour).Resets(noon)},
		"keeps a streak, so it needs Resets":              {quest.New("a", quest.ByStreak("gift", pay))},
	} {
		_, err := invoker.New(definitions, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestTheExplorerPlaysQuestsAtTheirDates(t *testing.T) {
	year := func(n int) quest.Season {
		return quest.NewSeason(fmt.Sprint("y", n), fmt.Sprint(n, "-03-01 05:00"), fmt.Sprint(n, "-03-21 05:00"), "UTC")
	}
	past := quest.New("past", kill, pay).During(year(2020))
	report, err := explore.Run(list{
		past, quest.New("future", kill, pay).During(year(2040)).After(past).Auto(), quest.New("cooled", kill, pay).Cooldown(90 * oneDay),
		quest.New("login", kill, quest.CycleByStreak("gift", gifts(14)...)).During(year(2035)).Resets(noon).Auto(),
	}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
	assert.Equal(t, 4, report.Ended)

	never := nodes.WaitUntil("never", func(nodes.Context) bool { return false })
	report, err = explore.Run(list{quest.New("stuck", kill, never).During(year(2020))}, explore.Config{})
	require.NoError(t, err)
	require.NotEmpty(t, report.Findings)
	assert.Equal(t, explore.SoftLock, report.Findings[0].Kind, "the end of a season is no way out")
}

// A season's quests are locked until it starts, and expire when it ends.
func ExampleSeason() {
	thaw := quest.NewSeason("thaw", "2030-01-02 05:00", "2030-01-09 05:00", "Europe/Berlin")
	fishing := quest.New("ice_fishing",
		quest.Count("pike", "catch", 3),
		quest.Reward("pay", events.Data{"gold": 40}),
	).During(thaw)

	game := newExampleGame(fishing)
	game.send("player.1", "quest.accept", `{"quest":"ice_fishing"}`)
	game.pass(24 * time.Hour)
	game.send("player.1", "quest.accept", `{"quest":"ice_fishing"}`)
	game.pass(7 * 24 * time.Hour)
	// Output:
	// event   quest.accept {"quest":"ice_fishing"}
	// command quest.refused {"quest":"ice_fishing","reason":"locked"}
	// wait    24h0m0s
	// event   quest.accept {"quest":"ice_fishing"}
	// command quest.accepted {"quest":"ice_fishing"}
	// wait    168h0m0s
	// command quest.failed {"quest":"ice_fishing","reason":"expired"}
}
