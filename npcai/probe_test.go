package npcai_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// A probe is a style that attacks its first threat, lists the events that it has
// had as its state, and lets a test look through its eyes at each think.
type probe struct {
	name, style string
	version     uint64
	think       func(*npcai.NPC)
}

func (p probe) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{
		Name: p.name, Style: "probe" + p.style, Version: p.version,
		NewMind: func() npcai.Mind { return &probeMind{think: p.think} },
	})
}

type probeMind struct {
	Heard []string
	think func(*npcai.NPC)
}

func (m *probeMind) Think(n *npcai.NPC) time.Duration {
	if threats := n.Threats(); len(threats) > 0 {
		n.SetTarget(threats[0].ID)
		n.SetBody(npcai.Attack(n.Target()))
	} else {
		n.Stop()
	}
	if m.think != nil {
		m.think(n)
	}
	return time.Second
}

func (m *probeMind) Handle(n *npcai.NPC, e npcai.Event) {
	if e.Name == npcai.Spawned {
		return
	}
	m.Heard = append(m.Heard, e.Name)
	n.Touch()
	switch e.Name {
	case npcai.Provoked: // with no Wake
		n.AddThreat(e.Source, e.Amount)
		return
	case npcai.Attacked:
		n.AddThreat(e.Source, e.Amount)
	case npcai.Died:
		if e.Target == n.Name() && n.Spawn().Template != "" {
			n.RespawnAfter(time.Minute)
		}
	case "explode":
		panic("boom")
	}
	n.Wake()
}

func (m *probeMind) State() string { return strings.Join(m.Heard, " ") }

// town has the NPC w1 and the player p1, five units apart.
func town(t *testing.T, think func(*npcai.NPC), options ...npctest.Option) *npctest.Zone {
	z := npctest.New(t, []nodes.Definition{probe{name: "probe", think: think}, probe{name: "other"}}, options...)
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5})
	return z
}

func hit(z *npctest.Zone, npc, attacker string) {
	z.Send(npcai.Attacked, events.Data{"target": npc, "attacker": attacker, "damage": 7, "critical": 3})
}

func doings(z *npctest.Zone) (said []string) {
	for _, i := range z.Intents() {
		said = append(said, strings.TrimSpace(i.NPC+" "+i.Do+" "+i.Fields.Get("target").Text()))
	}
	return said
}

// A wire is a zone as the game meets it, for what npctest does on a test's behalf.
type wire struct {
	testing.TB
	inv    *invoker.Invoker
	faults []error
}

func newWire(t testing.TB, defs ...nodes.Definition) *wire {
	w := &wire{TB: t}
	w.open(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), defs)
	return w
}

func (w *wire) open(now time.Time, defs []nodes.Definition) {
	var err error
	w.inv, err = invoker.New(defs, invoker.Config{Now: now, Trace: func(t invoker.Trace) {
		if t.Kind == invoker.TraceFault {
			w.faults = append(w.faults, t.Err)
		}
	}})
	require.NoError(w, err)
}

func (w *wire) restart(defs ...nodes.Definition) {
	saved, err := w.inv.Snapshot()
	require.NoError(w, err)
	w.open(w.inv.Now(), defs)
	require.NoError(w, w.inv.Restore(saved))
	w.pass(0)
}

func (w *wire) send(name, data string) {
	require.NoError(w, w.inv.HandleEvent(events.Event{Owner: npctest.Town, Name: name, Data: events.Body(data)}))
}

func (w *wire) try(message string) error {
	return w.inv.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: []byte(message)}, time.Time{})
}

func (w *wire) sense(message string) { require.NoError(w, w.try(message)) }
func (w *wire) pass(d time.Duration) { require.NoError(w, w.inv.Update(d)) }

func (w *wire) commands() (names []string) {
	for _, c := range w.inv.Commands() {
		names = append(names, c.Name)
	}
	return names
}

func (w *wire) intents() (messages []string) {
	for _, m := range w.inv.Live() {
		messages = append(messages, string(m.Data))
	}
	return messages
}

func (w *wire) npcs() []npcai.Listed {
	text, err := w.inv.Query(npctest.Town, "npcs")
	require.NoError(w, err)
	var listing npcai.Listing
	require.NoError(w, json.Unmarshal(text, &listing))
	return listing.NPCs
}
