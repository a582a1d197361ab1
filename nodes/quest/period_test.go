package quest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var players = flag.Int("players", 200, "how many play the daylight-saving weekend")

func TestAYearHas365Periods(t *testing.T) {
	for _, c := range [][2]string{
		{"02:30", "America/New_York"}, {"01:30", "America/New_York"}, {"00:00", "America/Santiago"},
		{"23:30", "America/Santiago"}, {"02:15", "Australia/Lord_Howe"},
	} {
		zone, err := time.LoadLocation(c[1])
		require.NoError(t, err)
		period, days, resets := quest.Daily(c[0], c[1]), map[int]bool{}, map[time.Time]bool{}
		for now := time.Date(2025, time.December, 30, 0, 0, 0, 0, zone); now.Year() < 2027; now = now.Add(15 * time.Minute) {
			next := period.Next(now)
			require.True(t, next.After(now))
			if local := next.In(zone); local.Year() == 2026 {
				days[local.YearDay()], resets[next] = true, true
			}
		}
		assert.Equal(t, [2]int{365, 365}, [2]int{len(days), len(resets)}, c)
	}
}

func TestResetsAroundAChangeOfClocks(t *testing.T) {
	for _, c := range []struct {
		period     quest.Period
		from, want string
	}{
		{quest.Daily("02:30", "America/New_York"), "2026-03-08T00:00:00Z", "2026-03-08T07:30:00Z"},
		{quest.Daily("01:30", "America/New_York"), "2026-11-01T00:00:00Z", "2026-11-01T05:30:00Z"},
		{quest.Daily("01:30", "America/New_York"), "2026-11-01T05:30:00Z", "2026-11-02T06:30:00Z"},
		{quest.Daily("00:00", "America/Santiago"), "2026-09-05T12:00:00Z", "2026-09-06T04:00:00Z"},
		{quest.Weekly(time.Tuesday, "05:00", "Europe/Berlin"), "2026-03-24T04:00:00Z", "2026-03-31T03:00:00Z"},
	} {
		from, err := time.Parse(time.RFC3339, c.from)
		require.NoError(t, err)
		assert.Equal(t, c.want, c.period.Next(from).Format(time.RFC3339))
	}
}

func TestDownAcrossThreeResets(t *testing.T) {
	s := play(t, quest.Limit(1), quest.New("a", quest.Count("n", "kill", 2), pay).Resets(noon).Auto())
	s.Send("kill").Expect("quest.accepted").Expect("quest.progress").Outage(3 * 24 * time.Hour).ExpectNothing()
	assert.Equal(t, quest.Journal{Quests: []quest.Entry{}, Available: []string{"a"}}, journal(s))

	failed(s.SendN(2, "online"), "expired").Expect("quest.accepted").ExpectNothing()
	assert.Empty(t, grants(s.Send("kill")))
	assert.Len(t, grants(s.SendN(5, "kill")), 1)
}

func TestAWeeklyOutlastsADaily(t *testing.T) {
	s := play(t, quest.New("week", kill).Resets(quest.Weekly(time.Friday, "12:00", "UTC")), quest.New("day", kill).Resets(noon))
	take(take(s, "week"), "day").Advance(24 * time.Hour)
	s.Send("ping").Expect("quest.failed", data{"quest": "day", "reason": "expired"}).ExpectNothing()
	s.Advance(48*time.Hour).Send("kill").Expect("quest.failed", data{"quest": "week", "reason": "expired"}).ExpectNothing()
}

