package streams_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestTrimReportsAnEventStreamThatStaysFull(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{DedupeWindow: time.Minute, MaxEventBytes: 64 << 10}}), t.Context()
	var last uint64
	for {
		ack, err := r.js.Publish(ctx, "game.event.a.b.c", make([]byte, 400))
		if err != nil {
			require.ErrorContains(t, err, "maximum bytes")
			break
		}
		if last = ack.Sequence; last == 125 {
			require.NoError(t, r.bus.Trim(ctx, time.Now(), last), "it is over four fifths full, but has room")
		}
	}
	require.ErrorIs(t, r.bus.Trim(ctx, time.Now(), last), backend.ErrFull)
	require.NoError(t, r.bus.Trim(ctx, time.Now().Add(time.Hour), last))
}

func TestFitLogsTheLimitThatItLowers(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	s := serve(t, natsbus.ServerConfig{Logger: slog.New(slog.NewTextHandler(log, nil))})
	limits, err := s.Fit(t.Context(), natsbus.Limits{MaxEventBytes: 1 << 60, FitDisk: true})
	require.NoError(t, err)
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Contains(t, string(logged), `--max-event-bytes to fit the disk" from="1.0 EiB" to="`+humanize.IBytes(uint64(limits.MaxEventBytes)))
}
