package npcai_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// ownBrain is a brain of any mind.
type ownBrain npcai.Brain

func (b ownBrain) Define(r nodes.Registry) { npcai.Register(r, npcai.Brain(b)) }

func brainOf(name string, newMind func() npcai.Mind) ownBrain {
	return ownBrain{Name: name, Style: "own", NewMind: newMind}
}

// idle is the methods of a mind that does nothing.
type idle struct{}

func (idle) Think(*npcai.NPC) time.Duration { return time.Second }
func (idle) Handle(*npcai.NPC, npcai.Event) {}
func (idle) State() string                  { return "" }

// A fragileMind counts its events, and panics in the method that breaks names.
type fragileMind struct {
	idle
	count  int
	breaks *string
}

func (m *fragileMind) enter(method string) {
	if *m.breaks == method {
		panic("broken " + method)
	}
}

func (m *fragileMind) Handle(n *npcai.NPC, _ npcai.Event) { m.count++; n.Touch() }
func (m *fragileMind) State() string                      { m.enter("State"); return fmt.Sprint(m.count) }
func (m *fragileMind) Requesting() bool                   { m.enter("Requesting"); return true }

func (m *fragileMind) MarshalJSON() ([]byte, error) {
	m.enter("MarshalJSON")
	return json.Marshal(m.count)
}

func (m *fragileMind) UnmarshalJSON(text []byte) error {
	m.enter("UnmarshalJSON")
	return json.Unmarshal(text, &m.count)
}

// fragileTown has the NPC "a", whose methods can be broken, and the sound NPC "b".
func fragileTown(t *testing.T) (w *wire, defs []nodes.Definition, breaks *string) {
	breaks = new(string)
	fragile := func(breaks *string) func() npcai.Mind {
		return func() npcai.Mind {
			m := &fragileMind{breaks: breaks}
			m.enter("NewMind")
			return m
		}
	}
	defs = []nodes.Definition{brainOf("fragile", fragile(breaks)), brainOf("sound", fragile(new(string)))}
	w = newWire(t, defs...)
	w.send(npcai.Spawned, `{"npc":"a","brain":"fragile","pos":[0,0,0]}`)
	w.send(npcai.Spawned, `{"npc":"b","brain":"sound","pos":[0,0,0]}`)
	w.restart(defs...)
	return w, defs, breaks
}

func (w *wire) states() (states []string) {
	for _, n := range w.npcs() {
		states = append(states, n.State)
	}
	return states
}

func TestAPanicInSavingKeepsTheLastGoodSave(t *testing.T) {
	w, defs, breaks := fragileTown(t)
	*breaks = "MarshalJSON"
	w.send("npc.event", `{"npc":"a","name":"poke"}`)
	w.send("npc.event", `{"npc":"b","name":"poke"}`)
	w.inv.Flush()
	w.pass(0)
	assert.ErrorContains(t, errors.Join(w.faults...), `save npc "a": panic: broken MarshalJSON`)
	w.restart(defs...)
	assert.Equal(t, []string{"1", "2"}, w.states())
}

func TestAPanicInLoadingSetsThatNPCAside(t *testing.T) {
	for _, method := range []string{"NewMind", "UnmarshalJSON"} {
		w, defs, breaks := fragileTown(t)
		*breaks = method
		w.restart(defs...)
		assert.Equal(t, []string{"SET_ASIDE", "1"}, w.states())
		assert.ErrorContains(t, errors.Join(w.faults...), "broken "+method)
		*breaks = ""
		w.restart(defs...)
		assert.Equal(t, []string{"1", "1"}, w.states())
	}
}

func TestAPanicInAnotherMethodCostsOnlyThatNPC(t *testing.T) {
	w, _, breaks := fragileTown(t)
	*breaks = "NewMind"
	w.send(npcai.Spawned, `{"npc":"b","brain":"fragile","pos":[0,0,0]}`)
	assert.Contains(t, w.commands(), events.EventRejected)
	assert.Equal(t, []string{"1", "1"}, w.states(), "a spawn that fails leaves the earlier NPC")

	*breaks = "Requesting"
	w.send(events.Reply, `{"to":"1","ok":true}`)
	assert.Equal(t, []string{"1", "2"}, w.states())

	*breaks = "State"
	assert.Equal(t, []string{"FAULTED", "2"}, w.states())
}

