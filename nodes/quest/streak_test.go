package quest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// gifts returns rewards whose data says which day of a streak they are for.
func gifts(n int) (days []nodes.Node) {
	for i := range n {
		days = append(days, quest.Reward(fmt.Sprint("day", i+1), data{"day": i + 1}))
	}
	return days
}

func daysPaid(s *story) (days []int64) {
	for _, c := range s.Commands() {
		if c.Name == events.RewardGrant {
			days = append(days, c.Data.Get("day").Int())
		}
	}
	return days
}

func loginAt(reset string) quest.Def {
	return quest.New("a", quest.ByStreak("gift", gifts(9)...)).Resets(quest.Daily(reset, "UTC")).Auto()
}

func TestAStreakCountsPeriodsInARow(t *testing.T) {
	for name, c := range map[string]struct {
		ladder nodes.Node
		want   []int64
	}{
		"the last repeats": {quest.ByStreak("gift", gifts(3)...), []int64{1, 2, 3, 3, 1, 2, 1}},
		"a cycle":          {quest.CycleByStreak("gift", gifts(3)...), []int64{1, 2, 3, 1, 1, 2, 1}},
	} {
		s := play(t, quest.New("a", kill, c.ladder).Resets(noon).Auto())
		var paid []int64
		for _, event := range []string{"kill", "kill", "kill", "kill", "", "kill", "kill", "ping", "kill"} {
			if event != "" {
				paid = append(paid, daysPaid(s.SendN(2, event))...)
			}
			s.Advance(oneDay)
		}
		assert.Equal(t, c.want, paid, name)
	}
}

func TestAStreakPaysOnceThoughItsQuestIsTakenAgain(t *testing.T) {
	s := play(t, quest.New("a", quest.ByStreak("gift", gifts(3)...), kill).Resets(noon))
	for day := range int64(3) {
		s.Send("quest.accept", data{"quest": "a"}).Send("quest.abandon", data{"quest": "a"}).Send("quest.accept", data{"quest": "a"})
		assert.Equal(t, []int64{day + 1}, daysPaid(s.Send("kill")))
		s.Advance(oneDay)
	}
}

func TestAStreakSurvivesEditsAndStepsBack(t *testing.T) {
	for name, c := range map[string]struct {
		reset string
		back  time.Duration
		// next is how many hours later the third day begins.
		next int
	}{
		"unchanged":         {"05:00", 0, 17},
		"an hour later":     {"06:00", 0, 18},
		"an hour earlier":   {"04:00", 0, 17},
		"back over a reset": {"05:00", 10 * time.Hour, 27},
		"back by a year":    {"05:00", 365 * oneDay, 17},
	} {
		s := play(t, loginAt("05:00"))
		assert.Equal(t, []int64{1, 2}, daysPaid(s.Send("online").Advance(oneDay).Send("online")))
		s = resumeAt(t, s, s.Now().Add(-c.back), loginAt(c.reset))
		for range c.next {
			assert.Empty(t, daysPaid(s.Send("online")), name)
			s.Advance(time.Hour)
		}
		assert.Equal(t, []int64{3, 4}, daysPaid(s.Send("online").Advance(oneDay).Send("online")), name)
	}
}

func TestAConditionReadsAStreak(t *testing.T) {
	s := play(t, quest.New("daily", kill).Resets(noon).Streak(),
		quest.New("loyal", kill).When(func(c nodes.Context) bool { return quest.StreakOf(c, "daily") >= 2 }))
	win(take(s, "daily")).Advance(oneDay)
	assert.NotContains(t, journal(s).Available, "loyal")
	win(take(s, "daily")).Advance(2*oneDay - time.Second)
	assert.Contains(t, journal(s).Available, "loyal")
	assert.NotContains(t, journal(s.Advance(time.Second)).Available, "loyal")
}

// A login streak pays more for days in a row.
func ExampleByStreak() {
	login := quest.New("login",
		nodes.Await("arrive", events.Online),
		quest.ByStreak("gift",
			quest.Reward("first_day", events.Data{"gold": 5}),
			quest.Reward("later_days", events.Data{"gold": 10}),
		),
	).Resets(quest.Daily("05:00", "Europe/Berlin")).Auto()

	game := newExampleGame(login)
	game.send("player.1", "online", `{}`)
	game.pass(24 * time.Hour)
	game.send("player.1", "online", `{}`)
	// Output:
	// event   online {}
	// command quest.accepted {"quest":"login"}
	// command reward.grant {"gold":5}
	// command quest.completed {"quest":"login"}
	// wait    24h0m0s
	// event   online {}
	// command quest.accepted {"quest":"login"}
	// command reward.grant {"gold":10}
	// command quest.completed {"quest":"login"}
}