// Every event comes once or twice, with no dedupe in front, and the server is replaced
// by a restored one every few hours. What is due is worked out apart from the engine.
func TestDailiesAcrossADaylightSavingWeekend(t *testing.T) {
	const target = 3
	definitions := list{quest.New("daily",
		quest.Pick("list", quest.Count("x", "kill", target), quest.Count("y", "kill", target)), pay,
	).Resets(quest.Daily("02:30", "America/New_York"))}
	march := func(day, hour, minute int) time.Time {
		return time.Date(2026, time.March, day, hour, minute, 0, 0, time.UTC)
	}
	resets := map[time.Time]bool{march(7, 7, 30): true, march(8, 7, 30): true, march(9, 6, 30): true}

	type today struct {
		accepted bool
		kills    int
	}
	var (
		inv                      *invoker.Invoker
		random                   = rand.New(rand.NewPCG(1, 2))
		model                    = make([]today, *players)
		due, completed, granted  = map[events.Owner]int{}, map[events.Owner]int{}, map[events.Owner]int{}
		keys                     = map[string]bool{}
		sent, restores, earnings int
	)
	for now, tick := march(6, 18, 0), 0; now.Before(march(9, 18, 0)); now, tick = now.Add(30*time.Minute), tick+1 {
		if tick%13 == 0 {
			next, err := invoker.New(definitions, invoker.Config{Now: now})
			require.NoError(t, err)
			if inv != nil {
				saved, err := inv.Snapshot()
				require.NoError(t, err)
				require.NoError(t, next.Restore(saved))
				restores++
			}
			inv = next
		}
		if resets[now] {
			clear(model)
		}
		for range *players / 4 {
			i := random.IntN(*players)
			p, e := &model[i], events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: "kill", Time: now}
			switch roll := random.IntN(10); {
			case roll < 3:
				e.Name, e.Data = "quest.accept", `{"quest":"daily"}`
			case roll == 3:
				e.Name, e.Data = "quest.abandon", `{"quest":"daily"}`
			}
			for range 1 + random.IntN(2) {
				require.NoError(t, inv.HandleEvent(e))
				sent++
				switch {
				case p.kills == target:
				case e.Name == "quest.accept":
					p.accepted = true
				case e.Name == "quest.abandon":
					*p = today{}
				case p.accepted:
					if p.kills++; p.kills == target {
						due[e.Owner]++
						earnings++
					}
				}
			}
		}
		for _, c := range inv.Commands() {
			switch c.Name {
			case "quest.completed":
				completed[c.Owner]++
			case events.RewardGrant:
				granted[c.Owner]++
				keys[c.Key] = true
			}
		}
	}
	require.Greater(t, earnings, *players)
	assert.Equal(t, due, completed)
	assert.Equal(t, due, granted)
	assert.Equal(t, earnings, len(keys))
	t.Logf("%d players, %d events, %d restores: %d completions, %d grants", *players, sent, restores, earnings, len(keys))
}

func TestAPatchGivesARunningQuestPeriods(t *testing.T) {
	q := quest.New("a", quest.Count("n", "kill", 2), pay)
	save := take(play(t, q), "a").Send("kill").Expect("quest.progress").Snapshot()

	s := load(t, save, q.Resets(noon))
	require.Len(t, journal(s).Quests, 1)
	assert.Len(t, grants(s.Send("kill")), 1)
	refused(s, "a", "completed")
	failed(load(t, save, q.Resets(noon)).Send("online").Advance(24*time.Hour).Send("kill"), "expired")

	q = quest.New("a", nodes.Wait("wait", time.Hour), pay)
	s = load(t, take(play(t, q), "a").Snapshot(), q.Resets(noon))
	assert.Len(t, grants(s.Advance(time.Hour)), 1)
	refused(s, "a", "completed")
}

func TestAPatchTakesARunningQuestsPeriodsAway(t *testing.T) {
	q := quest.New("a", kill, pay)
	s := load(t, take(play(t, q.Resets(noon)), "a").Snapshot(), q)
	assert.Len(t, grants(s.Advance(48*time.Hour).Send("kill")), 1)
}

func TestAnAbsentPlayerBeginsNoPeriod(t *testing.T) {
	s := play(t, quest.New("login", pay).Resets(noon).Auto(), quest.New("a", kill).Within(72*time.Hour))
	require.Len(t, grants(s.Send("online")), 1)
	failed(take(s, "a").Send("offline").Advance(96*time.Hour), "timeout").ExpectNothing()
	assert.Len(t, grants(s.Send("online")), 1)
}

func TestATimerAfterTheResetExpiresADaily(t *testing.T) {
	wait := nodes.Wait("wait", 30*time.Hour)
	for _, steps := range [][]nodes.Node{{wait}, {wait, pay}, {wait, nodes.Selector(pay, nodes.Emit("else", "consolation", nil))}} {
		s := take(play(t, quest.New("a", steps...).Resets(noon)), "a")
		failed(s.Advance(31*time.Hour), "expired").ExpectNothing()
		take(s, "a")
	}
}
