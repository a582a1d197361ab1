package state

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// The memory grows to many pages and shrinks to none, and is read back from its keys along the way.
func TestPagesHoldWhatAWholeMemoryDoes(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want Memory
		var keys keyspace.Keyspace
		var writer Writer
		o, mostPages := &Owner{Name: "player.1"}, 0
		for step := range 6000 {
			tree := fmt.Sprint("quest", random.IntN(150))
			name := []string{tree, record.ResultName(tree), MemoryName(tree, "node")}[random.IntN(3)]
			value, result := events.Value{}, record.Finished{Tree: tree}
			if growing := step < 2000; growing && random.IntN(4) > 0 {
				values := []events.Value{events.Bool(true), events.Int(random.Int64()), events.String(strings.Repeat(name, random.IntN(2000)))}
				value, result.Run, result.Result = values[random.IntN(3)], 1+random.Uint64N(3), "success"
			}
			require.True(t, want.Var(name).Equal(o.Var(name)), "seed %d, step %d", seed, step)
			require.Equal(t, want.LastRun(tree), o.LastRun(tree))
			if random.IntN(4) > 0 {
				want.SetVar(name, value)
				o.SetVar(name, value)
			} else {
				want.setResult(result)
				o.setResult(result)
			}
			if random.IntN(20) > 0 {
				continue
			}
			writer.Write(o, keys.Apply)
			saved, err := record.ReadOwner(&keys, o.Name)
			require.NoError(t, err)
			whole, err := saved.Whole()
			require.NoError(t, err)
			require.True(t, want.vars.Equal(whole.Vars), "seed %d, step %d", seed, step)
			require.Equal(t, fmt.Sprint(want.finished), fmt.Sprint(whole.Finished))
			if mostPages = max(mostPages, len(saved.Pages)); random.IntN(2) == 0 {
				o = RestoreOwner(o.Name, saved)
			}
		}
		require.Greater(t, mostPages, 20)
		require.Less(t, len(o.pages.list), 5, "an empty page is deleted")
	}
}