func TestDefaultsAreNotShared(t *testing.T) {
	visits, route := npcai.NewVar("visits", map[string]int{}), npcai.NewVar("route", []string{"inn"})
	factions := map[string]map[string]npcai.Attitude{"guards": {"orcs": npcai.Hostile}}
	thinks := 0
	z := npctest.New(t, []nodes.Definition{npcai.Settings{Factions: factions}, probe{name: "probe", think: func(n *npcai.NPC) {
		if thinks++; !n.Load("route").IsNil() {
			return
		}
		assert.Empty(t, visits.Get(n))
		assert.Equal(t, []string{"inn"}, route.Get(n))
		assert.Equal(t, npcai.Hostile, n.Settings().Factions["guards"]["orcs"])
		visits.Get(n)["p1"]++
		route.Get(n)[0] = "gate"
		route.Set(n, nil)
		assert.Empty(t, route.Get(n), "an emptied list does not bring the default back")
	}}}, npctest.WithoutRestarts())
	clear(factions["guards"])
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Spawn("w2", "probe", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(time.Second)
	require.GreaterOrEqual(t, thinks, 2)
}

func TestADefaultReadsAsItWasWritten(t *testing.T) {
	type patrol struct {
		Stops []string
		pace  int
	}
	loot, round := npcai.NewVar("loot", events.Data{"gold": 3, "items": []string{"rope"}}), npcai.NewVar("round", patrol{[]string{"inn"}, 2})
	mood := npcai.NewVar("mood", events.List(events.String("calm")))
	thinks := 0
	z := npctest.New(t, []nodes.Definition{probe{name: "probe", think: func(n *npcai.NPC) {
		thinks++
		assert.Equal(t, events.Data{"gold": 3, "items": []string{"rope"}}, loot.Get(n))
		assert.Equal(t, patrol{[]string{"inn"}, 2}, round.Get(n))
		assert.Equal(t, `["calm"]`, mood.Get(n).String())
		round.Get(n).Stops[0] = "gate"
	}}}, npctest.WithoutRestarts())
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Spawn("w2", "probe", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(time.Second)
	require.GreaterOrEqual(t, thinks, 2)
}

func TestADefaultOfPlainValuesIsReadWithoutAllocating(t *testing.T) {
	type post struct {
		Name  string
		At    npcai.Vec
		Hours [2]int
		Stops []string
	}
	gate := post{Name: "gate", At: npcai.Vec{X: 3}, Hours: [2]int{6, 18}}
	v := npcai.NewVar("post", gate)
	var got post
	var allocations float64
	z := npctest.New(t, []nodes.Definition{probe{name: "probe", think: func(n *npcai.NPC) {
		allocations = testing.AllocsPerRun(100, func() { got = v.Get(n) })
	}}}, npctest.WithoutRestarts())
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(time.Second)
	assert.Equal(t, gate, got)
	assert.Zero(t, allocations)
}

func TestTheZeroVarIsAVariableWithNoName(t *testing.T) {
	var v npcai.Var[int]
	var got []int
	z := npctest.New(t, []nodes.Definition{v, probe{name: "probe", think: func(n *npcai.NPC) {
		before := v.Get(n)
		v.Set(n, 7)
		got = []int{before, v.Get(n), int(n.Load("").Int())}
		v.Unset(n)
	}}}, npctest.WithoutRestarts())
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(time.Second)
	assert.Equal(t, []int{0, 7, 7}, got)
}

type idMind struct {
	idle
	Any    any
	Hashes []uint64
}

func (m *idMind) State() string { return fmt.Sprint(m.Any, m.Hashes) }

func (m *idMind) Handle(*npcai.NPC, npcai.Event) {
	m.Any, m.Hashes = int64(76561198000000001), []uint64{1 << 63, 14000000000000000000, 14000000000000000001}
}

func TestAMindKeepsEveryDigit(t *testing.T) {
	brain := brainOf("b", func() npcai.Mind { return &idMind{} })
	w := spawned(t, brain)
	want := []string{"76561198000000001 [9223372036854775808 14000000000000000000 14000000000000000001]"}
	w.restart(brain)
	assert.Equal(t, want, w.states())

	brain.Version = 2
	w.restart(brain, npcai.Migration{Brain: "b", From: 1, Mind: func(saved events.Value) events.Value { return saved }})
	assert.Equal(t, want, w.states())
	assert.Empty(t, w.faults)
}

type stockMind struct {
	idle
	Stock map[string]int
}

func (m *stockMind) State() string                  { return fmt.Sprint(m.Stock) }
func (m *stockMind) Handle(*npcai.NPC, npcai.Event) { delete(m.Stock, "sword") }

func TestARestoreBringsNoDefaultEntryBack(t *testing.T) {
	brain := brainOf("b", func() npcai.Mind { return &stockMind{Stock: map[string]int{"sword": 1, "rope": 2}} })
	w := spawned(t, brain)
	w.restart(brain)
	assert.Equal(t, []string{"map[rope:2]"}, w.states())
}

type forgetfulMind struct {
	idle
	grudge string
}

func TestAMindThatSavesNothingIsAWarning(t *testing.T) {
	w := newWire(t, brainOf("b", func() npcai.Mind { return &forgetfulMind{grudge: "p1"} }), brainOf("c", func() npcai.Mind { return &idle{} }))
	require.Len(t, w.inv.Warnings(), 1)
	assert.ErrorContains(t, w.inv.Warnings()[0], "brain b: npcai_test.forgetfulMind saves nothing")
}
