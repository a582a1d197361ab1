package quest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestItemsAreNotDoneUntilTheGameHasTakenThem(t *testing.T) {
	s := offerOre(play(t, quest.New("a", nodes.All("both", bringOre, kill))))
	assert.Equal(t, quest.LogStep{ID: "ores", Count: 3, Target: 3}, logEntry(s, "a").Steps[0])
	assert.Equal(t, quest.LogStep{ID: "ores", Count: 3, Target: 3, Done: true}, logEntry(s.Reply(true), "a").Steps[0])
}

func TestAPausedQuestKeepsTheDeadlineOfItsSeason(t *testing.T) {
	fair := january(1, 3)
	s := take(play(t, quest.Log(nil), quest.New("a", kill, pay).Within(time.Hour).During(fair)), "a").Send("online")
	s.Commands()
	e := onlyChange(t, s.Pause("a"))
	assert.Equal(t, []any{true, fair.End()}, []any{e.Paused, e.Deadline})
	e = onlyChange(t, s.Send("kill").Advance(2*oneDay))
	assert.Equal(t, []any{quest.Failed, "expired", quest.LockSeasonOver}, []any{e.Status, e.Reason, e.Lock.Kind})
	s.Resume("a").ExpectNothing()
}

func TestAPauseReachesTheLogOfAQuestThatIsNotTaken(t *testing.T) {
	s := play(t, quest.Log(textsOf(`{"a.title": "Hunt", "a.locked": "Hunt first."}`, `{}`)), quest.New("a", kill)).Send("online")
	s.Commands()
	assert.Equal(t, quest.LogEntry{Quest: "a", Title: "Hunt", Status: quest.Locked, Lock: quest.Lock{Kind: quest.LockPaused}}, onlyChange(t, s.Pause("a")))
	assert.Equal(t, quest.Available, onlyChange(t, s.Resume("a")).Status)
}

// The story's twin, which is restored after every step, must send the same commands.
func TestAResumedQuestSendsTheSameLogAfterARestart(t *testing.T) {
	s := play(t, quest.Log(nil), quest.New("a", bringOre, prize)).Send("online").Send("quest.accept", data{"quest": "a"})
	carry(s, 3).Send("talk").Pause("a").Reply(true).Commands()
	changes := logChanges(t, s.Resume("a"))
	assert.True(t, changes[len(changes)-1].Quests[0].Rewards[0].Open)
}

func TestTheLogOffersOnlyTheRewardOfThePresentStreak(t *testing.T) {
	s := play(t, quest.New("a", kill, quest.ByStreak("gift", item("first"), item("later"))).Resets(noon))
	offered := func() (ids []string) {
		s.Commands()
		for _, r := range logEntry(s, "a").Rewards {
			ids = append(ids, r.ID)
		}
		return ids
	}
	assert.Equal(t, []string{"first"}, offered())
	take(s, "a").Send("kill").Advance(oneDay)
	assert.Equal(t, []string{"later"}, offered())
	s.Advance(oneDay)
	assert.Equal(t, []string{"first"}, offered())
}

func TestTheLogShowsTheTiersAndWhatWasContributed(t *testing.T) {
	s := play(t, siege, quest.New("slay", dragon.Contribute("fight", "hit"), medals))
	host := take(s.As(events.MainWorld), "siege")
	hit(hit(take(s, "slay"), 70), 50)
	host.Commands()
	listed := logEntry(s, "slay").Rewards[0]
	assert.EqualValues(t, 120, listed.Contributed)
	assert.Equal(t, []any{"silver", int64(100), true}, []any{listed.Tiers[1].ID, listed.Tiers[1].AtLeast, listed.Tiers[1].Pending})
}

// A logMirror is the log of a game that only applies commands.
type logMirror map[string]quest.LogEntry

func (m logMirror) apply(change quest.LogChange) {
	if change.Reset {
		clear(m)
	}
	for _, e := range change.Quests {
		e.SecondsLeft, e.PlaySecondsLeft = 0, 0 // running down is no change
		m[e.Quest] = e
	}
	for _, name := range change.Removed {
		delete(m, name)
	}
}

func TestCommandsKeepALogEqualToTheQuery(t *testing.T) {
	fair, storm := january(2, 5), nodes.WorldVar("storm", false)
	wall := quest.Goal{Name: "wall", Host: events.MainWorld, Target: 3}
	left := quest.New("left", kill, item("badge").Pending()).Exclusive("side").Resets(noon)
	definitions := list{
		quest.Log(nil), storm, left,
		quest.New("right", bringOre, prize).Exclusive("side").Cooldown(5 * time.Hour).Within(9 * time.Hour),
		quest.New("fair", kill, prize).During(fair).Resets(quest.Daily("03:00", "UTC")),
		quest.New("login", kill, quest.CycleByStreak("gift", item("one"), item("two"))).Resets(noon).Auto(),
		quest.New("sail", kill, pay).When(storm.Get).HiddenWhileLocked().WithinPlay(3 * time.Hour).Repeatable(),
		quest.New("sorry", kill).AfterFailure(left),
		quest.New("works", wall.Collect("total")).For("world").Repeatable().Auto(),
		quest.New("haul", wall.Contribute("carry", "kill"), wall.Tiers("pay", quest.Tier{AtLeast: 2, Reward: item("medal")})).Repeatable(),
	}
	names := []string{"left", "right", "fair", "login", "sail", "sorry", "haul"}
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := play(t, definitions...).Send("online")
			mirror, paid, paused, online := logMirror{}, map[string]bool{}, map[string]bool{}, true
			for step := range 150 {
				name, before := names[random.IntN(len(names))], s.Now()
				switch action := random.IntN(14); {
				case action < 3:
					s.Advance(time.Duration(1+random.IntN(8)) * time.Hour)
				case action == 3:
					invokertest.SetWorld(s, storm, random.IntN(2) == 0)
				case action == 4 && paused[name]:
					paused[name] = false
					s.Resume(name)
				case action == 4:
					paused[name] = true
					s.Pause(name)
				case !online:
					online = true
					s.Send("online")
				case action == 5:
					online = false
					s.Send("offline")
				case action == 6:
					if carry(s, 2+random.IntN(3)).Send("talk"); len(s.Active("right")) == 1 && strings.HasSuffix(s.Active("right")[0], "bring") {
						s.Reply(random.IntN(3) > 0)
					}
				case action == 7:
					s.Send("quest.abandon", data{"quest": name})
				case action < 10:
					s.As(events.MainWorld).Send("tick")
					s.Send("kill")
				case len(mirror[name].Rewards) > 0 && mirror[name].Rewards[0].Open:
					s.Send("quest.choose", data{"quest": name, "choice": "prize", "option": "shield"})
				default:
					s.Send("quest.accept", data{"quest": name})
				}
				s.As(events.MainWorld).Commands()
				for _, c := range s.Commands() {
					switch {
					case c.Name == "quest.log":
						change, err := events.As[quest.LogChange](c.Data.Value())
						require.NoError(t, err)
						mirror.apply(change)
					case c.Name == events.RewardGrant && !strings.Contains(c.Key, "/badge/"): // which may be offered again
						require.False(t, paid[c.Key], "step %d pays %s again", step, c.Key)
						require.True(t, before.Before(fair.End()) || !strings.Contains(c.Key, "/fair/"), "step %d pays after the season", step)
						paid[c.Key] = true
					}
				}
				if asked := (logMirror{}); online {
					asked.apply(quest.LogChange{Quests: logPage(s, nil).Quests})
					require.Equal(t, asked, mirror, "step %d", step)
				}
			}
			assert.NotEmpty(t, paid)
		})
	}
}
