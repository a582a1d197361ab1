package boss_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

func ogre(phases ...boss.PhaseDef) boss.Def {
	brain := threat.Standard("ogre")
	brain.List.Patience = time.Hour
	return boss.New(brain, phases...)
}

func world(def boss.Def) []nodes.Definition {
	imp := threat.Standard("imp")
	imp.Respawn.Delay = 5 * time.Second
	return []nodes.Definition{def, imp, threat.Fear("fear")}
}

// pull begins a fight between the player p and the boss o, which has 100 hit points. Nobody does damage unasked.
func pull(t *testing.T, def boss.Def, options ...npctest.Option) *npctest.Game {
	g := npctest.NewGame(t, world(def), options...)
	g.Templates["imp"] = npctest.Body{Brain: "imp"}
	g.Add(npctest.Body{ID: "o", Brain: "ogre", Spawn: events.Data{"group": "camp"}}, npctest.Body{ID: "p", Pos: npcai.Vec{X: 20}})
	g.Hit("p", "o", 0)
	return g
}

// times returns when the game logged a text.
func times(g *npctest.Game, text string) (at []string) {
	for _, line := range g.Log() {
		if when, what, _ := strings.Cut(line, " "); strings.Contains(what, text) {
			at = append(at, when)
		}
	}
	return at
}

func adds(g *npctest.Game) []*npctest.Body {
	return slices.DeleteFunc(g.Bodies(), func(b *npctest.Body) bool { return b.Brain != "imp" })
}

func cast(spell string) nodes.Node { return boss.Cast(spell, spell, boss.Target) }

var (
	twoImps     = boss.Summon("imps", "imp", npcai.Vec{X: 50}, npcai.Vec{X: -50})
	threePhases = ogre(
		boss.Phase("one", boss.AtPull(), cast("first")),
		boss.Phase("two", boss.HealthBelow(0.6), cast("second"), twoImps),
		boss.Phase("three", boss.HealthBelow(0.3), cast("third")),
	)
)

func TestPhasesOnlyGoForward(t *testing.T) {
	g := pull(t, threePhases)
	g.Hit("p", "o", 40)
	assert.Equal(t, "one", g.NPC("o").State)
	g.Hit("p", "o", 1)
	assert.Equal(t, "two", g.NPC("o").State)
	g.Heal("o", "o", 100)
	g.Crash()
	g.Play(time.Second)
	assert.Equal(t, "two", g.NPC("o").State)
	g.Hit("p", "o", 50)
	g.Play(time.Second)
	assert.Len(t, adds(g), 2)
	assert.Len(t, times(g, "casts"), 2)
}

func TestOneBlowBeginsEachPhaseThatItPasses(t *testing.T) {
	g := pull(t, threePhases)
	g.Hit("p", "o", 90)
	g.Play(time.Second)
	assert.Equal(t, "three", g.NPC("o").State)
	assert.Len(t, times(g, "casts"), 3)
	require.Len(t, adds(g), 2)
	assert.Equal(t, "p", g.NPC(adds(g)[0].ID).Target)
}

func TestTriggersOnTimeAndAdds(t *testing.T) {
	g := pull(t, ogre(
		boss.Phase("one", boss.AtPull()),
		boss.Phase("two", boss.Elapsed(time.Second), boss.After("late", time.Second, twoImps)),
		boss.Phase("three", boss.AddsDead()),
	))
	g.Play(750 * time.Millisecond)
	assert.Equal(t, "one", g.NPC("o").State)
	g.Play(2 * time.Second)
	g.Hit("p", adds(g)[0].ID, 100)
	g.Play(time.Second)
	assert.Equal(t, "two", g.NPC("o").State)
	g.Remove(adds(g)[1].ID)
	g.Play(g.Tick)
	assert.Equal(t, "three", g.NPC("o").State)
}

func TestAddsThatTheGameNeverMakesDoNotHoldUpTheFight(t *testing.T) {
	z := npctest.New(t, world(ogre(boss.Phase("one", boss.AtPull(), twoImps), boss.Phase("two", boss.AddsDead()))))
	z.Player("p", npcai.Vec{})
	z.Spawn("o", "ogre", npcai.Vec{}, events.Data{"target": "p"})
	z.Outage(time.Minute)
	z.Advance(9 * time.Second)
	assert.Equal(t, "one", z.NPC("o").State)
	z.Advance(2 * time.Second)
	assert.Equal(t, "two", z.NPC("o").State)
}

