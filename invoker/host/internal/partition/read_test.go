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
	const commit = 10 * time.Millisecond
	for name, c := range map[string]struct {
		partitions, events int
		event              string
		waiting            uint64
		want               time.Duration
	}{
		"the only partition": {partitions: 1, events: 50, event: "kill"},
		"a single event":     {partitions: 12, events: 1, event: "kill"},
		"reports":            {partitions: 12, events: 12, event: backend.MessageBatch},
		"a backlog":          {partitions: 12, events: 50, event: "kill", waiting: enoughEvents - 50},
		"a few events":       {partitions: 12, events: 3, event: "kill", want: 2 * commit},
		"many events":        {partitions: 12, events: 50, event: "kill", want: 11 * commit},
		"many partitions":    {partitions: 32, events: 50, event: "kill", want: maxPause},
	} {
		r := reader{batch: slices.Repeat([]events.Event{{Name: c.event}}, c.events), waiting: c.waiting}
		assert.Equal(t, c.want, r.pause(c.partitions, commit), name)
	}
}
