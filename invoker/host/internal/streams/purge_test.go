package streams

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// A restamped stream is a real one whose messages have the given stamps, from sequence 1 on.
// A server cannot be made to stamp them so without setting the machine's clock.
type restamped struct {
	jetstream.Stream
	stamps []time.Time
}

func (s restamped) GetMsg(ctx context.Context, sequence uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	msg, err := s.Stream.GetMsg(ctx, sequence, opts...)
	if err == nil {
		msg.Time = s.stamps[msg.Sequence-1]
	}
	return msg, err
}

func TestTrimmingAroundAWrongStamp(t *testing.T) {
	t.Parallel()
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := natsbus.Connect(natsbus.ClientConfig{URL: server.URL()})
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)

	now := time.Now()
	future, young, old, past := now.AddDate(1, 0, 0), now.Add(-time.Minute), now.Add(-2*time.Hour), now.AddDate(-1, 0, 0)
	for name, c := range map[string]struct {
		stamps        []time.Time
		needed, first uint64
	}{
		"future_then_old":    {[]time.Time{future, old, old, young}, 5, 4},
		"future_then_young":  {[]time.Time{future, young, young}, 4, 1},
		"future_then_unread": {[]time.Time{future, old, old, old}, 3, 3},
		"future_at_each_end": {[]time.Time{future, old, old, future}, 5, 4},
		"young_then_past":    {[]time.Time{young, young, past}, 4, 1},
	} {
		t.Run(name, func(t *testing.T) {
			stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name})
			require.NoError(t, err)
			for range c.stamps {
				_, err := js.Publish(t.Context(), name, nil)
				require.NoError(t, err)
			}
			info, err := stream.Info(t.Context())
			require.NoError(t, err)
			info.State.FirstTime, info.State.LastTime = c.stamps[0], c.stamps[len(c.stamps)-1]
			require.NoError(t, purge(t.Context(), restamped{stream, c.stamps}, info.State, now, time.Hour, c.needed))

			info, err = stream.Info(t.Context())
			require.NoError(t, err)
			require.Equal(t, c.first, info.State.FirstSeq)
		})
	}
}
