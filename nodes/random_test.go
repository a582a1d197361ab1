package nodes_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

// draws starts the tree n times, and returns the one command of each run.
func draws(p *player, n int) (drawn []string) {
	for range n {
		name, ok := strings.CutSuffix(p.do("start"), " success")
		require.True(p.t, ok, name)
		drawn = append(drawn, name)
	}
	return drawn
}

func saying(name string, weight float64) nodes.RandomOption {
	return nodes.Option(name, weight, say(name))
}

func TestRandomSelectorFollowsItsWeights(t *testing.T) {
	p := newPlayer(t, nodes.RandomSelector("x", saying("a", 1), saying("b", 3), saying("c", 6)), invokertest.WithoutRestarts())
	counts := map[string]int{}
	for _, name := range draws(p, 10_000) {
		counts[name]++
	}
	// 200 is four standard deviations of the widest count.
	assert.InDeltaMapValues(t, map[string]int{"a": 1000, "b": 3000, "c": 6000}, counts, 200)
}

func TestNoRepeatsDealsEveryOptionInEachRound(t *testing.T) {
	deck := []nodes.RandomOption{nodes.NoRepeats(), saying("a", 1), saying("b", 5), saying("c", 25)}
	for name, options := range map[string][]nodes.RandomOption{
		"all open":   deck,
		"one closed": append(slices.Clone(deck), nodes.Option("closed", 25, nodes.Fail("closed"))),
	} {
		t.Run(name, func(t *testing.T) {
			drawn := draws(newPlayer(t, nodes.RandomSelector("x", options...)), 150)
			for round := range slices.Chunk(drawn, 3) {
				require.ElementsMatch(t, []string{"a", "b", "c"}, round)
			}
			assert.Equal(t, drawn, slices.Compact(slices.Clone(drawn)), "twice running")
		})
	}
	assert.Equal(t, []string{"a", "a"}, draws(newPlayer(t, nodes.RandomSelector("x", deck[:2]...)), 2))
}

func TestRestartChangesNoRandomBranchOrDeadline(t *testing.T) {
	tree := nodes.Forever("f", nodes.Sequence(
		nodes.WaitBetween("w", time.Second, time.Minute), nodes.RandomSelector("x", saying("a", 1), saying("b", 1))))
	play := func(options ...invokertest.Option) (waits []time.Duration, branches []string) {
		p := newPlayer(t, tree, options...)
		last := p.Now()
		for _, c := range p.Start("t").Advance(30 * time.Minute).Commands() {
			waits, branches, last = append(waits, c.At.Sub(last)), append(branches, c.Name), c.At
		}
		return waits, branches
	}
	waits, branches := play(invokertest.WithoutRestarts())
	restoredWaits, restoredBranches := play()
	assert.Equal(t, waits, restoredWaits)
	assert.Equal(t, branches, restoredBranches)
	assert.Subset(t, branches, []string{"a", "b"})
	assert.InDelta(t, 8, slices.Min(waits).Seconds(), 7, "the shortest wait")
	assert.InDelta(t, 53, slices.Max(waits).Seconds(), 7, "the longest wait")
}
