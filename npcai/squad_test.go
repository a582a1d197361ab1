package npcai_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

var (
	line    = npcai.Squad{Name: "line", Formation: []npcai.Vec{{}, {X: -100}, {X: 100, Y: -50}}, Respawn: 10 * time.Second}
	members = []string{"a", "b", "c"}
	sounded = npcai.SquadVar("sounded", 0)
)

func squadContent() []nodes.Definition {
	horn := tree.New("horn", tree.Always("blow", nodes.Await("order", "blow"), tree.Leaf("count", func(n *npcai.NPC) nodes.Status {
		sounded.Set(n, sounded.Get(n)+1)
		return nodes.Success
	})))
	return append(workers(), shifts, horn)
}

// camp begins a game with a squad that stands in its formation, facing +Y, and the player "p" out of its sight.
func camp(t *testing.T, brains []string, spawn events.Data, options ...npctest.Option) *npctest.Game {
	g := npctest.NewGame(t, append(squadContent(), line), options...)
	g.Tick = 500 * time.Millisecond
	g.Send("squad.form", events.Data{"squad": "s", "kind": "line", "members": members})
	for _, rank := range []int{2, 0, 1} {
		g.Add(npctest.Body{ID: members[rank], Brain: brains[rank], Pos: line.Formation[rank], Damage: 1, Spawn: spawn})
	}
	g.Add(npctest.Body{ID: "p", Pos: npcai.Vec{Y: -450}, MaxHP: 100_000})
	return g
}

var sentries = []string{"sentry", "sentry", "sentry"}

func squads(z *npctest.Zone) []npcai.ListedSquad {
	var listing npcai.SquadListing
	z.Query(npctest.Town, "squads", &listing)
	return listing.Squads
}

func states(g *npctest.Game) (all []string) {
	for _, id := range members {
		all = append(all, g.NPC(id).State)
	}
	return all
}

func commandsNamed(g *npctest.Game, name string) (npcs []string) {
	for _, c := range g.Commands() {
		if c.Name == name {
			npcs = append(npcs, c.Data.Get("npc").Text())
		}
	}
	return npcs
}

func inPlace(g *npctest.Game, places ...npcai.Vec) func() bool {
	return func() bool {
		for rank, id := range members {
			if !g.Body(id).Alive() || !standsAt(g, id, places[rank])() {
				return false
			}
		}
		return true
	}
}

func TestASquadIsPulledAndEvadesAsOne(t *testing.T) {
	g := camp(t, []string{"sentry", "sentry", "hand"}, nil)
	g.Play(2 * time.Second)
	g.Hit("p", "c", 10)
	assert.Equal(t, []string{threat.Fighting, threat.Fighting, "defend"}, states(g))
	assert.Equal(t, []npcai.ListedThreat{{Threat: npcai.Threat{ID: "p"}}}, g.NPC("a").Threat)
	assert.True(t, squads(g.Zone)[0].Fighting)

	g.Body("p").Intent = npcai.Move(npcai.Vec{Y: -3000}, 1)
	g.PlayUntil(10*time.Second, func() bool { return g.NPC("a").State == threat.Evading })
	assert.Equal(t, []string{threat.Evading, threat.Evading, "live"}, states(g))
	g.PlayUntil(10*time.Second, inPlace(g, line.Formation...))
	g.Play(2 * time.Second)
	assert.ElementsMatch(t, []string{"a", "b"}, commandsNamed(g, "npc.reset"))
}

func TestAnEvadeThatEndsAtOnceStillTakesTheSquadWithIt(t *testing.T) {
	g := camp(t, sentries, nil)
	g.Play(2 * time.Second)
	g.Hit("p", "a", 10)
	g.Send("npc.evade", events.Data{"npc": "b"})
	g.Play(2 * time.Second)
	assert.ElementsMatch(t, members, commandsNamed(g, "npc.reset"))
	assert.False(t, squads(g.Zone)[0].Fighting)
}

