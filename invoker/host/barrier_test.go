package host

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestAClusterWhoseClocksDifferSavesEachTimersTimeLeft(t *testing.T) {
	t.Parallel()
	const players = 8
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cfg := Config{Data: t.TempDir(), Partitions: 2, Definitions: []nodes.Definition{nodes.Tree("t", nodes.Wait("wait", time.Hour))}}
	cfg.NATS.URL = server.URL()
	h, err := Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	require.Eventually(t, func() bool { return len(h.router.Runners()) == 2 && h.commands.Status.CheckReady() == nil }, 20*time.Second, 5*time.Millisecond)

	// One partition has believed a stamp from the future, and has since been put right.
	require.NoError(t, h.router.Runners()[1].Change(t.Context(), func(w *world.World) error {
		w.SetTime(time.Now().Add(year))
		w.StepCalendar(time.Now())
		return nil
	}))

	js, err := jetstream.New(h.conn)
	require.NoError(t, err)
	homes := map[int]bool{}
	for i := range players {
		player := events.Owner(fmt.Sprint("player.", i))
		homes[h.router.Home(player)] = true
		_, err := js.Publish(t.Context(), events.DefaultWorld.EventSubject(player, startWaiting.Name), []byte(startWaiting.Data))
		require.NoError(t, err)
	}
	require.Len(t, homes, 2)
	_, err = h.Save(t.Context(), "stepped", nil)
	require.NoError(t, err)

	cluster, err := natslog.Open(t.Context(), h.conn, h.cfg.streams(), t.TempDir(), h.cfg.Logger)
	require.NoError(t, err)
	save, err := cluster.Save(t.Context(), "stepped")
	require.NoError(t, err)
	var (
		saved record.World
		dues  []int64
	)
	require.NoError(t, cluster.Objects.Walk(t.Context(), save.Object)(func(key string, value []byte) (err error) {
		switch key[:1] {
		case record.WorldKey:
			saved, err = record.DecodeWorld(value)
		case record.TimerPrefix:
			due, _ := record.ParseTimerKey(key)
			dues = append(dues, due)
		}
		return err
	}))
	require.Len(t, dues, players)
	for _, due := range dues {
		assert.InDelta(t, time.Hour, due-saved.Clock, float64(time.Minute))
	}
}
