package quest_test

import (
	"math/rand/v2"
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

var (
	ore      = nodes.StateVar[int64]("ore", 0)
	holdOre  = quest.Hold("ores", ore, 3)
	bringOre = quest.HandIn("bring", holdOre).On("talk")
	threeOre = data{"items": data{"ore": 3}}
)

func carry(s *story, n int) *story { return s.Send("state.set", data{"ore": n}) }

// offerOre takes the quest a with enough in the bag, and gets as far as the open request.
func offerOre(s *story) *story {
	return take(carry(s, 3), "a").Expect("quest.progress", data{"count": 3}).Send("talk").Expect("quest.take_items", threeOre)
}

func TestHoldAloneEndsAtItsTargetAndTakesNothing(t *testing.T) {
	s := take(play(t, quest.New("a", holdOre)), "a")
	carry(s, 2).Expect("quest.progress", data{"count": 2})
	carry(s, -4).Expect("quest.progress", data{"count": 0})
	carry(s, 0).ExpectNothing()
	carry(s, 9).Expect("quest.progress", data{"count": 3}).Expect("quest.completed")
}

func TestARefusalOrSilenceLeadsBackToCollecting(t *testing.T) {
	s := offerOre(play(t, quest.New("a", bringOre, pay))).Send("talk").ExpectNothing()
	carry(s, 1).ExpectNothing().Reply(false).Expect("quest.progress", data{"count": 1}).Send("talk").ExpectNothing()
	assert.Equal(t, []quest.Progress{{ID: "ores", Count: 1, Target: 3}}, journal(s).Quests[0].Objectives)

	carry(s, 3).Expect("quest.progress").Send("talk").Expect("quest.take_items").Advance(time.Minute).Expect("request.cancelled")
	s.Send("talk").Expect("quest.take_items").Reply(true).Expect("reward.grant").Expect("quest.completed")
	assert.Equal(t, []quest.Progress{{ID: "ores", Count: 3, Target: 3, Done: true}}, journal(s).Quests[0].Objectives)
}

func TestItemsComeBackUnlessARewardFollowed(t *testing.T) {
	s := offerOre(play(t, quest.New("a", bringOre, step("x"), pay, kill))).Reply(true)
	failed(s.Send("quest.abandon", data{"quest": "a"}).Expect("quest.return_items", threeOre), "abandoned")

	take(s, "a").Expect("quest.progress").Send("talk").Expect("quest.take_items").Reply(true)
	abandon(s.Send("x").Expect("quest.progress").Expect("reward.grant"), "a")
	take(carry(s, 0), "a").Expect("quest.progress", data{"objective": "ores", "count": 3}).ExpectActive("a", "x")
	win(s.Send("x").Expect("quest.progress"))
}

func TestTwoQuestsCountOneItem(t *testing.T) {
	s := play(t, quest.New("a", bringOre, pay), quest.New("b", quest.HandIn("bring", holdOre).On("knock"), pay))
	take(offerOre(s), "b").Expect("quest.progress", data{"quest": "b", "count": 3})
	carry(s, 0).Expect("quest.progress", data{"quest": "b", "count": 0}).Reply(true).Expect("reward.grant").Expect("quest.completed")
	s.Send("knock").ExpectNothing()
}

func TestPatchesKeepHandedItemsAccountedFor(t *testing.T) {
	a, other := quest.New("a", bringOre, kill, pay), quest.New("other", holdOre)
	asked := func() *story { return offerOre(play(t, a)) }
	taken := func() *story { return asked().Reply(true) }

	ship(t, asked(), other, nodes.RetireTree("a")).Expect("request.cancelled").Expect("tree.finished")
	ship(t, taken(), other, nodes.RetireTree("a")).Expect("tree.finished").Expect("quest.return_items", threeOre)

	s := carry(ship(t, taken(), quest.New("b", bringOre, kill, pay), nodes.RenameTree("a", "b")), 0).ExpectNothing()
	failed(s.Send("quest.abandon", data{"quest": "b"}).Expect("quest.return_items", data{"quest": "b"}), "abandoned")

	s = ship(t, taken(), a.Version(2), nodes.Migrate("a", 1, nodes.Restart())).Send("talk").ExpectNothing()
	assert.True(t, s.State().Trees[0].SetAside, "going back would take the items again")

	coal := quest.Hold("coals", nodes.StateVar[int64]("coal", 0), 1)
	s = ship(t, take(play(t, a), "a"), quest.New("a", quest.HandIn("bring", holdOre, coal).On("talk"), kill, pay))
	carry(s, 3).Expect("quest.progress").Send("talk").ExpectNothing().Send("state.set", data{"coal": 1}).Expect("quest.progress")
	s.Send("talk").Expect("quest.take_items", data{"items": data{"ore": 3, "coal": 1}})
}

// An oreGame keeps its side of the contract, and answers as late as it likes.
type oreGame struct {
	bag, mined, rewards int
	open                []string
	taken               map[string]bool
}

func (g *oreGame) apply(commands []events.Command) {
	for _, c := range commands {
		switch c.Name {
		case "quest.take_items":
			g.open = append(g.open, c.ID)
		case "request.cancelled":
			id := c.Data.Get("id").Text()
			if g.taken[id] {
				g.bag += 3
			}
			g.taken[id] = false
		case "quest.return_items":
			g.bag += int(c.Data.Get("items").Get("ore").Int())
		case "reward.grant":
			g.rewards++
		}
	}
}

func TestEveryOreTakenIsPaidForOrReturned(t *testing.T) {
	definitions := list{
		quest.New("a", bringOre, kill, pay, step("x")).Repeatable().Within(40 * time.Minute),
		quest.New("b", bringOre, pay).Resets(noon),
	}
	rewards := 0
	for seed := range uint64(4) {
		s, random := invokertest.New(t, definitions, invokertest.WithoutRestarts()), rand.New(rand.NewPCG(seed, 0))
		g := oreGame{taken: map[string]bool{}}
		for range 600 {
			name := data{"quest": []string{"a", "b"}[random.IntN(2)]}
			switch move := random.IntN(14); {
			case move < 2:
				s.Send("quest.accept", name)
			case move == 2:
				s.Send("quest.abandon", name)
			case move == 3:
				s.Advance([]time.Duration{time.Minute, 30 * time.Minute, 20 * time.Hour}[random.IntN(3)])
			case move == 4:
				g.bag, g.mined = g.bag+2, g.mined+2
				carry(s, g.bag)
			case move < 10:
				s.Send([]string{"talk", "talk", "kill", "x"}[random.IntN(4)])
			case len(g.open) > 0:
				id := g.open[0]
				g.open = g.open[1:]
				if _, cancelled := g.taken[id]; !cancelled && g.bag >= 3 {
					g.bag, g.taken[id] = g.bag-3, true
				}
				ok := g.taken[id]
				if random.IntN(4) == 0 { // the reply crosses the quest's end
					s.Send("quest.abandon", name)
				}
				s.Send("reply", data{"to": id, "ok": ok})
			}
			g.apply(s.Commands())
		}
		g.apply(s.Send("quest.abandon", data{"quest": "a"}).Send("quest.abandon", data{"quest": "b"}).Commands())
		require.Equal(t, g.mined-3*g.rewards, g.bag, "seed %d", seed)
		rewards += g.rewards
	}
	assert.Greater(t, rewards, 20)
}

func TestRegistrationRefusesAFlawedHandIn(t *testing.T) {
	for want, flawed := range map[string]nodes.Node{
		"given with On":       quest.HandIn("bring", holdOre),
		"one or more items":   quest.HandIn("bring").On("talk"),
		`item "ore" twice`:    quest.HandIn("bring", holdOre, quest.Hold("more", ore, 1)).On("talk"),
		"be a nodes.StateVar": quest.Hold("ores", nodes.TreeVar[int64]("ore", 0), 1),
	} {
		_, err := invoker.New(list{quest.New("a", flawed)}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckPlaysAHandIn(t *testing.T) {
	a := quest.New("a", bringOre, pay)
	report, err := explore.Run(list{a, quest.New("b", kill).After(a)}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
}