func TestAddsGoWhenTheFightEnds(t *testing.T) {
	for name, end := range map[string]func(*npctest.Game){
		"a wipe":     func(g *npctest.Game) { g.Hit("o", "p", 100) },
		"a logout":   func(g *npctest.Game) { g.Remove("p") },
		"an evade":   func(g *npctest.Game) { g.Send(npcai.Evade, events.Data{"npc": "o"}) },
		"its death":  func(g *npctest.Game) { g.Hit("p", "o", 100) },
		"a despawn":  func(g *npctest.Game) { g.Remove("o") },
		"a new body": func(g *npctest.Game) { g.Add(npctest.Body{ID: "o", Brain: "ogre"}) },
		"its death while it is afraid": func(g *npctest.Game) {
			g.Send("brain.push", events.Data{"npc": "o", "brain": "fear", "seconds": 60})
			g.Hit("p", "o", 100)
		},
	} {
		t.Run(name+" before they spawn", func(t *testing.T) {
			g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps)))
			end(g)
			g.Play(time.Second)
			assert.Len(t, times(g, "imp-"), 4, "each appears and is removed")
			assert.Empty(t, adds(g))
		})
		t.Run(name+" with one about to respawn", func(t *testing.T) {
			g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps)), npctest.WithoutRestarts())
			g.Play(time.Second)
			g.Hit("p", adds(g)[0].ID, 100)
			end(g)
			g.Crash()
			g.Play(6 * time.Second)
			assert.Empty(t, adds(g))
		})
	}
}

func TestARestartOfTheGameLeavesNoAddsToRemove(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps)))
	g.Play(time.Second)
	g.Commands()
	g.Send("reset")
	for _, c := range g.Commands() {
		assert.Equal(t, "zone.resync", c.Name)
	}
}

func TestAddsAreBounded(t *testing.T) {
	crowd := boss.Summon("crowd", "imp", make([]npcai.Vec, 60)...)
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), boss.Every("waves", time.Second, crowd))), npctest.WithoutRestarts())
	g.Play(2500 * time.Millisecond)
	require.Len(t, adds(g), 100)
	corpse := adds(g)[0].ID
	g.Hit("p", corpse, 100)
	g.Play(time.Second)
	assert.Len(t, adds(g), 100)
	assert.Nil(t, g.Body(corpse))
}

func TestAPullBeforeTheHealStartsFromTheFirstPhase(t *testing.T) {
	g := pull(t, threePhases)
	g.Hit("p", "o", 90)
	g.Send(npcai.Evade, events.Data{"npc": "o"})
	g.Hit("p", "o", 1)
	require.Equal(t, 9, g.Body("o").HP)
	assert.Equal(t, "one", g.NPC("o").State)
	g.Play(time.Second)
	assert.Equal(t, "one", g.NPC("o").State)
	g.Hit("p", "o", 50)
	assert.Equal(t, "two", g.NPC("o").State)
}

func TestTimersKeepTheirTimeThroughAnOutage(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), boss.Every("often", 4*time.Second, cast("smash")))).
		Throughout(boss.After("timer", 30*time.Second, cast("enrage"))))
	g.Play(time.Second)
	g.Outage(time.Second)
	g.Play(3 * time.Second)
	g.Outage(20 * time.Second)
	g.Play(6 * time.Second)
	assert.Equal(t, []string{"4s", "25.25s", "29s"}, times(g, "casts smash"), "the five that were missed become one")
	assert.Equal(t, []string{"30s"}, times(g, "casts enrage"))
}

func TestAFailedStepEndsOnlyItsRound(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(),
		boss.Every("often", 2*time.Second, boss.Channel("chant", "chant", boss.Self, time.Second), cast("doom")))))
	g.Play(2500 * time.Millisecond)
	assert.Empty(t, g.Body("o").Intent.Do, "it stands while it chants")
	g.Send(npcai.CastInterrupted, events.Data{"npc": "o"})
	g.Play(3250 * time.Millisecond)
	assert.Equal(t, []string{"2s", "4.5s"}, times(g, "casts chant"))
	assert.Equal(t, []string{"5.5s"}, times(g, "casts doom"))
	assert.Equal(t, "attack", g.Body("o").Intent.Do)
}

func TestALeafThatMovesOverridesTheChase(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), nodes.Sequence(tree.MoveTo("altar", tree.At(npcai.Vec{Y: 300}), 1), cast("pray")))))
	g.Play(3 * time.Second)
	assert.Len(t, times(g, "o moves to [0,300,0]"), 1)
	assert.Len(t, times(g, "casts pray"), 1)
	assert.NotEmpty(t, times(g, "o hits p"))
}

