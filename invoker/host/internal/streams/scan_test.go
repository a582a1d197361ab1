package streams_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestSequenceOfPartsAWritersCommands(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 1, commands(1, 1100)))
	require.NoError(t, r.publisher(0).Publish(ctx, "b", 1101, commands(1101, 1105)))
	for _, c := range []struct {
		writer       string
		number, upTo uint64
	}{{"a", 0, 0}, {"a", 999, 999}, {"a", 1050, 1050}, {"a", 1103, 1100}, {"b", 1103, 1103}, {"c", 5, 0}} {
		last, err := r.publisher(0).SequenceOf(ctx, c.writer, c.number)
		require.NoError(t, err)
		var seen, before uint64
		require.NoError(t, r.bus.EachCommand(ctx, commands(1, 1)[0].Name, func(_ events.Command, sequence uint64) error {
			if seen++; sequence <= last {
				before++
			}
			return nil
		}))
		require.EqualValues(t, 1105, seen)
		require.Equal(t, c.upTo, before, "%+v", c)
	}
}

func TestTrimPassesAPartitionThatIsGone(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Partitioned: true, Partitions: 1, Limits: natsbus.Limits{KeepCommands: time.Hour}}), t.Context()
	require.NoError(t, r.publisher(1).Publish(ctx, "gone", 1, commands(1, 3)))
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 4, commands(4, 6)))
	r.trimmed(time.Now().Add(2*time.Hour), 0)
	require.Equal(t, commands(4, 6), r.stored())
}
