package host

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const year = 365 * 24 * time.Hour

func clockSteps(t *testing.T, m *metrics.Meters) float64 {
	families, err := m.Registry.Gather()
	require.NoError(t, err)
	for _, f := range families {
		if f.GetName() == "throughline_clock_steps_total" {
			return f.GetMetric()[0].GetCounter().GetValue()
		}
	}
	return 0
}

var startWaiting = events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"t"}`}

func TestAWorldThatWasLeftInTheFutureGoesOnWithNoEvent(t *testing.T) {
	t.Parallel()
	cfg := Config{Data: t.TempDir(), Definitions: []nodes.Definition{nodes.Tree("t", nodes.Wait("wait", 50*time.Millisecond))}}
	store, err := persist.Open(cfg.Data, persist.Options{})
	require.NoError(t, err)
	inv, err := invoker.New(cfg.Definitions, invoker.Config{Source: store})
	require.NoError(t, err)
	start := startWaiting
	start.Time = time.Now().Add(year)
	require.NoError(t, inv.HandleEvent(start))
	entry := record.Entry{Changes: inv.Flush().Changes}
	store.Stage(&entry)
	require.NoError(t, store.Commit(&entry))
	require.NoError(t, store.Close())

	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cfg.NATS.URL = server.URL()
	h, err := Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })

	js, err := jetstream.New(h.conn)
	require.NoError(t, err)
	commands, err := js.Stream(t.Context(), events.DefaultWorld.CommandStream())
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := commands.GetLastMsgForSubject(t.Context(), events.DefaultWorld.CommandSubject(start.Owner, events.TreeFinished))
		return err == nil
	}, 20*time.Second, 5*time.Millisecond)
	assert.InDelta(t, 1, clockSteps(t, h.meters), 0)
}
