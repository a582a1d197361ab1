package cli

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestAQuerysArgumentsReachIt(t *testing.T) {
	sample := definitions.All()
	h, err := host.Start(t.Context(), host.Config{Definitions: sample, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	inspect := func(args string) outcome {
		return invoke(t, sample, []string{"inspect", "player.1", "quest.log", args, "--nats", h.NATSURL()})
	}
	shown := inspect(`{"quest":"rat_king"}`).stdout
	assert.Contains(t, shown, "Clear the cellar first.")
	assert.NotContains(t, shown, "Rats in the cellar")
	assert.Contains(t, inspect(`{"status":"done"}`).stderr, `status "done": want active`)
	assert.Equal(t, exitUsage, inspect(`active`).status)

	conn, err := nats.Connect(h.NATSURL())
	require.NoError(t, err)
	defer conn.Close()
	game, err := client.New(conn, client.Config{})
	require.NoError(t, err)
	var page quest.LogPage
	require.NoError(t, game.QueryWith(t.Context(), "player.1", "quest.log", events.Data{"category": "story", "limit": 1}, &page))
	assert.Equal(t, []string{"Rats in the cellar", "rat_cellar"}, []string{page.Quests[0].Title, page.Next})

	msg, err := conn.RequestWithContext(t.Context(), "game.query.player.1.journal", []byte("any \xff body"))
	require.NoError(t, err)
	assert.Contains(t, string(msg.Data), `"available":["rat_cellar"`, "a query that takes no arguments ignores the body")
}
