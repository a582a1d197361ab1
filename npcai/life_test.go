package npcai_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestWhoeverLeavesComesOffThreatLists(t *testing.T) {
	for name, c := range map[string]struct {
		leave func(*npctest.Zone)
		heard string
	}{
		"gone":      {func(z *npctest.Zone) { z.Gone("w2") }, npcai.Gone},
		"despawned": {func(z *npctest.Zone) { z.Send(npcai.Removed, events.Data{"npc": "w2"}) }, npcai.Gone},
		"died":      {func(z *npctest.Zone) { z.Send(npcai.Died, events.Data{"entity": "w2"}) }, npcai.Died},
		"no health": {func(z *npctest.Zone) { z.Sense("w2", events.Data{"health": 0}) }, npcai.Died},
	} {
		t.Run(name, func(t *testing.T) {
			z := town(t, nil)
			z.Spawn("w2", "other", npcai.Vec{X: 1})
			hit(z, "w1", "w2")
			assert.EqualValues(t, 10, z.NPC("w1").Threat[0].Base)
			c.leave(z)
			assert.Equal(t, []string{"w1 attack w2", "w1 stop"}, doings(z))
			assert.Equal(t, npcai.Listed{ID: "w1", Brain: "probe", State: "attacked " + c.heard, Threat: []npcai.ListedThreat{}}, z.NPC("w1"))
		})
	}
}

func TestTheDeadDoNothingUntilSpawnedAgain(t *testing.T) {
	z := town(t, nil)
	hit(z, "w1", "p1")
	z.Send(npcai.Died, events.Data{"entity": "w1", "killer": "p1"})
	hit(z, "w1", "p1")
	z.Advance(3 * time.Second)
	assert.Equal(t, []string{"w1 attack p1"}, doings(z))
	assert.Equal(t, "DEAD", z.NPC("w1").State)
	assert.Empty(t, z.NPC("w1").Threat)

	z.Spawn("w1", "other", npcai.Vec{})
	hit(z, "w1", "p1")
	assert.Equal(t, []string{"w1 attack p1"}, doings(z))
	assert.Equal(t, "attacked", z.NPC("w1").State)
}

func TestARespawnOutlastsTheCorpseAndACrash(t *testing.T) {
	z := town(t, nil)
	z.Spawn("g1", "probe", npcai.Vec{X: 9}, events.Data{"template": "guard"})
	z.Send(npcai.Died, events.Data{"entity": "g1"})
	z.Send(npcai.Removed, events.Data{"npc": "g1"})
	z.Crash()
	z.Commands()
	z.Advance(59 * time.Second)
	assert.Empty(t, z.Commands())
	z.Advance(2 * time.Minute)
	commands := z.Commands()
	require.Len(t, commands, 1)
	assert.Equal(t, "npc.create", commands[0].Name)
	assert.JSONEq(t, `{"npc":"g1","template":"guard","pos":[9,0,0]}`, string(commands[0].Data))
}

func TestDespawnAndResetOutlastACrash(t *testing.T) {
	for _, name := range []string{npcai.Removed, "reset"} {
		z := town(t, nil)
		hit(z, "w1", "p1")
		z.Send(name, events.Data{"npc": "w1"})
		z.Advance(2 * time.Second)
		z.Commands()
		z.Crash()
		assert.Zero(t, z.NPC("w1"))
		assert.Equal(t, []string{"w1 attack p1"}, doings(z))
		assert.Empty(t, z.Commands(), "an empty zone asks for no full update")
	}
}

func TestAPushedBrainRunsForItsTimeAndTheFightResumes(t *testing.T) {
	z := town(t, nil)
	hit(z, "w1", "p1")
	z.Send("brain.push", events.Data{"npc": "w1", "brain": "other", "seconds": 2.5, "caster": "p1"})
	z.Advance(time.Second)
	assert.Equal(t, []string{"w1 attack p1", "w1 stop"}, doings(z))
	z.Crash()
	z.Advance(1499 * time.Millisecond)
	assert.Equal(t, "other", z.NPC("w1").Brain)
	assert.Empty(t, z.NPC("w1").Threat)
	z.Intents()

	z.Advance(time.Millisecond)
	assert.Equal(t, []string{"w1 attack p1"}, doings(z))
	assert.Equal(t, "attacked resumed", z.NPC("w1").State)
	assert.EqualValues(t, 10, z.NPC("w1").Threat[0].Base)
}

