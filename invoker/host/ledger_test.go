package host

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// bareEngine has a real store and no streams, so its user commits.
func bareEngine(t testing.TB) *engine {
	store, err := persist.Open(t.TempDir(), persist.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	e, err := newEngine(store, Config{Definitions: definitions.All()}.withDefaults(), newMeters(), nil)
	require.NoError(t, err)
	return e
}

func commitNow(t testing.TB, e *engine) {
	entry, _, err := e.flush(t.Context())
	require.NoError(t, err)
	require.NoError(t, e.store.Commit(entry))
}

func TestTheLedgerGoesWithTheStream(t *testing.T) {
	t.Parallel()
	e := bareEngine(t)
	old := events.Event{Owner: "player.1", Name: "kill", Sequence: 5, Time: time.Now()}
	kept := old
	kept.Sequence += volumeEvents
	e.deliver(t.Context(), old, 0)
	e.deliver(t.Context(), kept, 0)
	commitNow(t, e)
	known := func(event events.Event) bool {
		_, known, err := e.verdict(event.Mark())
		require.NoError(t, err)
		return known
	}
	assert.True(t, known(old))
	assert.False(t, known(events.Event{Sequence: old.Sequence, Time: old.Time.Add(1)}), "another event with that sequence")

	e.trimLedger(kept.Sequence)
	commitNow(t, e)
	assert.False(t, known(old))
	assert.True(t, known(kept))
	left, err := e.store.Scan(record.LocalPrefix, "", 10)
	require.NoError(t, err)
	assert.Len(t, left, 2, "one page and one verdict")
}

// deliverUnrecorded is deliver less the ledger.
func (e *engine) deliverUnrecorded(ctx context.Context, event events.Event, _ uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.await(ctx, e.hasRoom) != nil {
		return
	}
	e.setCursor(event.Mark())
	e.openBytes += len(event.Data)
	e.backlog = true
	e.changed(e.inv.HandleEvent(event))
}

// BenchmarkLedger has two engines step and commit the same wolf hunts, batch about, and
// reports how much longer the one with the ledger takes. With no NATS to share the cost,
// that is more than its share of a drain. Both Invokers gather rulings.
func BenchmarkLedger(b *testing.B) {
	const players, batch = 20_000, 4000
	talk := events.Event{Name: "talk", Data: `{"npc":"elder"}`}
	story := []events.Event{{Name: "tree.start", Data: `{"tree":"wolf_hunt"}`}, talk}
	for range 10 {
		story = append(story, events.Event{Name: "kill", Data: `{"creature":"wolf"}`})
	}
	story = append(story, talk)
	with, without := bareEngine(b), bareEngine(b)
	engines := [2]*engine{with, without}
	deliver := [2]func(context.Context, events.Event, uint64){with.deliver, without.deliverUnrecorded}
	var spent [2]time.Duration
	var sequence uint64
	pending := make([]events.Event, batch)
	for b.Loop() {
		for turn := range len(story) * players / batch {
			for i := range pending {
				e := story[sequence/players%uint64(len(story))]
				e.Owner = events.Owner("player." + strconv.FormatUint(sequence%players, 10))
				sequence++
				e.Sequence, e.Time = sequence, time.Now()
				pending[i] = e
			}
			for _, side := range []int{turn % 2, 1 - turn%2} {
				began := time.Now()
				for _, e := range pending {
					deliver[side](b.Context(), e, 0)
				}
				commitNow(b, engines[side])
				spent[side] += time.Since(began)
			}
		}
	}
	b.ReportMetric(float64(spent[0])/float64(sequence), "ns/event")
	b.ReportMetric(float64(spent[1])/float64(sequence), "bare-ns/event")
	b.ReportMetric(100*float64(spent[0]-spent[1])/float64(spent[0]), "%ledger")
}
