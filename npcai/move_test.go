package npcai_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
	"github.com/throughline-engine/throughline/npcai/utility"
)

var route = []npcai.Vec{{X: 100}, {X: 200}, {X: 300}, {X: 400}}

// A walker plays the game for the NPC n, and remembers the last move that it was sent.
type walker struct {
	*npctest.Zone
	t  *testing.T
	id int64
}

func newWalker(t *testing.T, spawn events.Data, defs ...nodes.Definition) *walker {
	z := npctest.New(t, defs)
	z.Player("p", npcai.Vec{Y: 3000})
	z.Spawn("n", "b", npcai.Vec{}, spawn)
	z.SendTo("player.p", "quest.accept", events.Data{"quest": "escort"})
	z.Advance(time.Second)
	return &walker{Zone: z, t: t}
}

// goals takes the X of each move that was sent since the last call.
func (w *walker) goals() (xs []float64) {
	for _, i := range w.Intents() {
		if i.Do == "move" {
			to, err := events.As[npcai.Vec](i.Fields.Get("to"))
			require.NoError(w.t, err)
			xs, w.id = append(xs, to.X), i.Fields.Get("move").Int()
		}
	}
	return xs
}

func (w *walker) isSent(xs ...float64) {
	w.t.Helper()
	require.Equal(w.t, xs, w.goals())
}

func (w *walker) end(name string, id int64) { w.Send(name, events.Data{"npc": "n", "move": id}) }
func (w *walker) arrived()                  { w.Send(npcai.Arrived, events.Data{"npc": "n"}) }
func (w *walker) standAt(x float64)         { w.Sense("n", events.Data{"pos": npcai.Vec{X: x}}) }

func escort(steps ...nodes.Node) nodes.Definition {
	return quest.New("escort", npcai.Claim("lead", "n", func(nodes.Context) string { return "town" },
		nodes.Sequence(quest.Accept("accept"), nodes.Sequence(steps...))))
}

func oneBehavior(b utility.Behavior) utility.Brain {
	b.Score = func(*npcai.NPC) float64 { return 1 }
	return utility.Brain{Name: "b", Behaviors: []string{"only"}, Registry: utility.Registry{"only": b}}
}

// onEachRoute runs a test for each way in which an NPC can walk the route. The first move has been sent.
func onEachRoute(t *testing.T, test func(*testing.T, *walker)) {
	var moves, walks []nodes.Node
	for i, p := range route {
		id := string(rune('a' + i))
		moves, walks = append(moves, tree.MoveTo(id, tree.At(p), 1)), append(walks, npcai.Walk(id, "n", p, 1))
	}
	reached := npcai.NewVar("reached", 0)
	scored := oneBehavior(utility.Behavior{
		Run: func(n *npcai.NPC) time.Duration { n.SetBody(npcai.Move(route[reached.Get(n)], 1)); return time.Hour },
		OnEvent: func(n *npcai.NPC, e npcai.Event) {
			if e.Name == npcai.Arrived {
				reached.Set(n, reached.Get(n)+1)
				n.Wake()
			}
		},
	})
	for name, way := range map[string]struct {
		spawn events.Data
		defs  []nodes.Definition
	}{
		"patrol":  {events.Data{"path": route}, []nodes.Definition{threat.Standard("b")}},
		"tree":    {nil, []nodes.Definition{tree.New("b", tree.Always("walk", moves...))}},
		"utility": {nil, []nodes.Definition{scored}},
		"escort":  {nil, []nodes.Definition{threat.Standard("b"), escort(walks...)}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWalker(t, way.spawn, way.defs...)
			w.isSent(100)
			test(t, w)
		})
	}
}

func TestAStaleMoveIDIsIgnored(t *testing.T) {
	onEachRoute(t, func(_ *testing.T, w *walker) {
		first := w.id
		w.standAt(0) // An id is believed wherever the body is.
		w.end(npcai.Arrived, first)
		w.isSent(200)
		w.end(npcai.Arrived, first)
		w.end(npcai.MoveFailed, first)
		w.Advance(2 * time.Second)
		w.isSent()
		w.end(npcai.Arrived, w.id)
		w.isSent(300)
	})
}

