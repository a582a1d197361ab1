package npcai_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// onOtherGoroutines gives every zone of a round a goroutine, whatever the number of cores.
func onOtherGoroutines(most int, work func()) {
	var all sync.WaitGroup
	for range most {
		all.Go(work)
	}
	all.Wait()
}

// playZones returns all that a seeded play of many zones sends, traces and saves.
func playZones(t *testing.T, seed uint64, parallel func(int, func())) (log []string) {
	// A brain that is not listed as parallel may share this between zones, with no lock.
	shared := 0
	inv, err := invoker.New(append(definitions.All(),
		probe{name: "sharer", think: func(n *npcai.NPC) { shared++; n.Scope().Emit("count", events.Data{"n": shared}) }},
		probe{name: "moody", think: func(n *npcai.NPC) {
			switch n.Do(npcai.Intent{Do: "sigh"}); n.Rand().IntN(8) {
			case 0:
				panic("boom")
			case 1:
				n.Do(npcai.Move(npcai.Vec{X: 2 * npcai.MaxCoordinate}, 1))
			case 2:
				n.Scope().Send("player.1", "whisper", events.Data{"from": n.Name()})
			case 3:
				n.Dismiss()
			}
		}},
		npcai.Parallel{Brains: []string{"moody"}},
	), invoker.Config{Now: time.Unix(2e9, 0), Parallel: parallel, Trace: func(tr invoker.Trace) {
		log = append(log, fmt.Sprint(tr.Kind, tr.Owner, tr.Event.Name, tr.Err))
	}})
	require.NoError(t, err)

	const zones, npcs = 8, 12
	random := rand.New(rand.NewPCG(seed, 0))
	brains := []string{"wolf", "bandit", "archer", "utility_guard", "moody", "moody", "rabbit", "mira", "sharer"}
	zone := func(i int) events.Owner { return events.Owner(fmt.Sprint("zone.z", i)) }
	send := func(z int, name, format string, args ...any) {
		require.NoError(t, inv.HandleEvent(events.Event{Owner: zone(z), Name: name, Data: events.Body(fmt.Sprintf(format, args...))}))
	}
	for z := range zones {
		for n := range npcs { // Half of the zones have only parallel brains, and one has none.
			from := [][]string{brains[:7], brains, brains[:7], brains}[z%4]
			if z == 3 {
				from = brains[7:]
			}
			send(z, npcai.Spawned, `{"npc":"n%d","brain":%q,"pos":[%d,0,0]}`, n, from[random.IntN(len(from))], random.IntN(60))
		}
	}
	for range 30 {
		for z := range zones {
			sense := fmt.Appendf(nil, `{"entities":[{"id":"p","kind":"player","attitude":"hostile","pos":[%d,3,0]}],"sight":[{"from":"n%d","to":"p","clear":true}]}`,
				random.IntN(60), random.IntN(npcs))
			require.NoError(t, inv.HandleLive(invoker.LiveMessage{Owner: zone(z), Data: sense}, time.Time{}))
		}
		send(random.IntN(zones), npcai.Attacked, `{"target":"n%d","attacker":"p","damage":5}`, random.IntN(npcs))
		send(random.IntN(zones), "brain.push", `{"npc":"n%d","brain":"sharer","seconds":1.5}`, random.IntN(npcs))
		inv.SetTime(inv.Now().Add(300 * time.Millisecond))
		_, err := inv.Think(inv.Now(), 64<<random.IntN(5))
		require.NoError(t, err)
		log = append(log, fmt.Sprintf("%s", inv.Live()), fmt.Sprint(inv.Commands()))
	}
	require.Positive(t, shared)
	saved, err := inv.Snapshot()
	require.NoError(t, err)
	return append(log, string(saved))
}

func TestZonesThinkInParallelWithTheResultsOfOneCore(t *testing.T) {
	for seed := range uint64(4) {
		alone := playZones(t, seed, nil)
		for _, want := range []string{"boom", "is beyond", "npc.remove", `"do":"attack"`, `"do":"aim"`} {
			require.Contains(t, fmt.Sprint(alone), want, "seed %d", seed)
		}
		require.Equal(t, alone, playZones(t, seed, onOtherGoroutines), "seed %d", seed)
	}
}

// twoZones has an NPC of the brain "b" in each of two zones, and both are due to think.
func twoZones(t *testing.T, cfg invoker.Config, content ...nodes.Definition) *invoker.Invoker {
	cfg.Now = time.Unix(2e9, 0)
	inv, err := invoker.New(content, cfg)
	require.NoError(t, err)
	for _, zone := range []events.Owner{"zone.a", "zone.b"} {
		require.NoError(t, inv.HandleEvent(events.Event{Owner: zone, Name: npcai.Spawned, Data: `{"npc":"n","brain":"b","pos":[0,0,0]}`}))
		sense := []byte(`{"entities":[{"id":"p","kind":"player","pos":[1,0,0]}]}`)
		require.NoError(t, inv.HandleLive(invoker.LiveMessage{Owner: zone, Data: sense}, time.Time{}))
	}
	inv.SetTime(cfg.Now.Add(time.Second))
	return inv
}

var parallelB = npcai.Parallel{Brains: []string{"b"}}

func TestParallelBrainsAreInsideThinkAtOnce(t *testing.T) {
	meeting := make(chan struct{})
	inv := twoZones(t, invoker.Config{Parallel: onOtherGoroutines}, parallelB, probe{name: "b", think: func(n *npcai.NPC) {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-time.After(time.Minute):
			return
		}
		n.Do(npcai.Intent{Do: "met"})
	}})
	require.NoError(t, inv.Update(0))
	assert.Len(t, inv.Live(), 2)
}

type studioSensor struct{ instruction.Any }

func TestOnlyCodeThatIsKnownToShareNothingRunsInParallel(t *testing.T) {
	role := func(s instruction.Sensor) instruction.Role {
		return instruction.Role{Name: "b", Instructions: []instruction.Instruction{{Sensor: instruction.Not{Sensor: s}}}}
	}
	rule := npcai.Settings{MayAttack: func(_, _ *npcai.Entity) bool { return true }}
	for name, c := range map[string]struct {
		content []nodes.Definition
		want    bool
	}{
		"a brain that is not listed":   {[]nodes.Definition{probe{name: "b"}}, false},
		"a role of built-in parts":     {[]nodes.Definition{role(instruction.Any{})}, true},
		"a role with a studio's part":  {[]nodes.Definition{role(studioSensor{})}, false},
		"the same, listed":             {[]nodes.Definition{parallelB, role(studioSensor{})}, true},
		"a studio's rule of attack":    {[]nodes.Definition{role(instruction.Any{}), rule}, false},
		"a rule of attack that is too": {[]nodes.Definition{role(instruction.Any{}), rule, npcai.Parallel{MayAttack: true}}, true},
	} {
		lent := false
		inv := twoZones(t, invoker.Config{Parallel: func(_ int, work func()) { lent = true; work() }}, c.content...)
		require.NoError(t, inv.Update(0))
		assert.Equal(t, c.want, lent, name)
	}
	_, err := invoker.New([]nodes.Definition{parallelB}, invoker.Config{})
	assert.ErrorContains(t, err, `npcai.Parallel: no brain is named "b"`)
}
