package api_test

import (
	"net/http"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
)

func TestANATSThatWasNotSetUpForTheAPI(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	options := func(connections int, denied ...string) *server.Options {
		rules := &server.Permissions{Subscribe: &server.SubjectPermission{Deny: denied}}
		return &server.Options{
			Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: dir, MaxConn: connections,
			Users: []*server.User{{Username: "orchestrator", Password: "secret", Permissions: rules}},
		}
	}
	own := must(server.NewServer(options(1, "game.intent.>")))
	own.Start()
	t.Cleanup(own.Shutdown)
	require.True(t, own.ReadyForConnections(patience))

	h, _ := serve(t, host.Config{
		HTTP: anyPort, GameToken: "play", NATS: natsbus.ClientConfig{URL: own.ClientURL(), User: "orchestrator", Password: "secret"},
	})
	g := game{T: t, url: "http://" + h.HTTPAddr()}.with("Authorization", "Bearer play")
	lacks := func(r reply, cause string) {
		t.Helper()
		g.refused(r, http.StatusServiceUnavailable, "unavailable")
		assert.Contains(t, r.Get("error.message").Str, cause)
	}
	lacks(g.get("/v1/commands"), "connect to NATS")

	require.NoError(t, own.ReloadOptions(options(2, "game.intent.>")))
	g.ok(g.get("/v1/commands"))
	for range 2 {
		lacks(g.post("/v1/zones/forest/sense", "{}"), `Subscription to "game.intent.forest"`)
	}

	require.NoError(t, own.ReloadOptions(options(2)))
	g.send(event("1", "zone.forest", "npc.spawn", `{"npc":"w1","brain":"wolf","pos":[0,0,0]}`))
	(&loop{game: g}).until(`"npc":"w1"`)
}