func TestAMoveThatIsSentAgainKeepsItsID(t *testing.T) {
	onEachRoute(t, func(t *testing.T, w *walker) {
		first := w.id
		w.end(npcai.Arrived, first)
		w.isSent(200)
		second := w.id
		for _, again := range []func(){func() { w.Send("resync") }, w.Crash} {
			again()
			w.end(npcai.Arrived, first)
			w.isSent(200)
			assert.Equal(t, second, w.id)
		}
		w.end(npcai.Arrived, second)
		w.isSent(300)
	})
}

func TestARepeatedArrivalWithNoIDSkipsNoWaypoint(t *testing.T) {
	onEachRoute(t, func(_ *testing.T, w *walker) {
		w.Arrive("n", route[0])
		w.arrived()
		w.arrived()
		w.isSent(200)
		w.Advance(time.Second)
		w.isSent(200)
		w.standAt(150)
		w.arrived()
		w.Advance(time.Second)
		w.standAt(195)
		w.isSent(200)
		w.arrived()
		w.isSent(300)
	})
}

func TestAGameThatEchoesNoIDsDoesNotHang(t *testing.T) {
	onEachRoute(t, func(_ *testing.T, w *walker) {
		w.arrived() // It has never sensed the body.
		w.isSent(200)

		w.standAt(120) // It sends the event first, and puts the body on higher ground.
		w.arrived()
		w.Advance(900 * time.Millisecond)
		w.isSent()
		w.Sense("n", events.Data{"pos": npcai.Vec{X: 200, Z: 70}})
		w.isSent(300)

		w.Arrive("n", npcai.Vec{X: 260}) // It stops short.
		w.Advance(time.Second)
		w.isSent(300)
		w.standAt(260.2) // Its physics never quite rests.
		w.arrived()
		w.isSent(400)
	})
}

func TestAnArrivalWithNoIDWaitsForTheFullUpdate(t *testing.T) {
	for report, next := range map[string]string{
		`{"id":"n","pos":[0,0,0]}`: "[100,0,0]", `{"id":"n","pos":[100,0,0]}`: "[200,0,0]", `{"id":"n"}`: "[200,0,0]",
	} {
		brain := tree.New("b", tree.Always("walk", tree.MoveTo("a", tree.At(route[0]), 1), tree.MoveTo("b", tree.At(route[1]), 1)))
		const player = `{"id":"p","kind":"player","pos":[0,0,0]}`
		w := newWire(t, brain)
		w.sense(`{"entities":[` + player + `]}`)
		w.send("npc.spawn", `{"npc":"n","brain":"b","pos":[0,0,0]}`)
		w.pass(time.Second)
		w.restart(brain)
		w.send("arrived", `{"npc":"n"}`)
		w.sense(`{"full":true,"entities":[` + player + "," + report + `]}`)
		sent := w.intents()
		require.Len(t, sent, 1, report)
		assert.Contains(t, sent[0], `"to":`+next, report)
	}
}

func TestAGameThatSendsNoSenseIsBelievedAfterARestart(t *testing.T) {
	idle := tree.New("b", tree.Always("idle", tree.Idle("stand")))
	escort := nodes.Tree("escort", npcai.Claim("claim", "n", func(nodes.Context) string { return "z" }, nodes.Sequence(
		npcai.Walk("a", "n", route[0], 1), npcai.Walk("b", "n", route[1], 1),
	)))
	content := []nodes.Definition{idle, escort}
	play := invokertest.New(t, content, invokertest.WithoutRestarts())
	play.As("zone.z").Send("npc.spawn", events.Data{"npc": "n", "brain": "b", "pos": npcai.Vec{}})
	play.As(invokertest.Player).Start("escort")
	for range 2 {
		play = invokertest.New(t, content, invokertest.WithoutRestarts(), invokertest.From(play.Snapshot()))
		play.As("zone.z").Send("arrived", events.Data{"npc": "n"})
	}
	assert.Equal(t, "success", play.As(invokertest.Player).Result("escort"))
}

func TestACrashGivesNoIDToAnotherGoal(t *testing.T) {
	w := newWalker(t, nil, oneBehavior(utility.Behavior{Run: func(n *npcai.NPC) time.Duration {
		n.SetBody(npcai.Move(n.Entity("p").Pos, 1))
		return time.Second
	}}))
	seen := map[int64]bool{}
	for _, goal := range route {
		w.Player("p", goal)
		w.Crash()
		w.Advance(time.Second)
		assert.Contains(t, w.goals(), goal.X)
		assert.False(t, seen[w.id])
		seen[w.id] = true
	}
}

