package threat_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// The command line is parsed later, and so overrides these.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "8")
	_ = flag.Set("rapid.nofailfile", "true")
}

// trial sends a zone's failures to rapid, which shrinks them.
type trial struct {
	testing.TB
	r *rapid.T
}

func (t trial) Fatal(args ...any)                 { t.r.Fatal(args...) }
func (t trial) Fatalf(format string, args ...any) { t.r.Fatalf(format, args...) }

// The zone checks after every step that a restore changes nothing and a crash loses nothing.
func TestRandomPlay(t *testing.T) {
	players, npcs := []string{"a", "b"}, []string{"n1", "n2", "n3"}
	rapid.Check(t, func(r *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(r, "pick") }
		number := func(least, most int) int { return rapid.IntRange(least, most).Draw(r, "number") }
		place := func() npcai.Vec { return at(float64(number(-900, 900)), float64(number(-2, 2)*100)) }
		anyone := func() string { return pick(pick(players...), pick(npcs...)) }

		z := npctest.New(trial{t, r}, brains())
		for _, id := range players {
			z.Player(id, place())
		}
		for _, id := range npcs {
			brain, spawn := pick("leashed", "leashed", "wolf", "pet", "shaman", "roamer", "guard", "keep", "fear", "proc"), data{"group": "pack"}
			if brain == "pet" || brain == "proc" {
				spawn["master"], spawn["target"] = "a", "b"
			} else if number(0, 2) == 0 {
				spawn["path"] = []npcai.Vec{place(), place()}
			}
			z.Spawn(id, brain, place(), spawn)
		}
		moves := []func(){
			func() { z.Advance(time.Duration(number(1, 8)) * second) },
			func() { z.Send("attacked", data{"attacker": anyone(), "target": anyone(), "damage": number(0, 99)}) },
			func() { z.Sense(anyone(), data{"pos": place(), "health": float64(number(1, 4)) / 4}) },
			func() { z.Send(pick("arrived", "move.failed", "cast.interrupted"), data{"npc": pick(npcs...)}) },
			func() { z.Send("healed", data{"healer": anyone(), "target": anyone(), "amount": number(0, 99)}) },
			func() { z.Send("threat", data{"npc": pick(npcs...), "source": anyone(), "amount": number(-50, 50)}) },
			func() { z.Sense(pick(players...), data{pick("shade", "stealthed", "attackable"): number(0, 1) == 1}) },
			func() { z.Sight(pick(npcs...), pick(players...), number(0, 1) == 1) },
			func() { z.Send("npc.passive", data{"npc": pick(npcs...), "on": number(0, 2) == 2}) },
			func() {
				z.Send("pet.order", data{"npc": pick(npcs...), "stance": pick("aggressive", "defensive", "passive")})
			},
			func() { z.Send("pet.order", data{"npc": pick(npcs...), "walk": pick("stay", "comehere", "follow")}) },
			func() { z.Send("pet.order", data{"npc": pick(npcs...), "target": anyone()}) },
			func() {
				z.Send("brain.push", data{"npc": pick(npcs...), "brain": pick("fear", "friend"), "seconds": number(1, 5), "caster": "b"})
			},
			func() {
				z.Send("threat.taunt", data{"npc": pick(npcs...), "source": anyone(), "seconds": number(0, 5)})
			},
			func() { z.Send(pick("threat.wipe", "npc.evade"), data{"npc": pick(npcs...)}) },
			func() { z.Send("threat.wipe", data{"source": anyone()}) },
			func() { z.Send("died", data{"entity": anyone()}) },
		}
		for range 40 {
			moves[number(0, len(moves)-1)]()
			for _, id := range npcs {
				if n := z.NPC(id); n.State != threat.Fighting && n.State != threat.Fleeing {
					require.Empty(r, n.Threat, "%+v", n)
					require.Empty(r, n.Target, "%+v", n)
				}
			}
		}
	})
}

// pasture is a zone of wolves at peace, all kept awake by friendly players.
func pasture(tb testing.TB, wolves int) *invoker.Invoker {
	world, err := invoker.New([]nodes.Definition{wolf()}, invoker.Config{Now: time.Unix(1e9, 0)})
	require.NoError(tb, err)
	for i := range wolves {
		pos := fmt.Sprintf("[%d,%d,0]", i%300*100, i/300*100)
		spawn := fmt.Sprintf(`{"npc":"w%d","brain":"wolf","pos":%s}`, i, pos)
		require.NoError(tb, world.HandleEvent(events.Event{Owner: npctest.Town, Name: npcai.Spawned, Data: events.Body(spawn)}))
		if i%50 == 0 {
			sense := fmt.Appendf(nil, `{"entities":[{"id":"p%d","kind":"player","attitude":"friendly","pos":%s}]}`, i, pos)
			require.NoError(tb, world.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: sense}, time.Time{}))
		}
	}
	require.NoError(tb, world.Update(second))
	return world
}

func TestThinkAtPeaceAllocatesNothing(t *testing.T) {
	const wolves = 2000
	world := pasture(t, wolves)
	perRound := testing.AllocsPerRun(5, func() { require.NoError(t, world.Update(second)) })
	require.Less(t, perRound, wolves/20.0, "only a step may allocate, and each runs many thinks")
}

// Each operation is one second of the world, in which every wolf thinks once.
func BenchmarkHundredThousandWolves(b *testing.B) {
	world := pasture(b, 100_000)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, world.Update(second))
	}
}
