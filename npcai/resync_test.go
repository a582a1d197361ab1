package npcai_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestAZoneThatMayBeBlindAsksForAFullUpdate(t *testing.T) {
	for name, blind := range map[string]func(*lookout){
		"a reset":               func(l *lookout) { l.send("reset", `{}`) },
		"a newcomer of no kind": func(l *lookout) { l.sense(`{"entities":[{"id":"p1","pos":[1,0,0]}]}`) },
		"a threat never sensed": func(l *lookout) { l.send(npcai.Attacked, `{"target":"w1","attacker":"x","damage":1}`) },
		"a master never sensed": func(l *lookout) { l.send(npcai.Spawned, `{"npc":"h","brain":"probe","pos":[0,0,0],"master":"x"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLookout(t)
			blind(l)
			l.pass(3 * time.Second)
			assert.Equal(t, resync, l.commands())
			l.sense(`{"full":true,"entities":[` + p0 + `]}`)
			l.pass(time.Minute)
			assert.Empty(t, l.commands())
			for _, n := range l.npcs() {
				assert.Empty(t, n.Threat)
			}
		})
	}
}

func TestAThreatSensedSoonAfterAsksForNothing(t *testing.T) {
	z := town(t, nil, npctest.WithoutRestarts())
	hit(z, "w1", "p2")
	z.Advance(2 * time.Second)
	z.Player("p2", npcai.Vec{})
	z.Advance(10 * time.Second)
	assert.Empty(t, z.Commands())
}

func TestAHoldingZoneAsksAgainLessAndLessOften(t *testing.T) {
	l := newLookout(t)
	l.restart(l.brain)
	var asked []int
	for second := range 2000 {
		if len(l.commands()) > 0 {
			asked = append(asked, second)
		}
		l.pass(time.Second)
	}
	assert.Equal(t, []int{0, 5, 15, 35, 75, 155, 315}, asked)
	assert.Empty(t, l.intents())
	l.sense(`{}`)
	assert.Equal(t, resync, l.commands(), "the game is back")
}

func TestAFullUpdateAfterAGapDropsNobody(t *testing.T) {
	l := newLookout(t)
	l.sense(`{"seq":1,"entities":[` + at("a", 1) + `]}`)
	l.sense(`{"seq":3,"full":true,"entities":[` + p0 + `,` + at("b", 2) + `]}`)
	assert.Equal(t, []string{"a", "b"}, l.sees())
	assert.Equal(t, resync, l.commands())
	l.sense(`{"seq":1,"full":true,"entities":[` + p0 + `,` + at("b", 2) + `]}`)
	assert.Equal(t, []string{"b"}, l.sees(), "a sequence that starts again has no gap")
}

func TestALateDeathLeavesNewerHealthAlone(t *testing.T) {
	l := newLookout(t)
	l.sense(`{"entities":[` + at("a", 1) + `,` + at("b", 2) + `]}`)
	l.send(npcai.Attacked, `{"target":"w1","attacker":"a","damage":5}`)
	later := invoker.LiveMessage{Owner: npctest.Town, Data: []byte(`{"entities":[{"id":"a","health":1},` + at("b", 3) + `]}`)}
	require.NoError(t, l.inv.HandleLive(later, l.inv.Now().Add(time.Second)))
	l.send(npcai.Died, `{"entity":"a"}`)
	l.send(npcai.Died, `{"entity":"b"}`)
	assert.Empty(t, l.npcs()[0].Threat)
	assert.Equal(t, []string{"a"}, l.sees())
}

func TestALongHoldTellsFightersThatTheyResume(t *testing.T) {
	for hold, heard := range map[time.Duration]string{time.Second: "attacked", 30 * time.Second: "attacked resumed"} {
		l := newLookout(t)
		l.send(npcai.Attacked, `{"target":"w1","attacker":"p0","damage":5}`)
		l.restart(l.brain)
		l.pass(hold)
		l.sense(`{"full":true,"entities":[` + p0 + `]}`)
		assert.Equal(t, heard, l.npcs()[0].State)
	}
}

func TestThinksInACrowdCountForMore(t *testing.T) {
	turn := func(players int) (thinks int) {
		w := newWire(t, probe{name: "probe", think: func(n *npcai.NPC) { thinks++; n.Near(100, npcai.Players) }})
		for i := range 100 {
			w.send(npcai.Spawned, fmt.Sprintf(`{"npc":"w%d","brain":"probe","pos":[0,0,0]}`, i))
		}
		for i := range players {
			w.sense(fmt.Sprintf(`{"entities":[{"id":"p%d","kind":"player","pos":[1,0,0]}]}`, i))
		}
		_, err := w.inv.Think(w.inv.Now().Add(time.Second), 100)
		require.NoError(t, err)
		return thinks
	}
	assert.Equal(t, 100, turn(1))
	assert.Equal(t, 2, turn(800))
}
