package quest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// wednesday is noon on 2 January.
var wednesday = time.Date(2030, time.January, 2, 12, 0, 0, 0, time.UTC)

// A routine is a player who tries for a periodic reward whenever asked to.
type routine struct {
	definitions func(quest.Period) list
	try         func(*story)
}

var routines = map[string]routine{
	"accepted": {
		func(p quest.Period) list { return list{quest.New("a", kill, pay).Resets(p)} },
		func(s *story) { s.Send("quest.accept", data{"quest": "a"}).Send("kill") },
	},
	"auto": {
		func(p quest.Period) list { return list{quest.New("a", pay).Resets(p).Auto()} },
		func(s *story) { s.Send("online") },
	},
	"paid and abandoned": {
		func(p quest.Period) list { return list{quest.New("a", pay, kill).Resets(p)} },
		func(s *story) {
			s.Send("quest.accept", data{"quest": "a"}).Send("quest.abandon", data{"quest": "a"})
		},
	},
	"paid and left active": {
		func(p quest.Period) list { return list{quest.New("a", pay, kill).Resets(p).Auto()} },
		func(s *story) { s.Send("online") },
	},
	"a share from a new party each time": {
		func(p quest.Period) list {
			return list{quest.Party{Kind: "party", MaxSize: 4}, quest.New("a", pay.ToMembers()).For("party").Resets(p)}
		},
		func(s *story) {
			s.As(events.Owner("party."+s.Now().Format("2006-01-02T15"))).
				Send("party.join", data{"player": invokertest.Player.ID()}).Send("quest.accept", data{"quest": "a"})
		},
	},
}

// follow plays once at first, and then under another schedule every hour from then until it
// has been paid twice more. It returns when those payments came, and checks that no key repeats.
func (r routine) follow(t *testing.T, before, after quest.Period, first, then time.Time) (paid []string) {
	s := invokertest.New(t, r.definitions(before), invokertest.StartAt(first))
	r.try(s)
	keys := grants(s)
	require.Len(t, keys, 1)
	s = invokertest.New(t, r.definitions(after), invokertest.From(s.Snapshot()), invokertest.StartAt(then), invokertest.WithoutRestarts())
	for hours := 0; len(paid) < 2 && hours < 21*24; hours++ {
		r.try(s)
		for _, key := range grants(s) {
			assert.False(t, slices.Contains(keys, key), "the key %s came twice", key)
			keys, paid = append(keys, key), append(paid, s.Now().Format("Jan 2 15h"))
		}
		s.Advance(time.Hour)
	}
	return paid
}

func TestAnEditedSchedulePaysOnceAPeriod(t *testing.T) {
	daily, weekly := quest.Daily("05:00", "UTC"), quest.Weekly(time.Monday, "05:00", "UTC")
	for name, c := range map[string]struct {
		before, after quest.Period
		want          []string
	}{
		"unchanged":       {daily, daily, []string{"Jan 3 05h", "Jan 4 05h"}},
		"an hour later":   {daily, quest.Daily("06:00", "UTC"), []string{"Jan 3 06h", "Jan 4 06h"}},
		"another zone":    {daily, quest.Daily("05:00", "America/New_York"), []string{"Jan 3 10h", "Jan 4 10h"}},
		"a day later":     {weekly, quest.Weekly(time.Tuesday, "05:00", "UTC"), []string{"Jan 8 05h", "Jan 15 05h"}},
		"daily to weekly": {daily, weekly, []string{"Jan 7 05h", "Jan 14 05h"}},
		"weekly to daily": {weekly, daily, []string{"Jan 3 05h", "Jan 4 05h"}},
	} {
		for way, r := range routines {
			t.Run(name+"/"+way, func(t *testing.T) {
				assert.Equal(t, c.want, r.follow(t, c.before, c.after, wednesday, wednesday.Add(time.Hour)))
			})
		}
	}
}

func TestAnEarlierResetCostsNoPeriod(t *testing.T) {
	for way, r := range routines {
		paid := r.follow(t, quest.Daily("05:00", "UTC"), quest.Daily("04:00", "UTC"), wednesday, wednesday.Add(time.Hour))
		assert.Contains(t, [][]string{{"Jan 3 04h", "Jan 4 04h"}, {"Jan 3 05h", "Jan 4 04h"}}, paid, way)
	}
	tuesday, monday := quest.Weekly(time.Tuesday, "05:00", "UTC"), quest.Weekly(time.Monday, "05:00", "UTC")
	assert.Equal(t, []string{"Jan 8 05h", "Jan 14 05h"}, routines["accepted"].follow(t, tuesday, monday, wednesday, wednesday.Add(time.Hour)))
}

func TestAStepBackOfTheCalendarNeitherPaysTwiceNorLocksOut(t *testing.T) {
	daily := quest.Daily("05:00", "UTC")
	for way, r := range routines {
		t.Run(way, func(t *testing.T) {
			assert.Equal(t, []string{"Jan 3 05h", "Jan 4 05h"}, r.follow(t, daily, daily, wednesday, wednesday.Add(-10*time.Hour)), "across one reset")
			assert.Equal(t, []string{"Jan 3 05h", "Jan 4 05h"}, r.follow(t, daily, daily, wednesday.AddDate(1, 0, 0), wednesday), "a year")
			assert.Equal(t, []string{"Jan 3 05h", "Jan 4 05h"}, r.follow(t, daily, daily, wednesday.AddDate(0, 0, 2), wednesday), "onto a day that was paid")
		})
	}
}

func TestAConditionAsksAboutThisPeriod(t *testing.T) {
	daily := quest.New("daily", kill).Resets(noon)
	s := play(t, daily,
		quest.New("today", kill).When(func(c nodes.Context) bool { return quest.StatusThisPeriod(c, daily) == quest.Completed }),
		quest.New("ever", kill).When(func(c nodes.Context) bool { return quest.StatusOf(c, "daily") == quest.Completed }))
	assert.Equal(t, []string{"daily"}, journal(s).Available)
	take(s, "daily").Send("kill")
	assert.Equal(t, []string{"today", "ever"}, journal(s).Available)
	assert.Equal(t, []string{"daily", "ever"}, journal(s.Advance(24*time.Hour)).Available)
}

func TestATimerReachesARewardInAPeriodThatAnEditHasLengthened(t *testing.T) {
	slow := func(reset string) list {
		return list{quest.New("a", nodes.Wait("brew", 17*time.Hour+30*time.Minute), pay).Resets(quest.Daily(reset, "UTC"))}
	}
	for reset, want := range map[string]int{"05:15": 0, "06:00": 1} {
		s := invokertest.New(t, slow("05:00"), invokertest.StartAt(wednesday)).Send("quest.accept", data{"quest": "a"})
		s = invokertest.New(t, slow(reset), invokertest.From(s.Snapshot()), invokertest.StartAt(wednesday))
		assert.Len(t, grants(s.Advance(18*time.Hour)), want, reset)
	}
}