func TestAims(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(),
		boss.Every("often", time.Second, boss.Cast("a", "any", boss.AnyOther), boss.Cast("f", "far", boss.Farthest)))))
	g.Hit("p", "o", 10)
	g.Play(time.Second)
	assert.Len(t, times(g, "casts any on p"), 1, "it is alone")
	g.Add(npctest.Body{ID: "q", Pos: npcai.Vec{X: 200}}, npctest.Body{ID: "hidden", Pos: npcai.Vec{X: 240}, Sense: events.Data{"stealthed": true}})
	g.Hit("q", "o", 1)
	g.Hit("hidden", "o", 1)
	g.Play(3 * time.Second)
	assert.Len(t, times(g, "casts any on q"), 3)
	assert.Len(t, times(g, "casts far on q"), 3)
}

func TestABossAnswersItsFriendsCall(t *testing.T) {
	g := npctest.NewGame(t, world(threePhases))
	camp := events.Data{"group": "camp"}
	g.Add(npctest.Body{ID: "o", Brain: "ogre", Spawn: camp}, npctest.Body{ID: "i", Brain: "imp", Spawn: camp}, npctest.Body{ID: "p"})
	g.Hit("p", "i", 1)
	assert.Equal(t, "one", g.NPC("o").State)
}

func TestABossIsPulledAndResetWithItsSquad(t *testing.T) {
	g := npctest.NewGame(t, append(world(threePhases), npcai.Squad{Name: "court"}, threat.Leashed("guard")))
	g.Templates["imp"] = npctest.Body{Brain: "imp"}
	g.Add(npctest.Body{ID: "o", Brain: "ogre"}, npctest.Body{ID: "g", Brain: "guard"}, npctest.Body{ID: "p"})
	g.Send("squad.form", events.Data{"squad": "s", "kind": "court", "members": []string{"o", "g"}})
	g.Hit("p", "g", 1)
	assert.Equal(t, "one", g.NPC("o").State)
	g.Hit("p", "o", 50)
	g.Play(g.Tick)
	require.Len(t, adds(g), 2)
	g.Send(npcai.Evade, events.Data{"npc": "g"})
	g.Play(time.Second)
	assert.Equal(t, threat.Idle, g.NPC("o").State)
	assert.Equal(t, 100, g.Body("o").HP)
	assert.Empty(t, adds(g))
}

func TestPatchesInMidFight(t *testing.T) {
	smash := boss.Every("often", 4*time.Second, cast("smash"))
	enrage := boss.After("timer", 5*time.Second, cast("enrage"))
	one, three := boss.Phase("one", boss.AtPull()), boss.Phase("three", boss.HealthBelow(0.1))
	two := func(name string, branches ...nodes.Node) boss.PhaseDef {
		return boss.Phase(name, boss.HealthBelow(0.6), branches...)
	}
	for name, c := range map[string]struct {
		patched      boss.Def
		phase, fault string
		// casts gives the time of each spell's first cast.
		casts map[string]string
	}{
		"a branch is added": {
			patched: ogre(one, two("two", twoImps, smash, cast("roar")), three).Throughout(enrage),
			phase:   "two", casts: map[string]string{"smash": "4s", "roar": "2.25s", "enrage": "5s"},
		},
		"an earlier phase is added": {
			patched: ogre(one, boss.Phase("early", boss.HealthBelow(0.9)), two("two", twoImps, smash), three).Throughout(enrage),
			phase:   "two", casts: map[string]string{"smash": "4s"},
		},
		"the nodes that wait are renamed": {
			patched: ogre(one, two("two", twoImps, boss.Every("renamed", 3*time.Second, cast("smash"))), three).
				Throughout(boss.After("renamed", 5*time.Second, cast("enrage"))),
			phase: "two", fault: "starts afresh", casts: map[string]string{"smash": "5s", "enrage": "5s"},
		},
		"the phase is renamed": {
			patched: ogre(one, two("second", twoImps, smash), three).Throughout(enrage),
			phase:   "second", fault: "has no phase two", casts: map[string]string{"enrage": "5s"},
		},
		"the phase is removed": {patched: ogre(one, three), phase: "three", fault: "has no phase two"},
	} {
		t.Run(name, func(t *testing.T) {
			g := pull(t, ogre(one, two("two", twoImps, smash), three).Throughout(enrage), npctest.AllowFaults(), npctest.WithoutRestarts())
			g.Hit("p", "o", 50)
			g.Play(2 * time.Second)
			g.Patch(world(c.patched))
			g.Play(4 * time.Second)
			assert.Equal(t, c.phase, g.NPC("o").State)
			assert.Len(t, adds(g), 2)
			for spell, at := range c.casts {
				assert.Equal(t, []string{at}, times(g, "casts "+spell), spell)
			}
			if faults := g.Faults(); c.fault == "" {
				assert.Empty(t, faults)
			} else if assert.NotEmpty(t, faults) {
				assert.ErrorContains(t, faults[0], c.fault)
			}
			g.Hit("p", "o", 50)
			g.Play(g.Tick)
			assert.Empty(t, adds(g))
		})
	}
}

