package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestALiftCancelsTheHaltsBeforeItWhateverTheirStamps(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{})
	readHalt := func(sequence uint64) {
		h.read(0, events.Event{Name: backend.Barrier, Data: events.Body(haltBarrier(h.cfg)), Sequence: sequence, Time: h.time.Wall})
		h.commitAll()
	}
	// The stream's clock was set back between the halt and the lift.
	require.NoError(t, h.Client(h).Unhalt(t.Context(), events.Mark{Sequence: 9, Time: h.time.Wall.Add(-time.Hour).UnixNano()}))
	readHalt(5)
	assert.False(t, h.halt.begun())

	// A power loss then takes the events after that one.
	h.halt.rewind(&h.commits, 5)
	readHalt(6)
	assert.True(t, h.halt.begun())
}
