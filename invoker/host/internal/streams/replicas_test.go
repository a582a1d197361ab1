package streams_test

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestReplicatedTakesTheMostThatTheAccountHasATierFor(t *testing.T) {
	t.Parallel()
	// With a domain, the server's greeting does not rule out a cluster.
	js, err := natsbus.JetStream(newRig(t, streams.Config{}).conn, "hub")
	require.NoError(t, err)
	for tier := 1; tier <= 3; tier++ {
		require.NoError(t, streams.Replicated(t.Context(), js, func(replicas int) error {
			if replicas > tier {
				return &jetstream.APIError{ErrorCode: 10120}
			}
			require.Equal(t, tier, replicas)
			return nil
		}))
	}
}

func TestOpenWarnsOfFewerReplicasThanItAskedFor(t *testing.T) {
	t.Parallel()
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, JetStreamDomain: "hub", StoreDir: t.TempDir(),
	})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(patience))
	conn, _ := dial(t, natsbus.ClientConfig{URL: s.ClientURL()})
	var log bytes.Buffer
	cfg := streams.Config{World: "lone", Logger: slog.New(slog.NewTextHandler(&log, nil))}
	_, err = streams.Open(t.Context(), conn, cfg)
	require.NoError(t, err)
	require.Empty(t, log.String())

	cfg.World, cfg.Domain = world, "hub"
	_, err = streams.Open(t.Context(), conn, cfg)
	require.NoError(t, err)
	require.Empty(t, log.String(), "a lone server behind a domain is no surprise either")

	newClusterRig(t, 2, streams.Config{World: world, Logger: cfg.Logger}).open()
	require.Contains(t, log.String(), "replicas=2")
}
