package npcai_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestSightIsUnclearUntilAnsweredAndAskedAgainWhenStale(t *testing.T) {
	var sees bool
	z := town(t, func(n *npcai.NPC) { sees = n.Sees(n.Entity("p1")) }, npctest.WithoutRestarts())
	z.Advance(time.Second)
	assert.False(t, sees)
	assert.Equal(t, []string{"w1 check_sight p1"}, doings(z))

	z.Sight("w1", "p1", true)
	z.Advance(time.Second)
	assert.True(t, sees)
	assert.Empty(t, doings(z))
	z.Advance(time.Second)
	assert.True(t, sees, "the last answer stands meanwhile")
	assert.Equal(t, []string{"w1 check_sight p1"}, doings(z))
}

func TestAttitudesAndAttackRules(t *testing.T) {
	factions := map[string]map[string]npcai.Attitude{"red": {"blue": npcai.Hostile}}
	levelled := func(_, target *npcai.Entity) bool { return target.Level > 5 }
	for name, c := range map[string]struct {
		fields   events.Data
		rule     func(attacker, target *npcai.Entity) bool
		attitude npcai.Attitude
		allowed  bool
	}{
		"a stranger":            {nil, nil, npcai.Neutral, true},
		"its own attitude":      {events.Data{"attitude": "Friendly"}, nil, npcai.Friendly, true},
		"faction over attitude": {events.Data{"attitude": "friendly", "faction": "blue"}, nil, npcai.Hostile, true},
		"standing over faction": {events.Data{"faction": "blue", "standing": events.Data{"red": "revered"}}, nil, npcai.Revered, true},
		"one faction":           {events.Data{"faction": "red"}, nil, npcai.Neutral, false},
		"unattackable":          {events.Data{"attackable": false}, nil, npcai.Neutral, false},
		"dead":                  {events.Data{"health": 0}, nil, npcai.Neutral, false},
		"its pet":               {events.Data{"master": "w1", "level": 9}, levelled, npcai.Neutral, false},
		"a rule forbids":        {events.Data{"level": 5}, levelled, npcai.Neutral, false},
		"a rule allows":         {events.Data{"level": 6, "faction": "red"}, levelled, npcai.Neutral, true},
	} {
		var got []any
		z := npctest.New(t, []nodes.Definition{
			npcai.Settings{Factions: factions, MayAttack: c.rule},
			probe{name: "probe", think: func(n *npcai.NPC) { got = []any{n.Attitude(n.Entity("x")), n.MayAttack(n.Entity("x"))} }},
		})
		z.Spawn("w1", "probe", npcai.Vec{}, events.Data{"faction": "red"})
		z.Sense("x", events.Data{"kind": "player", "pos": npcai.Vec{}}, c.fields)
		z.Advance(time.Second)
		assert.Equal(t, []any{c.attitude, c.allowed}, got, name)
	}
}

func TestSpeechAndHealsReachThoseConcerned(t *testing.T) {
	z := town(t, nil)
	z.Spawn("far", "probe", npcai.Vec{X: 518})
	z.Spawn("edge", "probe", npcai.Vec{X: 517})
	z.Send(npcai.Speech, events.Data{"speaker": "p1", "text": "hello"})
	hit(z, "far", "p1")
	z.Send(npcai.Healed, events.Data{"target": "p1", "healer": "p1", "amount": 3})
	assert.Equal(t, "speech", z.NPC("edge").State)
	assert.Equal(t, "attacked healed", z.NPC("far").State)
}

func TestSleepAndWaking(t *testing.T) {
	far := npcai.Vec{X: 1e6}
	for name, c := range map[string]struct {
		act   func(*npctest.Zone)
		awake bool
	}{
		"nothing":               {func(*npctest.Zone) {}, false},
		"a player out of range": {func(z *npctest.Zone) { z.Player("p1", npcai.Vec{X: -6001}) }, false},
		"a player in range":     {func(z *npctest.Zone) { z.Player("p1", npcai.Vec{X: -6000}) }, true},
		"another body":          {func(z *npctest.Zone) { z.Sense("rat", events.Data{"pos": npcai.Vec{}}) }, false},
		"carried to a player":   {func(z *npctest.Zone) { z.Sense("w1", events.Data{"pos": far}) }, true},
		"a hit from afar":       {func(z *npctest.Zone) { hit(z, "w1", "p1") }, true},
		"a threat with no Wake": {func(z *npctest.Zone) {
			z.Send(npcai.Provoked, events.Data{"npc": "w1", "source": "p1", "amount": 1})
		}, true},
	} {
		thinks := 0
		z := town(t, func(*npcai.NPC) { thinks++ }, npctest.WithoutRestarts())
		z.Advance(2 * time.Second)
		z.Player("p1", far)
		z.Advance(time.Hour)
		assert.Equal(t, 2, thinks, name)
		c.act(z)
		z.Advance(3 * time.Second)
		assert.Equal(t, c.awake, thinks >= 5, name)
		assert.Equal(t, c.awake, thinks > 2, name)
	}
}

func TestAWorldAtPeaceCommitsNothing(t *testing.T) {
	steps := 0
	z := town(t, func(n *npcai.NPC) {
		steps++
		n.SetBody(npcai.Move(npcai.Vec{X: n.Rand().Float64()}, 1))
	}, npctest.WithoutRestarts())
	commits := z.Commits()
	for i := range 60 {
		z.Player("p1", npcai.Vec{X: float64(i)})
		z.Sense("w1", events.Data{"pos": npcai.Vec{Y: float64(i)}})
		z.Advance(time.Second)
	}
	assert.Equal(t, 60, steps)
	assert.Len(t, z.Intents(), 60)
	assert.Equal(t, commits, z.Commits())
}
