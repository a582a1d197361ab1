package partition

import (
	"flag"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
)

func TestAnOutboxIsASlice(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var queue outbox
		var model []events.Command
		made := 0
		batch := func(t *rapid.T) []events.Command {
			commands := make([]events.Command, rapid.SampledFrom([]int{0, 1, 3, 600}).Draw(t, "size"))
			for i := range commands {
				made++
				commands[i].ID = strconv.Itoa(made)
			}
			return commands
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				b := batch(t)
				queue.push(b)
				model = append(model, b...)
			},
			"push front": func(t *rapid.T) {
				b := batch(t)
				queue.pushFront(b)
				model = slices.Concat(b, model)
			},
			"drop": func(t *rapid.T) {
				n := rapid.IntRange(0, len(model)).Draw(t, "n")
				var seen []events.Command
				queue.drop(n, func(c *events.Command) { seen = append(seen, *c) })
				require.True(t, slices.Equal(model[:n], seen))
				model = model[n:]
			},
			"": func(t *rapid.T) {
				if require.Equal(t, len(model), queue.len); queue.len > 0 {
					front := queue.front()
					require.NotEmpty(t, front)
					require.True(t, slices.Equal(model[:len(front)], front))
				}
			},
		})
	})
}
