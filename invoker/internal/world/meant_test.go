package world_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

func slayOne(id, creature string) nodes.Node {
	return nodes.Await(id, "kill", nodes.Where("creature", creature))
}

// playerRunning returns a world in which player.1 has started some trees.
func playerRunning(t testing.TB, definitions []nodes.Definition, trees ...string) *world.World {
	w, err := world.New(definitions, world.Config{Now: opening})
	require.NoError(t, err)
	for _, tree := range trees {
		require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: events.TreeStart, Data: exec.MustBody(events.Data{"tree": tree})}))
	}
	return w
}

func killOf(creature string) events.Event {
	return events.Event{Owner: "player.1", Name: "kill", Data: exec.MustBody(events.Data{"creature": creature})}
}

func TestTheStepThatAnEventWasMeantFor(t *testing.T) {
	meet, never := nodes.Await("meet", "talk"), func(nodes.Context) bool { return false }
	definitions := []nodes.Definition{
		nodes.Tree("hunt", meet, slayOne("wolves", "wolf")),
		nodes.Tree("anything", nodes.Await("any", "kill", nodes.Times(9))),
		nodes.Tree("later", meet, nodes.Await("any", "kill")),
		nodes.Tree("fork", nodes.IfElse(never, slayOne("bears", "bear"), meet)),
		nodes.Tree("cave", nodes.Await("bats", "kill", nodes.Where("creature", "bat"), nodes.Where("zone", "cave"))),
		nodes.Tree("belfry", slayOne("bats", "bat")),
	}
	for name, c := range map[string]struct {
		running  []string
		creature string
		want     exec.Outcome
	}{
		"though another tree counts it": {[]string{"anything", "hunt"}, "wolf", exec.Outcome{Result: exec.Early, Tree: "hunt", Node: "wolves", At: "meet"}},
		"the more exact step":           {[]string{"later", "hunt"}, "wolf", exec.Outcome{Result: exec.Early, Tree: "hunt", Node: "wolves", At: "meet"}},
		"another branch":                {[]string{"fork"}, "bear", exec.Outcome{Result: exec.Elsewhere, Tree: "fork", Node: "bears", At: "meet"}},
		"not over a near miss": {
			[]string{"cave"}, "bat", exec.Outcome{Result: exec.Filtered, Tree: "cave", Node: "bats", Field: "zone", Want: events.String("cave")},
		},
	} {
		w := playerRunning(t, definitions, c.running...)
		require.NoError(t, w.HandleEvent(killOf(c.creature)))
		outcomes := w.Outcomes()
		assert.Equal(t, c.want, outcomes[len(outcomes)-1], name)
	}
}

// BenchmarkMeant has a world that guesses and one that cannot take turns at the same event, for a player
// with five trees running.
func BenchmarkMeant(b *testing.B) {
	for _, trees := range []int{40, 4000} {
		var definitions []nodes.Definition
		for i := range trees {
			hunt := nodes.Await("hunt", "kill", nodes.Where("creature", fmt.Sprint("c", i%20)), nodes.Times(math.MaxInt32))
			definitions = append(definitions, nodes.Tree(fmt.Sprint("t", i), hunt))
		}
		for name, e := range map[string]events.Event{"counted": killOf("c0"), "unwanted": killOf("c9")} {
			b.Run(fmt.Sprint(name, "/", trees), func(b *testing.B) {
				var worlds [2]*world.World
				for i := range worlds {
					worlds[i] = playerRunning(b, definitions, "t0", "t1", "t2", "t3", "t4")
				}
				clear(worlds[1].Env.Catalog.Wanted)
				var spent [2]time.Duration
				const batch = 1000
				for b.Loop() {
					for i, w := range worlds {
						began := time.Now()
						for range batch {
							if err := w.HandleEvent(e); err != nil {
								b.Fatal(err)
							}
						}
						spent[i] += time.Since(began)
					}
				}
				b.ReportMetric(float64(spent[0]-spent[1])/float64(b.N*batch), "added-ns/event")
				b.ReportMetric(float64(spent[0])/float64(spent[1]), "ratio")
			})
		}
	}
}
