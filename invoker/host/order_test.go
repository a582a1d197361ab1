package host

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestAContributionFromAClustersOutageCountsInItsRound(t *testing.T) {
	t.Parallel()
	const players, round = 4, time.Second
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := nats.Connect(server.URL())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)

	harvest := quest.Goal{Name: "harvest", Host: events.MainWorld, Target: players}
	cfg := Config{Data: t.TempDir(), Partitions: 2, Definitions: []nodes.Definition{
		quest.New("round", harvest.Collect("sheaves")).For("world").Within(round),
		quest.New("reap", harvest.Contribute("cut", "cut"), quest.Reward("pay", nil)).Auto(),
	}}
	cfg.NATS.URL = server.URL()
	ctx, stop := context.WithCancel(t.Context())
	h, err := Start(ctx, cfg)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		greeted := 0
		for _, run := range h.router.Runners() {
			_ = run.Read(ctx, func(w *world.World) error {
				read, _ := w.MessageNumbers()
				greeted += int(min(read, 1))
				return nil
			})
		}
		return greeted == cfg.Partitions
	}, 20*time.Second, 5*time.Millisecond)
	stop()
	require.NoError(t, h.Wait())

	// The whole round passes while the cluster is down, and the stream goes on beyond its end.
	publish := func(o events.Owner, name, data string) {
		_, err := js.PublishAsync(events.DefaultWorld.EventSubject(o, name), []byte(data))
		require.NoError(t, err)
	}
	publish(events.MainWorld, "quest.accept", `{"quest":"round"}`)
	for i := range players {
		publish(events.Owner(fmt.Sprint("player.", i)), "cut", "")
	}
	<-js.PublishAsyncComplete()
	<-time.After(round)
	publish(events.MainWorld, "dusk", "")
	<-js.PublishAsyncComplete()

	rewards, err := conn.SubscribeSync(events.DefaultWorld.CommandSubject("player.*", events.RewardGrant))
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	h, err = Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	for range players {
		_, err := rewards.NextMsg(20 * time.Second)
		require.NoError(t, err, "the round was met, so each contributor is paid")
	}

	// An erasure waits for the partitions to settle, and is finished when it returns.
	require.NoError(t, h.Erase(t.Context(), "player.0"))
	require.NoError(t, h.router.Runners()[h.router.Home("player.0")].Read(t.Context(), func(w *world.World) error {
		journal, err := w.Query("player.0", "state")
		require.NotContains(t, string(journal), "reap")
		return err
	}))
}