func TestAWipeOfOneMemberDoesNotResetTheOthers(t *testing.T) {
	g := camp(t, sentries, nil)
	g.Hit("p", "a", 10)
	g.Send("threat.wipe", events.Data{"npc": "b", "source": "p"})
	g.Play(time.Second)
	assert.Equal(t, []string{"b"}, commandsNamed(g, "npc.reset"))
	g.Hit("p", "a", 10)
	assert.Equal(t, []string{threat.Fighting, threat.Fighting, threat.Fighting}, states(g))
}

func TestAMemberWhoLandsNoBlowDoesNotEndTheFight(t *testing.T) {
	g := camp(t, sentries, nil, npctest.WithoutRestarts())
	g.Body("b").Speed = 0.001
	g.Hit("p", "a", 10)
	g.Play(time.Minute)
	assert.Equal(t, []string{threat.Fighting, threat.Fighting, threat.Fighting}, states(g))
}

func TestALateMemberJoinsTheFightAndACharmedOnePullsNobody(t *testing.T) {
	g := camp(t, sentries, nil)
	g.Add(npctest.Body{ID: "q", Pos: npcai.Vec{X: 550}})
	g.Send("brain.push", events.Data{"npc": "c", "brain": "hand", "seconds": 60})
	g.Send("threat", events.Data{"npc": "c", "source": "q", "amount": 5})
	g.Hit("b", "a", 1)
	assert.Empty(t, g.NPC("b").Threat)

	g.Remove("b")
	g.Hit("p", "a", 10)
	g.Add(npctest.Body{ID: "b", Brain: "sentry"})
	assert.Equal(t, "p", g.NPC("b").Target)
	assert.Len(t, g.NPC("b").Threat, 1)
}

func TestTheDeadComeBackTogetherAndNotDuringAFight(t *testing.T) {
	g := camp(t, sentries, nil)
	g.Hit("p", "a", 100)
	assert.Equal(t, "b", squads(g.Zone)[0].Leader)
	g.Remove("a")
	g.Play(4 * time.Second)
	g.Hit("p", "c", 100)
	g.Play(12 * time.Second)
	assert.Empty(t, commandsNamed(g, "npc.create"))

	g.Hit("p", "b", 100)
	assert.Empty(t, squads(g.Zone)[0].Leader)
	g.Crash()
	g.Advance(10*time.Second - time.Millisecond)
	assert.Empty(t, commandsNamed(g, "npc.create"))
	g.Advance(time.Millisecond)
	assert.Equal(t, members, commandsNamed(g, "npc.create"))
	g.Play(time.Second)
	assert.Equal(t, "a", squads(g.Zone)[0].Leader)
}

func TestAFormationTurnsWithItsLeaderAndGoesOnWithoutIt(t *testing.T) {
	path := []npcai.Vec{{}, {Y: 900}, {X: 900, Y: 900}}
	g := camp(t, []string{"sentry", "sentry", "hand"}, events.Data{"path": path})
	g.Add(npctest.Body{ID: "p", Pos: npcai.Vec{X: -2000}})
	near := func(id string, pos npcai.Vec) { t.Helper(); assert.Less(t, g.Body(id).Pos.Distance(pos), 80.0, id) }
	g.PlayUntil(12*time.Second, standsAt(g, "a", path[1]))
	near("b", npcai.Vec{X: -100, Y: 900})
	near("c", npcai.Vec{X: 100, Y: 850})
	g.PlayUntil(8*time.Second, standsAt(g, "a", path[2]))
	near("b", npcai.Vec{X: 900, Y: 1000})
	near("c", npcai.Vec{X: 850, Y: 800})

	g.Remove("a")
	g.PlayUntil(20*time.Second, standsAt(g, "b", path[0]))
	assert.Equal(t, threat.Patrolling, g.NPC("b").State)
	assert.InDelta(t, 206, g.Body("c").Pos.Distance(path[0]), 80)
}

