package streams_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// newClusterRig starts some servers as a cluster, and returns once that can hold a stream.
func newClusterRig(t *testing.T, servers int, cfg streams.Config) *rig {
	ports := make([]int, servers)
	var routes []string
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		ports[i], routes = l.Addr().(*net.TCPAddr).Port, append(routes, "nats://"+l.Addr().String())
		require.NoError(t, l.Close())
	}
	r, ctx := &rig{TB: t, config: cfg}, t.Context()
	for i, port := range ports {
		s, err := server.NewServer(&server.Options{
			ServerName: "n" + strconv.Itoa(i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "c", Host: "127.0.0.1", Port: port},
			Routes:  server.RoutesFromStr(strings.Join(routes, ",")),
		})
		require.NoError(t, err)
		s.Start()
		t.Cleanup(s.Shutdown)
		r.conn, r.js = dial(t, natsbus.ClientConfig{URL: s.ClientURL()})
	}
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := r.js.CreateStream(ctx, jetstream.StreamConfig{Name: world.CommandStream(), Replicas: servers})
		return err == nil
	}, patience, 50*time.Millisecond)
	return r
}

// A cluster takes commands in atomic batches, where a single server takes a chain.
func TestPublishOnACluster(t *testing.T) {
	t.Parallel()
	r, ctx := newClusterRig(t, 3, streams.Config{World: world}), t.Context()
	r.open()
	require.Equal(t, 3, r.stream(world.CommandStream()).CachedInfo().Config.Replicas)

	former := r.publisher(0)
	require.NoError(t, former.Publish(ctx, "a", 1, commands(1, 1500)))
	current := r.publisher(0)
	require.NoError(t, current.Publish(ctx, "a", 1501, commands(1501, 1501)))
	require.Error(t, former.Publish(ctx, "a", 1501, commands(1501, 1600)))
	for n := uint64(1502); n <= 1800; n++ {
		require.NoError(t, current.Publish(ctx, "a", n, commands(n, n)))
	}
	r.requirePosition(0, "a", 1800)
	r.race(1800, 5000)

	// Partitions do not disturb each other.
	zero, one := r.publisher(0), r.publisher(1)
	for n := uint64(1); n <= 3; n++ {
		require.NoError(t, zero.Publish(ctx, "a", 5000+n, commands(n, n)))
		require.NoError(t, one.Publish(ctx, "b", n, commands(n, n)))
	}
	r.requirePosition(0, "a", 5003)
	r.requirePosition(1, "b", 3)
}
