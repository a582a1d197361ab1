package partition

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func TestOnlyABusyPartitionOfSeveralPauses(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	kills := func(n int) []events.Event { return slices.Repeat([]events.Event{{Name: "kill"}}, n) }
	reports := slices.Repeat([]events.Event{{Name: backend.MessageBatch}}, 12)
	assert.Zero(t, new(pacer).pauseAfter(kills(200), 0, 1), "the only partition")
	assert.Equal(t, maxPause, new(pacer).pauseAfter(kills(200), 0, 32))

	var p pacer
	for _, step := range []struct {
		name    string
		batch   []events.Event
		waiting uint64
		want    time.Duration
	}{
		{"a single event", kills(1), 0, 0},
		{"reports", reports, 0, 0},
		{"a few events", kills(3), 0, 4 * ms},
		{"a backlog", kills(256), gatheredEvents, 0},
		{"the end of the backlog", kills(1), 0, 120 * ms},
		{"a lull", kills(1), 0, 60 * ms},
		{"reports in the lull", reports, 0, 0},
		{"more of the lull", kills(1), 0, 15 * ms},
	} {
		assert.Equal(t, step.want, p.pauseAfter(step.batch, step.waiting, 12), step.name)
	}
}