func TestASquadSleepsAndIsPlacedAsOne(t *testing.T) {
	g := camp(t, sentries, nil)
	g.Play(2 * time.Second)
	g.Remove("p")
	g.Send("npc.schedule", events.Data{"npc": "a", "schedule": "shifts", "places": events.Data{"bed": farBed}})
	setHour(g, 23)
	g.Play(5 * time.Second)
	g.Intents()
	g.Add(onlooker(farBed))
	g.Play(3 * time.Second)
	assert.True(t, inPlace(g, farBed, farBed.Add(line.Formation[1]), farBed.Add(line.Formation[2]))(), g.Log())
	assert.Empty(t, sent(g, "move", "to"))
}

func TestTheBlackboardIsTheSquadsUntilItEnds(t *testing.T) {
	g := camp(t, []string{"horn", "horn", "horn"}, nil, npctest.AllowFaults())
	blow := func(id string) { g.Play(time.Second); g.Send("npc.event", events.Data{"npc": id, "name": "blow"}) }
	blow("a")
	blow("b")
	g.Send("squad.form", events.Data{"squad": "s", "kind": "line", "members": []string{"c", "b"}})
	blow("a")
	assert.Empty(t, g.Faults())
	g.Patch(squadContent())
	require.Len(t, g.Faults(), 1, "its kind is gone")
	blow("c")
	assert.Equal(t, []npcai.ListedSquad{{
		ID: "s", Kind: "line", Members: []string{"c", "b"}, Leader: "c", Board: map[string]events.Value{"sounded": events.Int(3)},
	}}, squads(g.Zone))
	assert.Equal(t, []string{"", "s"}, []string{g.NPC("a").Squad, g.NPC("b").Squad})
}

func TestDisbandingAndResetOutlastACrash(t *testing.T) {
	for event, data := range map[string]events.Data{"squad.disband": {"squad": "s"}, "reset": nil} {
		g := camp(t, sentries, nil)
		g.Send(event, data)
		g.Crash()
		assert.Empty(t, squads(g.Zone))
		assert.Empty(t, g.NPC("a").Squad)
	}
}

func TestWhateverHappensASquadEndsUpWholeAndAtItsPost(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			options := []npctest.Option{npctest.Seed(seed)}
			if seed > 0 {
				options = append(options, npctest.WithoutRestarts())
			}
			g, r := camp(t, []string{"sentry", "sentry", "hand"}, nil, options...), rand.New(rand.NewPCG(seed, 1))
			g.Send("npc.schedule", events.Data{"npc": "a", "schedule": "shifts", "places": events.Data{"bed": bed}})
			for step := range 25 {
				switch id := members[r.IntN(3)]; r.IntN(8) {
				case 0, 1:
					g.Hit("p", id, 1+r.IntN(150))
				case 2:
					g.Body("p").Intent = npcai.Move(npcai.Vec{X: r.Float64() * 2000, Y: r.Float64() * 2000}, 1)
				case 3:
					g.Body("p").Pos = []npcai.Vec{farBed, gate}[r.IntN(2)]
				case 4:
					setHour(g, r.Float64()*24)
				case 5:
					g.Send("brain.push", events.Data{"npc": id, "brain": "idler", "seconds": 2})
				default:
					if step > 15 { // A crash ends the comparison with a twin.
						g.Crash()
					}
				}
				g.Play(time.Duration(r.IntN(2000)) * time.Millisecond)
			}
			g.Remove("p")
			g.Add(onlooker(gate))
			setHour(g, 8)
			inFormation := func() bool {
				apart := func(x, y int) float64 {
					return g.Body(members[x]).Pos.Distance(g.Body(members[y]).Pos) - line.Formation[x].Distance(line.Formation[y])
				}
				return g.Body("a").Pos.Distance(gate) <= 25 && max(apart(0, 1), apart(0, 2), apart(1, 2)) <= 50 &&
					g.Body("a").Alive() && g.Body("b").Alive() && g.Body("c").Alive()
			}
			g.PlayUntil(2*time.Minute, inFormation)
		})
	}
}
