package tree_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// town spawns n at the origin, with the player p out at 900.
func town(t *testing.T, priorities ...tree.Priority) *npctest.Zone {
	z := npctest.New(t, []nodes.Definition{tree.New("b", priorities...).Remembers(1000)})
	z.Player("p", npcai.Vec{X: 900})
	z.Spawn("n", "b", npcai.Vec{})
	z.Advance(time.Second)
	return z
}

func only(steps ...nodes.Node) tree.Priority { return tree.Always("main", steps...) }
func say(name string) nodes.Node             { return nodes.Emit(name, name, nil) }

func intents(z *npctest.Zone) (all []string) {
	for _, i := range z.Intents() {
		line := i.Do
		if target := i.Fields.Get("target").Text(); target != "" {
			line += " " + target
		}
		if to := i.Fields.Get("to"); !to.IsNil() {
			line += " " + to.String()
		}
		all = append(all, line)
	}
	return all
}

func said(z *npctest.Zone) (names []string) {
	for _, c := range z.Commands() {
		if c.Name != "zone.resync" {
			names = append(names, c.Name)
		}
	}
	return names
}

func hit(z *npctest.Zone, by string, damage int) {
	z.Send("attacked", events.Data{"target": "n", "attacker": by, "damage": damage})
}

var fight = tree.When("fight", tree.Threatened, nodes.Forever("foes", nodes.Sequence(tree.TargetThreat("foe"), tree.Attack("attack"))))

func TestMoveToEndsAsTheGameSays(t *testing.T) {
	z := town(t, only(
		tree.MoveTo("out", tree.At(npcai.Vec{X: 5}), 1),
		nodes.Selector(tree.MoveTo("back", tree.Home, 1), say("stuck")),
		tree.Idle("rest"),
	))
	assert.Equal(t, []string{"move [5,0,0]"}, intents(z))
	z.Arrive("n", npcai.Vec{X: 5})
	assert.Equal(t, []string{"move [0,0,0]"}, intents(z))
	z.Send("move.failed", events.Data{"npc": "n"})
	assert.Equal(t, []string{"stuck"}, said(z))
}

func TestAroundPicksOnceAndOutlastsACrash(t *testing.T) {
	z := town(t, only(tree.MoveTo("wander", tree.Around(50), 0.5)))
	sent := z.Intents()
	require.Len(t, sent, 1)
	to, err := events.As[npcai.Vec](sent[0].Fields.Get("to"))
	require.NoError(t, err)
	assert.InDelta(t, 25, to.Len(), 25)
	z.Crash()
	z.Advance(time.Second)
	assert.Equal(t, []string{"move " + sent[0].Fields.Get("to").String()}, intents(z))
}

func TestWatchSeeAndAttack(t *testing.T) {
	z := town(t, only(tree.Watch("watch", 100, npcai.Players, tree.Hostile), tree.InSight("see"), tree.Attack("attack"), say("won")))
	z.Player("friend", npcai.Vec{X: 1}, events.Data{"attitude": "friendly"})
	z.Player("sneak", npcai.Vec{X: 2}, events.Data{"stealthed": true})
	z.Advance(time.Second)
	assert.Empty(t, intents(z))
	z.Player("p", npcai.Vec{X: 50})
	z.Advance(500 * time.Millisecond)
	assert.Equal(t, []string{"check_sight p"}, intents(z))
	z.Sight("n", "p", true)
	z.Advance(time.Second)
	assert.Equal(t, []string{"attack p"}, intents(z))
	z.Send("died", events.Data{"entity": "p"})
	assert.Equal(t, []string{"stop"}, intents(z))
	assert.Equal(t, []string{"won"}, said(z))
}

func TestFollowLookDoAndForget(t *testing.T) {
	near := tree.Is(func(n *npcai.NPC) bool { return n.Distance(n.Entity(n.Target())) < 200 })
	z := town(t, only(
		tree.Find("find", 100, npcai.Everyone),
		tree.Do("wave", func(*npcai.NPC) npcai.Intent { return npcai.Intent{Do: "animate"} }),
		nodes.Invert(nodes.Guard("near", near, nodes.All("both", tree.Follow("follow", 2), tree.Look("look")))),
		tree.Forget("forget"),
	))
	z.Player("p", npcai.Vec{X: 50})
	z.Advance(time.Second)
	assert.Equal(t, []string{"animate", "follow p", "look p"}, intents(z))
	z.Player("p", npcai.Vec{X: 500})
	z.Advance(time.Second)
	assert.Equal(t, []string{"stop", "look"}, intents(z))
	assert.Empty(t, z.NPC("n").Target)
}

