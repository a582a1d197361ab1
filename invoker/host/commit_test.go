package host

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
)

// The clock in a bubble moves only when all are waiting, so these times are exact.
func TestACommitGathersOnlyBehindABacklog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		events  int
		waiting uint64
		wait    time.Duration
	}{
		"no backlog":             {events: 1, waiting: gatherEvents - 1},
		"a backlog that stalls":  {events: 1, waiting: gatherEvents, wait: gatherWait},
		"a backlog that arrives": {events: gatherEvents + 1, waiting: 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := bareEngine(t)
				deliver := func(sequence int) {
					e.deliver(t.Context(), events.Event{Owner: "player.1", Name: "kill", Sequence: uint64(sequence)}, c.waiting)
				}
				deliver(1)
				began, done := time.Now(), make(chan struct{})
				go func() {
					defer close(done)
					commitNow(t, e)
				}()
				synctest.Wait()
				for i := 2; i <= c.events; i++ {
					deliver(i)
				}
				<-done
				require.Equal(t, c.wait, time.Since(began))
				require.GreaterOrEqual(t, e.store.Head().Cursor.Sequence, uint64(min(c.events, gatherEvents)))
			})
		})
	}
}

func TestACommandQueueIsASlice(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var queue commandQueue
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