func TestABlockedMoveIsTriedOnceASecond(t *testing.T) {
	retried := func(step nodes.Node) nodes.Node { return nodes.Forever("again", nodes.Invert(step)) }
	eager := oneBehavior(utility.Behavior{
		Run:     func(n *npcai.NPC) time.Duration { n.SetBody(npcai.Move(route[0], 1)); return time.Hour },
		OnEvent: func(n *npcai.NPC, _ npcai.Event) { n.Wake() },
	})
	for name, c := range map[string]struct {
		defs  []nodes.Definition
		tries int
	}{
		"tree":             {[]nodes.Definition{tree.New("b", tree.Always("walk", tree.MoveTo("a", tree.At(route[0]), 1)))}, 4},
		"a new goal a try": {[]nodes.Definition{tree.New("b", tree.Always("walk", tree.MoveTo("a", tree.Around(50), 1)))}, 5},
		"utility":          {[]nodes.Definition{eager}, 4},
		"escort":           {[]nodes.Definition{threat.Standard("b"), escort(retried(npcai.Walk("a", "n", route[0], 1)))}, 4},
	} {
		for _, echo := range []int64{0, 1} {
			w, tries := newWalker(t, nil, c.defs...), 0
			for range 16 {
				for len(w.goals()) > 0 && tries < 100 {
					tries++
					w.end(npcai.MoveFailed, echo*w.id)
				}
				w.Advance(250 * time.Millisecond)
			}
			assert.Equal(t, c.tries, tries, name)
		}
	}
}

func TestWhatCannotBeAMoveIDIsRejected(t *testing.T) {
	w := newWalker(t, events.Data{"path": route}, threat.Standard("b"))
	w.Commands()
	for _, id := range []any{"first", 1.5, -1, 1 << 31} {
		w.Send(npcai.Arrived, events.Data{"npc": "n", "move": id})
		sent := w.Commands()
		require.Len(t, sent, 1, id)
		assert.Contains(t, sent[0].Data.Get("reason").Text(), `"move"`)
	}
	w.isSent(100)
}

func TestMovesThatLeadNowhereDoNotFloodTheGame(t *testing.T) {
	to := func(id string, x float64) nodes.Node { return tree.MoveTo(id, tree.At(npcai.Vec{X: x}), 1) }
	const blocked = 100
	for name, c := range map[string]struct {
		step   nodes.Node
		sensed bool
		moves  int
	}{
		"one goal":                  {to("a", 5), true, 6},
		"one goal and no sense":     {to("a", 5), false, 7},
		"a new goal each time":      {tree.MoveTo("a", tree.Around(5), 1), true, 6},
		"a blocked goal in between": {nodes.Sequence(nodes.Invert(to("a", blocked)), to("b", 5)), true, 12},
	} {
		for _, echo := range []int64{0, 1} {
			if echo == 0 && c.sensed { // Such an arrival is doubted, which is a pause already.
				continue
			}
			w, moves := newWalker(t, nil, tree.New("b", tree.Always("walk", c.step))), 0
			if c.sensed {
				w.standAt(0)
			}
			for range 16 {
				for goals := w.goals(); len(goals) > 0 && moves < 100; goals = w.goals() {
					if moves++; goals[0] == blocked {
						w.end(npcai.MoveFailed, echo*w.id)
					} else {
						w.end(npcai.Arrived, echo*w.id)
					}
				}
				w.Advance(250 * time.Millisecond)
			}
			assert.Equal(t, c.moves, moves, name)
		}
	}
}

func TestAnNPCThatKeepsArrivingMayLeaveAtOnce(t *testing.T) {
	w := newWalker(t, nil, tree.New("b",
		tree.When("flee", tree.Threatened, tree.MoveTo("away", tree.At(route[1]), 1)),
		tree.Always("stay", tree.MoveTo("post", tree.At(route[0]), 1)),
	).Remembers(5000))
	for range 4 {
		w.isSent(100)
		w.end(npcai.Arrived, w.id)
	}
	w.isSent()
	w.Send(npcai.Attacked, events.Data{"target": "n", "attacker": "p", "damage": 1})
	w.isSent(200)
}
