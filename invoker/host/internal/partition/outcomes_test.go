package partition

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestTheOutcomeLogGoesWithTheStream(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, definitions.All()...)
	old := events.Event{Owner: "player.1", Name: "kill", Sequence: 5, Time: h.time.Wall}
	kept := old
	kept.Sequence += spanEvents
	h.read(0, old, kept)
	h.commitAll()
	known := func(event events.Event) bool {
		_, known, err := h.Client(h).Outcomes(t.Context(), event.Mark())
		require.NoError(t, err)
		return known
	}
	assert.True(t, known(old))
	assert.False(t, known(events.Event{Sequence: old.Sequence, Time: old.Time.Add(1)}), "another event with that sequence")

	h.Post(action(func(p *Partition) { p.outcomes.trim(p, kept.Sequence) }))
	h.commitAll()
	assert.False(t, known(old))
	assert.True(t, known(kept))
	left, err := h.cfg.Store.Scan(pagePrefix, "", 10)
	require.NoError(t, err)
	assert.Len(t, left, 2, "one page and one outcome")
}

func TestADroppedRepeatIsOnRecord(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, definitions.All()...)
	retry := events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"wolf_hunt"}`, ID: "lost", Sequence: 1, Time: h.time.Wall}
	h.Post(action(func(p *Partition) { p.repeats = repeats{"lost": retry.Time.Add(time.Minute).UnixNano()} }))
	h.read(0, retry)
	h.commitAll()
	outcomes, _, err := h.Client(h).Outcomes(t.Context(), retry.Mark())
	require.NoError(t, err)
	assert.Equal(t, []exec.Outcome{{Result: exec.Repeated}}, outcomes)
}

// readUnrecorded is read less the outcome log.
func (h *harness) readUnrecorded(_ uint64, batch ...events.Event) {
	h.Post(action(func(p *Partition) {
		for _, event := range batch {
			p.commits.setCursor(event.Mark())
			p.backlog = true
			p.changed(p.world.HandleEvent(event))
		}
	}))
}

// BenchmarkOutcomeLog has two partitions take turns to step and commit the same wolf hunts, and
// reports how much longer the one with the outcome log takes. With no NATS to share the cost,
// that is more than its share of a drain. Both Invokers collect outcomes.
func BenchmarkOutcomeLog(b *testing.B) {
	const players, batch = 20_000, 4000
	talk := events.Event{Name: "talk", Data: `{"npc":"elder"}`}
	story := []events.Event{{Name: "tree.start", Data: `{"tree":"wolf_hunt"}`}, talk}
	for range 10 {
		story = append(story, events.Event{Name: "kill", Data: `{"creature":"wolf"}`})
	}
	story = append(story, talk)
	with, without := newHarness(b, record.Partition{}, definitions.All()...), newHarness(b, record.Partition{}, definitions.All()...)
	sides := [2]*harness{with, without}
	read := [2]func(uint64, ...events.Event){with.read, without.readUnrecorded}
	var spent [2]time.Duration
	var sequence uint64
	pending := make([]events.Event, batch)
	for b.Loop() {
		for turn := range len(story) * players / batch {
			for i := range pending {
				e := story[sequence/players%uint64(len(story))]
				e.Owner = events.Owner("player." + strconv.FormatUint(sequence%players, 10))
				sequence++
				e.Sequence, e.Time = sequence, with.time.Wall
				pending[i] = e
			}
			for _, side := range []int{turn % 2, 1 - turn%2} {
				began := time.Now()
				read[side](0, pending...)
				sides[side].commitAll()
				sides[side].outbox = outbox{}
				spent[side] += time.Since(began)
			}
		}
	}
	b.ReportMetric(float64(spent[0])/float64(sequence), "ns/event")
	b.ReportMetric(float64(spent[1])/float64(sequence), "bare-ns/event")
	b.ReportMetric(100*float64(spent[0]-spent[1])/float64(spent[0]), "%outcome-log")
}