func TestAPanickingMindRestsAndOthersGoOn(t *testing.T) {
	thinks := 0
	z := town(t, func(*npcai.NPC) { thinks++; panic("boom") }, npctest.AllowFaults(), npctest.WithoutRestarts())
	z.Spawn("w2", "other", npcai.Vec{})
	z.Advance(15 * time.Second)
	assert.Equal(t, 2, thinks)
	require.ErrorContains(t, errors.Join(z.Faults()...), `npc "w1" with brain probe: panic: boom`)

	z.Send("npc.event", events.Data{"npc": "w2", "name": "explode"})
	require.ErrorContains(t, errors.Join(z.Faults()...), `npc "w2" with brain other`)
	hit(z, "w2", "p1")
	assert.Equal(t, []string{"w2 attack p1"}, doings(z))
}

func TestAnNPCThatFitsNoBrainIsSetAsideUntilOneFits(t *testing.T) {
	brain := probe{name: "probe", version: 2}
	for reason, patched := range map[string]probe{
		`no brain is named "probe"`: {name: "renamed"},
		"was saved in the style":    {name: "probe", version: 2, style: "2"},
		"was saved by version 2":    {name: "probe"},
	} {
		w := newWire(t, brain)
		w.send(npcai.Spawned, spawnW1)
		w.send(npcai.Attacked, `{"target":"w1","attacker":"p1","damage":5}`)
		before := w.npcs()

		w.restart(patched)
		assert.Equal(t, "SET_ASIDE", w.npcs()[0].State)
		require.ErrorContains(t, errors.Join(w.faults...), reason)
		w.restart(brain)
		assert.Equal(t, before, w.npcs())

		w.restart(patched)
		w.send(npcai.Removed, `{"npc":"w1"}`)
		w.restart(brain)
		assert.Empty(t, w.npcs())
	}
}

func TestBadEventsAreRejectedAndChangeNothing(t *testing.T) {
	for _, c := range [][3]string{
		{npcai.Spawned, `{"npc":"w1","brain":"nope","pos":[0,0,0]}`, `unknown brain "nope"`},
		{npcai.Spawned, `{"npc":"w1","brain":"probe"}`, `"pos"`},
		{npcai.Spawned, `{"npc":"","brain":"probe","pos":[0,0,0]}`, "an id must be"},
		{npcai.Spawned, `{"npc":"w1","brain":"probe","pos":[0,0,0],"level":-3}`, "level is -3"},
		{npcai.Spawned, `{"npc":"w1","brain":"probe","pos":[0,0,0],"path":[[1e30,0,0]]}`, "is beyond"},
		{npcai.Removed, `{"npc":"w9"}`, `unknown npc "w9"`},
		{npcai.Arrived, `{"npc":"w9"}`, `unknown npc "w9"`},
		{npcai.Attacked, `{"target":"w1","attacker":"p1","damage":-1}`, `"damage" is -1`},
		{npcai.Provoked, `{"npc":"w1","source":"p1","amount":1e30}`, `"amount" is 1e+30`},
		{npcai.PetOrder, `{"npc":"w1","stance":"sulky"}`, "want one of passive"},
		{npcai.PetOrder, `{"npc":"w1","walk":"GoTarget"}`, `"target"`},
		{npcai.Passive, `{"npc":"w1"}`, `"on"`},
		{"brain.push", `{"npc":"w1","brain":"probe","seconds":0}`, `"seconds" is 0`},
		{"npc.event", `{"npc":"w1","name":"died"}`, "the zone's own"},
		{"npc.event", `{"npc":"w1","name":"howl","data":[1]}`, `field "data": want an object, got a list`},
		{"zone.facts", `{"facts":"rain"}`, `field "facts": want an object, got a string`},
		{npcai.Spawned, `{"npc":"w1","brain":"probe","pos":{"x":1}}`, `field "pos": want [x, y, z], got {"x":1}`},
	} {
		w := newWire(t, probe{name: "probe"})
		w.send(npcai.Spawned, spawnW1)
		w.send(npcai.Attacked, `{"target":"w1","attacker":"p1","damage":5}`)
		before := w.npcs()
		w.send(c[0], c[1])
		commands := w.inv.Commands()
		require.Len(t, commands, 1, c[1])
		assert.Equal(t, events.EventRejected, commands[0].Name)
		assert.Contains(t, commands[0].Data.Get("reason").Text(), c[2])
		assert.Equal(t, before, w.npcs())
	}
}