func TestATreeThatFaultsRestsAndSummonsNobodyAgain(t *testing.T) {
	boom := tree.Leaf("boom", func(*npcai.NPC) nodes.Status { panic("boom") })
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps, boom)), npctest.AllowFaults(), npctest.WithoutRestarts())
	g.Play(25 * time.Second)
	assert.Len(t, g.Faults(), 3)
	assert.Len(t, adds(g), 2)
	assert.Equal(t, "attack", g.Body("o").Intent.Do)
}

func TestAnIdleBossWritesNothing(t *testing.T) {
	g := pull(t, threePhases)
	g.Send(npcai.Evade, events.Data{"npc": "o"})
	g.Play(5 * time.Second)
	commits := g.Commits()
	g.Play(10 * time.Second)
	assert.Equal(t, commits, g.Commits())
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	first := func(branches ...nodes.Node) boss.PhaseDef { return boss.Phase("one", boss.AtPull(), branches...) }
	for want, def := range map[string]boss.Def{
		"needs a phase":           ogre(),
		"start from threat":       boss.New(threat.Brain{Name: "ogre"}, first()),
		"begins AtPull":           ogre(boss.Phase("one", boss.HealthBelow(0.5))),
		"and no other does":       ogre(first(), boss.Phase("two", boss.AtPull())),
		"a name of its own":       ogre(first(), boss.Phase("one", boss.AddsDead())),
		"HealthBelow is 70":       ogre(first(), boss.Phase("two", boss.HealthBelow(70))),
		"Elapsed is 0s":           ogre(first(), boss.Phase("two", boss.Elapsed(0))),
		"has a nil function":      ogre(first(), boss.Phase("two", boss.When("why", nil))),
		"an interval above zero":  ogre(first(boss.Every("often", 0, cast("smash")))),
		"a time of zero or more":  ogre(first(boss.After("timer", -1, cast("smash")))),
		"its aim is nil":          ogre(first(boss.Cast("smash", "smash", nil))),
		"wants 1 to 100 offsets":  ogre(first(boss.Summon("imps", "imp"))),
		"the offset {NaN 0 0} is": ogre(first(boss.Summon("imps", "imp", npcai.Vec{X: math.NaN()}))),
	} {
		_, err := invoker.New([]nodes.Definition{def}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestPhasesAndAbilitiesAreExplained(t *testing.T) {
	g := pull(t, threePhases)
	g.Hit("p", "o", 50)
	g.Hit("o", "p", 100)
	var told []string
	for _, d := range g.Why("o").Decisions {
		if d.Kind == "phase" || d.Kind == "ability" {
			told = append(told, d.Choice+": "+d.Reason)
		}
	}
	assert.ElementsMatch(t, []string{
		"one: the fight began", "first: aimed at p", "two: its health is below 0.6", "second: aimed at p",
		"reset: the fight ended in phase two",
	}, told)
}

func TestTheNodeOfAPhaseIsExplained(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), boss.Every("often", time.Minute, cast("smash")))))
	g.Play(2 * time.Second)
	told := slices.DeleteFunc(g.Why("o").Decisions, func(d npcai.Decision) bool { return d.Kind != "node" })
	require.Len(t, told, 1)
	assert.Contains(t, told[0].Choice, "often_wait")
}

func TestAnIntermissionDoesNotWearOutItsPatience(t *testing.T) {
	brain := threat.Leashed("ogre")
	brain.List.Patience = 3 * time.Second
	g := pull(t, boss.New(brain,
		boss.Phase("one", boss.AtPull(), twoImps, boss.Stand("watch")),
		boss.Phase("two", boss.AddsDead()),
	))
	g.Play(5 * time.Second)
	require.Equal(t, "one", g.NPC("o").State)
	assert.Empty(t, times(g, "o is reset"))

	g.Blocked = func(_, _ npcai.Vec) bool { return true }
	g.Body("p").Pos.X = 1500
	for _, add := range adds(g) {
		g.Remove(add.ID)
	}
	g.Play(4 * time.Second)
	assert.Len(t, times(g, "o is reset"), 1, "a chase that lands no blow still does")
}