func TestFleesItsGreatestThreatUntilOutOfReach(t *testing.T) {
	z := town(t, tree.When("flee", tree.Threatened, tree.TargetThreat("foe"), tree.MoveTo("run", tree.Away(300), 1)))
	hit(z, "p", 1)
	assert.Equal(t, []string{"move [-300,0,0]"}, intents(z))
	z.Player("q", npcai.Vec{X: -300, Y: 10})
	hit(z, "q", 9)
	z.Sense("n", events.Data{"pos": npcai.Vec{X: -300}})
	z.Send("arrived", events.Data{"npc": "n"})
	assert.Equal(t, []string{"move [-300,-300,0]"}, intents(z))
	z.Sense("n", events.Data{"pos": npcai.Vec{Y: -2000}})
	z.Advance(time.Second)
	assert.Equal(t, []string{"stop"}, intents(z))
	assert.Empty(t, z.NPC("n").Threat)
}

func TestAHitThatOvertakesItsSenseIsRemembered(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{tree.New("b", fight).Remembers(1000)}, npctest.WithoutRestarts())
	z.Spawn("n", "b", npcai.Vec{})
	hit(z, "p", 1)
	z.Advance(time.Second)
	assert.Empty(t, z.NPC("n").State)
	z.Player("p", npcai.Vec{X: 5})
	z.Advance(time.Second)
	assert.Equal(t, []string{"attack p"}, intents(z))
}

func TestAPausedWaitKeepsItsTimeLeft(t *testing.T) {
	for restarts, left := range map[bool]time.Duration{false: 6 * time.Second, true: 10 * time.Second} {
		t.Run(fmt.Sprint("restarts=", restarts), func(t *testing.T) {
			work := only(nodes.Wait("wait", 10*time.Second), say("done"), tree.Idle("rest"))
			if restarts {
				work = work.Restarts()
			}
			z := town(t, fight, work)
			z.Advance(3250 * time.Millisecond)
			hit(z, "p", 1)
			z.Advance(12 * time.Second)
			z.Crash()
			assert.Equal(t, "fight", z.NPC("n").State)
			z.Send("died", events.Data{"entity": "p"})
			z.Advance(left - 500*time.Millisecond)
			assert.Empty(t, said(z))
			z.Advance(time.Second)
			assert.Equal(t, []string{"done"}, said(z))
		})
	}
}

func TestResumingBringsBackTargetAndIntent(t *testing.T) {
	z := town(t, fight, only(tree.Find("find", 950, npcai.Players), tree.Follow("follow", 1)))
	z.Player("q", npcai.Vec{X: 5})
	z.Player("r", npcai.Vec{X: 6})
	hit(z, "r", 1)
	z.Gone("r")
	assert.Equal(t, []string{"follow p", "attack r", "follow p"}, intents(z))
}

func TestRepliesReachTheirRequestEvenThroughAPause(t *testing.T) {
	z := town(t, fight, only(nodes.Request("ask", "ask", nil, time.Minute), say("thanks")))
	z.Send("reply", events.Data{"to": z.Commands()[0].ID, "ok": true})
	sent := z.Commands()
	require.Len(t, sent, 2)
	assert.Equal(t, "thanks", sent[0].Name)

	hit(z, "p", 1)
	z.Send("reply", events.Data{"to": sent[1].ID, "ok": true})
	z.Crash()
	assert.Empty(t, said(z))
	z.Gone("p")
	assert.Equal(t, []string{"thanks", "ask"}, said(z))
}

func TestEventsReachAwaitAndStateVarsAreTheNPCsOwn(t *testing.T) {
	rings := nodes.StateVar("rings", 0)
	z := town(t, only(
		nodes.Await("bell", "bell", nodes.Where("loud", true)),
		nodes.Exec("count", func(c nodes.Context) error { rings.Set(c, rings.Get(c)+1); return nil }),
		nodes.If(tree.Is(func(n *npcai.NPC) bool { return npcai.NewVar("rings", 0).Get(n) == 2 }), say("twice")),
	))
	z.Spawn("other", "b", npcai.Vec{})
	ring := func(npc string, loud bool) {
		z.Send("npc.event", events.Data{"npc": npc, "name": "bell", "data": events.Data{"loud": loud}})
	}
	ring("other", true)
	ring("n", true)
	ring("n", false)
	assert.Empty(t, said(z))
	ring("other", true)
	assert.Equal(t, []string{"twice"}, said(z))
}

