package instruction

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// A countedRole counts its evaluations, and can be kept from skipping any.
type countedRole struct {
	Role
	neverSkips  bool
	evaluations int
}

func (r *countedRole) Define(registry nodes.Registry) {
	p, faults := r.compile()
	for _, f := range faults {
		registry.Refuse(f)
	}
	npcai.Register(registry, npcai.Brain{Name: "role", Style: "instruction", NewMind: func() npcai.Mind {
		return &countedMind{p.newMind().(*mind), r}
	}})
}

type countedMind struct {
	*mind
	role *countedRole
}

func (m *countedMind) Think(n *npcai.NPC) time.Duration {
	if m.role.evaluations++; m.role.neverSkips {
		defer n.SkipUntil(0)
	}
	return m.mind.Think(n)
}

// someWatchfulRole adds instructions that only look, since a role that acts at every think skips none.
func someWatchfulRole(r *rapid.T) Role {
	var watchful list
	for range pick(r, 1, 2, 3) {
		filters := pick(r, nil, []Filter{ofAttitude(npcai.Hostile)}, []Filter{LineOfSight{}}, []Filter{Fact{"f"}})
		sensor := pick[Sensor](r, someSensor(r), Target{Range: 20, Filters: filters}, Eval{"health < 1"},
			Mob{Range: pick(r, 3.0, 15, 31.4, 70), GetNPCs: true, GetPlayers: pick(r, true, false), LockOnTarget: pick(r, true, false), Filters: filters})
		watchful = append(watchful, Instruction{
			Sensor: sensor, Continue: pick(r, true, false),
			HeadMotion: pick[HeadMotion](r, nil, Watch{}, NewAim()),
			BodyMotion: pick[BodyMotion](r, nil, NewSeek(), NewFlee(), NewWander(), circling(), timed(0.3, 0.9, NewSeek())),
			Actions:    pick(r, nil, nil, do(delayed(0.4, 1, someAction(r))), do(OnceAction{someAction(r)}), do(TimerStart{"t", [2]float64{0.3, 1}})),
		})
	}
	return Role{Instructions: append(watchful, pick(r, nil, someInstructions(r, 1))...), InteractionInstruction: someInteraction(r)}
}

// someInput returns an event, or a sense message if the name is empty.
func someInput(r *rapid.T) (name string, data events.Data) {
	npc, anyone := pick(r, "n", "m"), pick(r, "n", "m", "p", "q", "crate")
	place := vec{X: pick(r, -70.0, -30, -2, 6, 20, 65, 300), Y: pick(r, -33.0, -1, 0, 9, 40)}
	report := func(fields events.Data) events.Data {
		fields["id"] = anyone
		return events.Data{"entities": []events.Data{fields}, "full": pick(r, false, false, false, true)}
	}
	type input struct {
		name string
		data events.Data
	}
	in := pick(r,
		input{"", report(events.Data{"pos": place})},
		input{"", report(events.Data{"pos": place, "kind": pick(r, "player", "player", "npc"), "attitude": pick(r, "hostile", "friendly")})},
		input{"", report(events.Data{"health": pick(r, 0, 0.5, 1)})},
		input{"", report(events.Data{"facts": events.Data{"f": pick[any](r, false, true, "q")}})},
		input{"", events.Data{"gone": []string{anyone}}},
		input{"", events.Data{"sight": []events.Data{{"from": npc, "to": anyone, "clear": pick(r, true, false)}}}},
		input{npcai.Died, events.Data{"entity": anyone}},
		input{npcai.Spawned, events.Data{"npc": npc, "brain": "role", "pos": place, "group": "guards"}},
		input{pick(r, npcai.Arrived, npcai.MoveFailed), events.Data{"npc": npc}},
		input{"npc.event", events.Data{"npc": npc, "name": StateEvent, "data": events.Data{"state": pick(r, "A", "B", ".S")}}},
		input{npcai.Attacked, events.Data{"target": npc, "attacker": anyone, "damage": 1}},
		input{"npc.event", events.Data{"npc": npc, "name": InteractEvent, "data": events.Data{"player": anyone}}},
		input{"brain.push", events.Data{"npc": npc, "brain": "role", "seconds": 0.45}},
	)
	return in.name, in.data
}

func TestSkippingThinksChangesNoIntentCommandOrSave(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		require.NoError(t, flag.Set(name, value))
	}
	skipping, evaluating := &countedRole{}, &countedRole{neverSkips: true}
	rapid.Check(t, func(r *rapid.T) {
		skipping.Role = someWatchfulRole(r)
		evaluating.Role = skipping.Role
		var worlds [2]*invoker.Invoker
		for i, role := range []*countedRole{skipping, evaluating} {
			var err error
			worlds[i], err = invoker.New([]nodes.Definition{role}, invoker.Config{Now: time.Unix(2e9, 0)})
			require.NoError(r, err)
		}
		give := func(name string, data events.Data, thinks int) {
			body, err := data.Body()
			require.NoError(r, err)
			var results [2][]string
			for i, inv := range worlds {
				if name == "" {
					require.NoError(r, inv.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: []byte(body)}, time.Time{}))
				} else {
					require.NoError(r, inv.HandleEvent(events.Event{Owner: npctest.Town, Name: name, Data: body}))
				}
				for think := range thinks {
					require.NoError(r, inv.Update(tick))
					results[i] = append(results[i], fmt.Sprintf("%d %s %v", think, inv.Live(), inv.Commands()))
				}
				saved, err := inv.Export(npctest.Town)
				require.NoError(r, err)
				results[i] = append(results[i], string(saved))
			}
			require.Equal(r, results[1], results[0])
		}
		give(npcai.Spawned, events.Data{"npc": "n", "brain": "role", "pos": vec{}, "group": "guards"}, 0)
		give(npcai.Spawned, events.Data{"npc": "m", "brain": "role", "pos": vec{Y: 5}, "group": "guards"}, 0)
		give("", events.Data{"entities": []events.Data{{"id": "p", "kind": "player", "pos": vec{X: 20}}, {"id": "far", "kind": "player", "pos": vec{X: 900}}}}, 8)
		for range 12 {
			name, data := someInput(r)
			give(name, data, pick(r, 1, 4, 12))
		}
	})
	assert.Less(t, skipping.evaluations, evaluating.evaluations*2/3)
}

type outside struct{ open *bool }

func (o outside) CompileSensor(*Compiler) func(*Tick) bool {
	return func(*Tick) bool { return *o.open }
}

func TestARoleIsEvaluatedOnceAtPeaceAndAStudiosPartAtEveryThink(t *testing.T) {
	var open bool
	for _, c := range []struct {
		sensor      Sensor
		evaluations int
	}{{Player{Range: 10}, 1}, {Not{Not{outside{&open}}}, 100}} {
		role := &countedRole{Role: Role{Instructions: list{{Sensor: c.sensor, Actions: do(say("halt"))}}}}
		z := npctest.New(t, []nodes.Definition{role}, npctest.WithoutRestarts())
		z.Spawn("n", "role", vec{})
		z.Player("p", vec{X: 20})
		z.Advance(time.Second)
		role.evaluations = 0
		z.Player("p", vec{X: 15})
		z.Advance(100 * tick)
		assert.Equal(t, c.evaluations, role.evaluations)
	}
}
