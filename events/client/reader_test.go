package client

import (
	"context"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// A laggingCluster makes one real server look like three, since a real replica cannot be held back. Two
// filtered readers in three are put on a replica that has none of the commands yet.
type laggingCluster struct {
	jetstream.JetStream
	readers int
}

func (c *laggingCluster) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := c.JetStream.Stream(ctx, name)
	if err == nil {
		stream.CachedInfo().Config.Replicas, stream.CachedInfo().Cluster = 3, &jetstream.ClusterInfo{Leader: "leader"}
	}
	return stream, err
}

func (c *laggingCluster) CreateConsumer(ctx context.Context, stream string, cfg jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	consumer, err := c.JetStream.CreateConsumer(ctx, stream, cfg)
	if err != nil || cfg.FilterSubject == "" {
		return consumer, err
	}
	info := consumer.CachedInfo()
	info.Cluster = &jetstream.ClusterInfo{Leader: "leader"}
	if c.readers++; c.readers%3 != 0 {
		info.Cluster.Leader, info.NumPending = "behind", 0
	}
	return consumer, nil
}

func TestAReplicaThatIsBehindHidesNoCommand(t *testing.T) {
	t.Parallel()
	const world, owner = events.DefaultWorld, events.Owner("player.ann")
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	c, err := New(conn, Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	ctx := t.Context()
	_, err = c.js.CreateStream(ctx, jetstream.StreamConfig{Name: world.CommandStream(), Subjects: []string{"game.command.>"}})
	require.NoError(t, err)
	from, err := c.Latest(ctx)
	require.NoError(t, err)
	_, err = c.js.Publish(ctx, world.CommandSubject(owner, events.RewardGrant), []byte(`{"id":"paid"}`))
	require.NoError(t, err)
	c.js = &laggingCluster{JetStream: c.js}

	var got []string
	follower, err := c.StartFollower(ctx, func(_ context.Context, cmd events.Command, _ Position) error {
		got = append(got, cmd.ID)
		return nil
	})
	require.NoError(t, err)
	require.NoError(t, follower.Follow(ctx, owner, from))
	end, _ := follower.Unfollow(owner)
	assert.Equal(t, []string{"paid"}, got)

	page, err := c.NewPoller(ctx).older(ctx, from, end, selection{map[events.Owner]bool{owner: true}, defaultLimit})
	require.NoError(t, err)
	assert.Len(t, page.Commands, 1)

	end.sequence++
	_, _, err = c.fetchThrough(ctx, from, end, 1)
	assert.ErrorContains(t, err, "has yet to store message 2", "a replica may be ahead of the leader too")
}
