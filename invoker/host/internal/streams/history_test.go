package streams_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// fill publishes n events, each for the owner that pick names.
func (r *rig) fill(n int, pick func(sequence int) events.Owner) {
	for i := 1; i <= n; i++ {
		_, err := r.js.PublishAsync(world.EventSubject(pick(i), []string{"kill", "quest.accept"}[i%2]), nil, jetstream.WithStallWait(patience))
		require.NoError(r, err)
	}
	<-r.js.PublishAsyncComplete()
}

func TestRecentEventsHoweverTheyAreSpread(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	sent := map[events.Owner][]uint64{"player.unseen": nil}
	r.fill(3000, func(i int) events.Owner {
		owner := events.Owner("player.busy")
		switch {
		case i == 1:
			owner = "player.once"
		case i < 900 || i == 2999:
			owner = "player.burst"
		case i%700 == 0:
			owner = "player.rare"
		}
		sent[owner] = append(sent[owner], uint64(i))
		return owner
	})
	for owner, all := range sent {
		for _, n := range []int{0, 1, 2, 20} {
			recent, err := r.bus.History().RecentEvents(t.Context(), owner, n, 0)
			require.NoError(t, err)
			want := all[max(0, len(all)-n):]
			require.Len(t, recent, len(want), "%s, %d", owner, n)
			for i, e := range recent {
				assert.Equal(t, want[i], e.Sequence, "%s, %d", owner, n)
				assert.Equal(t, []string{"kill", "quest.accept"}[e.Sequence%2], e.Name)
			}
		}
	}

	for owner, all := range sent {
		for _, before := range []uint64{1, 2, 3, 900, 1400, 1401, 2999, 3000, 5000} {
			recent, err := r.bus.History().RecentEvents(t.Context(), owner, 3, before)
			require.NoError(t, err)
			end, _ := slices.BinarySearch(all, before)
			assert.True(t, slices.EqualFunc(all[max(0, end-3):end], recent, func(want uint64, e events.Event) bool { return e.Sequence == want }), "%s before %d: %v", owner, before, recent)
		}
	}

	_, err := r.bus.PublishReserved(t.Context(), backend.Repair, "player.rare", nil)
	require.NoError(t, err)
	recent, err := r.bus.History().RecentEvents(t.Context(), "player.rare", 2, 0)
	require.NoError(t, err)
	require.Len(t, recent, 2)
	assert.Equal(t, []string{"kill", backend.Repair}, []string{recent[0].Name, recent[1].Name})

	_, err = r.bus.History().RecentEvents(t.Context(), "player.*", 1, 0)
	require.Error(t, err)
	assert.Zero(t, r.stream(world.EventStream()).CachedInfo().State.Consumers)
}

func TestRecentCommands(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	all := commands(1, 2500)
	require.NoError(t, r.publisher(0).Publish(t.Context(), "writer", 1, all))
	recent, err := r.bus.History().RecentCommands(t.Context(), "player.7", "", 2)
	require.NoError(t, err)
	assert.Equal(t, []events.Command{all[1006], all[2006]}, recent)
	recent, err = r.bus.History().RecentCommands(t.Context(), "player.7", events.EventRejected, 2)
	require.NoError(t, err)
	assert.Empty(t, recent)
}

// BenchmarkRecentEvents asks for 20 of a stream of a million.
func BenchmarkRecentEvents(b *testing.B) {
	r := newRig(b, streams.Config{})
	r.fill(1_000_000, func(i int) events.Owner {
		switch {
		case i < 10:
			return "player.gone"
		case i%200_000 == 11:
			return "player.scattered"
		case i%4 == 0:
			return "player.busy"
		}
		return events.Owner("player." + strconv.Itoa(i%50_000))
	})
	for _, id := range []string{"unseen", "gone", "busy", "scattered"} {
		b.Run(id, func(b *testing.B) {
			for b.Loop() {
				_, err := r.bus.History().RecentEvents(b.Context(), events.Owner("player."+id), 20, 0)
				require.NoError(b, err)
			}
		})
	}
}
