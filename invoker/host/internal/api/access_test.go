package api_test

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
)

// everyRoute makes one good request of each operation in the description.
func (g game) everyRoute() []reply {
	all := []reply{
		g.post("/v1/events", batch(event("1", "player.1", "kill", "{}"))), g.get("/v1/commands"), g.get("/v1/owners/player.1/state"),
		g.post("/v1/zones/forest/sense", "{}"), g.get("/v1/openapi.json"),
	}
	require.Len(g, all, len(description().Get("paths").Map()))
	return all
}

func (g game) isLetIn() {
	g.Helper()
	for _, r := range g.everyRoute() {
		g.ok(r)
	}
}

func (g game) isKeptOut(status int, code string) {
	g.Helper()
	for _, r := range g.everyRoute() {
		g.refused(r, status, code)
	}
}

func TestAnUnguardedServerLetsInThisMachineButNoOtherSite(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, host.Config{HTTP: anyPort})
	g := game{T: t, url: "http://" + h.HTTPAddr()}
	g.isLetIn()
	g.with("Sec-Fetch-Site", "none").isLetIn()
	g.with("Sec-Fetch-Site", "cross-site").isKeptOut(http.StatusForbidden, "forbidden")
	g.with("Origin", "https://example.com").isKeptOut(http.StatusForbidden, "forbidden")
	g.with("Host", "example.com").isKeptOut(http.StatusForbidden, "forbidden")

	assert.JSONEq(t, string(must(os.ReadFile("openapi.json"))), g.get("/v1/openapi.json").Raw)
	g.refused(g.get("/v1/event"), http.StatusNotFound, "not_found")
	g.refused(g.get("/v1/events"), http.StatusMethodNotAllowed, "method_not_allowed")
	metrics, err := http.Get(g.url + "/metrics")
	require.NoError(t, err)
	defer metrics.Body.Close()
	assert.Contains(t, string(must(io.ReadAll(metrics.Body))), `throughline_api_requests_total{code="403"} 15`)
}

func TestAnyOtherGuardCallsForAGameToken(t *testing.T) {
	t.Parallel()
	for _, cfg := range []host.Config{{HTTPToken: "admin"}, {Server: natsbus.ServerConfig{GamePassword: "game", AdminPassword: "admin"}}} {
		cfg.HTTP = anyPort
		h, _ := serve(t, cfg)
		g := game{T: t, url: "http://" + h.HTTPAddr()}
		g.isKeptOut(http.StatusUnauthorized, "unauthorized")
		g.with("Authorization", "Bearer admin").isKeptOut(http.StatusUnauthorized, "unauthorized")
	}
}

func TestTheGameTokenOpensTheRoutesAndNothingElse(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, host.Config{HTTP: anyPort, HTTPToken: "admin", GameToken: "play", Pprof: true})
	stranger := game{T: t, url: "http://" + h.HTTPAddr()}
	stranger.isKeptOut(http.StatusUnauthorized, "unauthorized")
	stranger.with("Authorization", "Bearer admin").isKeptOut(http.StatusUnauthorized, "unauthorized")
	g := stranger.with("Authorization", "Bearer play")
	g.header.Set("Host", "quests.example.com") // as through a proxy
	g.isLetIn()
	g.header.Del("Host")
	for _, path := range []string{"/", "/owner?name=player.1", "/metrics", "/debug/pprof/"} {
		assert.Equal(t, http.StatusUnauthorized, g.get(path).status, path)
	}
	assert.Equal(t, http.StatusUnauthorized, g.post("/repair", "").status)
	g.header.Set("Sec-Fetch-Site", "cross-site")
	g.isKeptOut(http.StatusForbidden, "forbidden")
}

func TestTheRoutesMoveToTheirOwnListener(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, host.Config{HTTP: anyPort, API: anyPort})
	g := game{T: t, url: "http://" + h.APIAddr()}
	g.isLetIn()
	for _, path := range []string{"/", "/metrics", "/saves"} {
		g.refused(g.get(path), http.StatusNotFound, "not_found")
	}
	former, err := http.Get("http://" + h.HTTPAddr() + "/v1/commands")
	require.NoError(t, err)
	defer former.Body.Close()
	assert.Equal(t, http.StatusNotFound, former.StatusCode)
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cfg   host.Config
		cause string
	}{
		{host.Config{API: "0.0.0.0:0"}, "needs a token (--game-token)"},
		{host.Config{API: anyPort, HTTPToken: "admin"}, "needs a token (--game-token)"},
		{host.Config{GameToken: "same", HTTPToken: "same"}, "must differ"},
		{host.Config{GameToken: "same", MetricsToken: "same"}, "must differ"},
	} {
		c.cfg.Data, c.cfg.Server.Listen = t.TempDir(), anyPort
		_, err := host.Start(t.Context(), c.cfg)
		assert.ErrorContains(t, err, c.cause)
	}
}
