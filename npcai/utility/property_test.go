package utility_test

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/utility"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// shrinking sends a zone's failures to rapid.
type shrinking struct {
	testing.TB
	t *rapid.T
}

func (s shrinking) Fatal(args ...any)                 { s.t.Fatal(args...) }
func (s shrinking) Fatalf(format string, args ...any) { s.t.Fatalf(format, args...) }

// The zone itself compares each step with a twin that restarts after every one.
func TestRestartsChangeNothingInRandomPlay(t *testing.T) {
	b := guard()
	b.Range = 6
	handle := b.OnEvent
	b.OnEvent = func(n *npcai.NPC, e npcai.Event) {
		if handle(n, e); e.Name == utility.InRange || e.Name == utility.OutOfRange {
			n.Do(npcai.Intent{Do: e.Name, Target: e.Source})
		}
	}
	states := map[string]bool{}
	rapid.Check(t, func(r *rapid.T) {
		z := start(shrinking{t, r}, b, npctest.Seed(rapid.Uint64().Draw(r, "seed")))
		place := func() npcai.Vec {
			return npcai.Vec{X: float64(rapid.IntRange(-9, 9).Draw(r, "x")), Y: float64(rapid.IntRange(-9, 9).Draw(r, "y"))}
		}
		player := func() string {
			id := rapid.SampledFrom([]string{"p", "q"}).Draw(r, "player")
			z.Player(id, place(), events.Data{"health": 1})
			return id
		}
		r.Repeat(map[string]func(*rapid.T){
			"walk":   func(*rapid.T) { player() },
			"speak":  func(*rapid.T) { speak(z, player()) },
			"strike": func(*rapid.T) { strike(z, player(), "g") },
			"leave":  func(*rapid.T) { z.Gone(player()) },
			"die":    func(*rapid.T) { z.Send("died", events.Data{"entity": player()}) },
			"arrive": func(*rapid.T) { z.Arrive("g", place()) },
			"hurt":   func(*rapid.T) { z.Sense("g", events.Data{"health": rapid.Float64Range(0.1, 1).Draw(r, "health")}) },
			"": func(*rapid.T) {
				z.Advance(time.Duration(rapid.IntRange(0, 700).Draw(r, "ms")) * ms)
				states[z.NPC("g").State] = true
			},
		})
	})
	require.Equal(t, map[string]bool{"evade": true, "follow": true, "idle": true}, states)
}