func TestExitsRunAtTheEndOfPausedTreesToo(t *testing.T) {
	for _, ending := range []string{"died", "npc.despawn", "reset"} {
		z := town(t, fight, only(nodes.Finally("finally", tree.Idle("rest"), func(c nodes.Context, _ nodes.Status) { c.Emit("bye", nil) })))
		hit(z, "p", 1)
		assert.Empty(t, said(z))
		z.Send(ending, events.Data{"entity": "n", "npc": "n"})
		assert.Equal(t, []string{"bye"}, said(z), ending)
	}
}

func TestAnIdleBrainThinksAndWritesNothing(t *testing.T) {
	thinks := 0
	count := tree.Leaf("count", func(*npcai.NPC) nodes.Status { thinks++; return nodes.Success })
	for name, root := range map[string]nodes.Node{"ends": count, "loops": nodes.Forever("loop", count)} {
		z := town(t, fight, only(root))
		commits := z.Commits()
		thinks = 0
		z.Advance(5 * time.Second)
		assert.Equal(t, 2*20, thinks, "%s, with the twin's", name)
		assert.Equal(t, commits, z.Commits(), name)
	}
}

func TestASaveThatNoLongerFitsStartsAfresh(t *testing.T) {
	var faults []error
	open := func(p tree.Priority) *invoker.Invoker {
		inv, err := invoker.New([]nodes.Definition{tree.New("b", p)}, invoker.Config{Now: time.Unix(1e9, 0), Trace: func(t invoker.Trace) {
			if t.Kind == invoker.TraceFault {
				faults = append(faults, t.Err)
			}
		}})
		require.NoError(t, err)
		return inv
	}
	think := func(inv *invoker.Invoker) {
		full := `{"full":true,"entities":[{"id":"p","kind":"player","pos":[1,0,0]}]}`
		require.NoError(t, inv.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: []byte(full)}, time.Time{}))
		require.NoError(t, inv.Update(time.Second))
	}
	old := open(only(tree.Idle("old")))
	require.NoError(t, old.HandleEvent(events.Event{Owner: npctest.Town, Name: "npc.spawn", Data: `{"npc":"n","brain":"b","pos":[0,0,0]}`}))
	think(old)
	saved, err := old.Snapshot()
	require.NoError(t, err)

	for _, name := range []string{"main", "renamed"} {
		faults = nil
		patched := open(tree.Always(name, say("fresh"), tree.Idle("new")))
		require.NoError(t, patched.Restore(saved))
		think(patched)
		require.Len(t, faults, 1)
		assert.ErrorContains(t, faults[0], "b.main")
		sent := patched.Commands()
		assert.Equal(t, "fresh", sent[len(sent)-1].Name)
	}
}

func TestBadBrainsAreRefused(t *testing.T) {
	for want, d := range map[string]tree.Def{
		"needs a priority":    tree.New("b"),
		"and a condition":     tree.New("b", tree.When("x", nil, tree.Idle("i"))),
		"range or speed is 0": tree.New("b", only(tree.MoveTo("m", tree.Home, 0))),
		"b.main":              tree.New("b", only(tree.Idle("i")), only(tree.Idle("i"))),
	} {
		_, err := invoker.New([]nodes.Definition{d}, invoker.Config{Now: time.Unix(1e9, 0)})
		assert.ErrorContains(t, err, want)
	}
}

func TestATreeThatFaultsRestsAndOneThatFailsDoesNot(t *testing.T) {
	for faulty, want := range map[bool]int{true: 2, false: 60} {
		runs := 0
		b := tree.New("b", only(tree.Leaf("try", func(*npcai.NPC) nodes.Status {
			if runs++; faulty {
				panic("boom")
			}
			return nodes.Failure
		})))
		z := npctest.New(t, []nodes.Definition{b}, npctest.AllowFaults(), npctest.WithoutRestarts())
		z.Player("p", npcai.Vec{})
		z.Spawn("n", "b", npcai.Vec{})
		z.Advance(15 * time.Second)
		assert.InDelta(t, want, runs, float64(want/30), "faulty: %v", faulty)
	}
}
