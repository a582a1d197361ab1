package host_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/nodes"
)

func (r *rig) fetch(method, route, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(r.Context(), method, "http://"+r.host.HTTPAddr()+route, nil)
	require.NoError(r, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(r, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	require.NoError(r, response.Body.Close())
	return response.StatusCode, string(text)
}

// scrapeUntil returns the first scrape that is as wanted.
func (r *rig) scrapeUntil(wanted func(string) bool) (scrape string) {
	require.Eventually(r, func() bool {
		_, scrape = r.fetch(http.MethodGet, "/metrics", "")
		return wanted(scrape)
	}, patience, 10*time.Millisecond)
	return scrape
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP = "127.0.0.1:0"
	r.cfg.Definitions = append(r.cfg.Definitions, nodes.Tree("broken", nodes.WaitFor("wait", func(nodes.Context) time.Duration { panic("oops") })))
	r.start().hunt("player.1")
	r.send("player.2", "tree.start", `{"tree":"wolf_hunt"}`)
	r.send("player.3", "tree.start", `{"tree":"wolf_hunt"}`)
	r.send("player.3", "tree.start", `{"tree":"misspelt"}`)
	r.send("player.3", "tree.start", `{"tree":"broken"}`)
	r.settle()

	scrape := r.scrapeUntil(func(s string) bool { return strings.Contains(s, "throughline_census_age_seconds") })
	for _, line := range []string{
		"events_total 17", "commands_total 4", "rejections_total 1", "faults_total 1", "ready 1", "lag_events 0",
		"outbox_commands 0", "outbox_age_seconds 0", "owners_in_memory 3", `active_trees{tree="wolf_hunt"} 2`, "saves_set_aside 0",
	} {
		assert.Contains(t, scrape, "\nthroughline_"+line+"\n")
	}
	assert.Regexp(t, `\nthroughline_commit_seconds_count [1-9]`, scrape)
	assert.Contains(t, scrape, "\ngo_goroutines ")
	assert.NotContains(t, scrape, "misspelt")

	r.send("zone.town", "npc.spawn", `{"npc":"w","brain":"wolf","pos":[0,0,0]}`)
	r.settle()
	require.NoError(t, r.conn.Publish(world.SenseSubject("town"), []byte(`{"seq":1,"full":true,"entities":[
		{"id":"w","kind":"npc","pos":[0,0,0]},{"id":"p","kind":"player","pos":[50,0,0]}]}`)))
	r.scrapeUntil(func(s string) bool { return !strings.Contains(s, "think_delay_seconds_count 0\n") })
}

func TestMetricsShowAStuckOutbox(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP, r.cfg.Streams.MaxCommandBytes = "127.0.0.1:0", 1
	r.start().hunt("player.1")
	scrape := r.scrapeUntil(func(s string) bool {
		return strings.Contains(s, "\nthroughline_outbox_commands 2\n") && !strings.Contains(s, "outbox_age_seconds 0\n")
	})
	assert.Contains(t, scrape, "\nthroughline_ready 1\n")
}

func TestTheTokenGuardsAllButProbes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP, r.cfg.HTTPToken, r.cfg.Pprof = "127.0.0.1:0", "sesame", true
	r.start()
	for route, without := range map[string]int{
		"/healthz": 200, "/readyz": 200, "/": 401, "/metrics": 401, "/debug/pprof/": 401, "/debug/pprof/heap": 401, "/debug/pprof/symbol": 401,
	} {
		for token, want := range map[string]int{"": without, "barley": without, "sesame": 200} {
			status, _ := r.fetch(http.MethodGet, route, token)
			assert.Equal(t, want, status, "%s with %q", route, token)
		}
	}
	status, _ := r.fetch(http.MethodGet, "/debug/pprof/cmdline", "sesame")
	assert.Equal(t, http.StatusNotFound, status)
}

func TestWithPasswordsAndNoTokenHTTPOnlyReads(t *testing.T) {
	t.Parallel()
	r := &rig{TB: t}
	r.cfg.Data, r.cfg.HTTP = t.TempDir(), "127.0.0.1:0"
	r.cfg.Server = natsbus.ServerConfig{Listen: "127.0.0.1:0", GamePassword: "g", AdminPassword: "a"}
	r.start()
	status, _ := r.fetch(http.MethodGet, "/", "")
	assert.Equal(t, http.StatusOK, status)
	status, body := r.fetch(http.MethodPost, "/", "")
	assert.Equal(t, http.StatusForbidden, status)
	assert.Contains(t, body, "--http-token")
	status, _ = r.fetch(http.MethodGet, "/debug/pprof/", "")
	assert.Equal(t, http.StatusNotFound, status, "pprof is off unless asked for")
}

func TestHTTPBeyondLoopbackNeedsAToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// The port is the rig's own and busy, so nothing is bound even if the refusal breaks.
	_, port, _ := strings.Cut(r.conn.ConnectedAddr(), ":")
	for _, host := range []string{"", "0.0.0.0"} {
		r.cfg.HTTP = host + ":" + port
		require.ErrorContains(t, r.tryStart(), "beyond loopback it needs a token")
	}
}

func TestTheMetricsTokenOpensNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP, r.cfg.HTTPToken, r.cfg.MetricsToken, r.cfg.Pprof = "127.0.0.1:0", "sesame", "sesame", true
	require.ErrorContains(t, r.tryStart(), "must differ")
	r.cfg.MetricsToken = "barley"
	r.start()
	for token, want := range map[string]int{"": 401, "sesame": 401, "barley": 200} {
		status, _ := r.fetch(http.MethodGet, "/metrics", token)
		assert.Equal(t, want, status, token)
	}
	for route, method := range map[string]string{"/": "GET", "/debug/pprof/": "GET", "/send?owner=player.1": "POST", "/repair?owner=player.1": "POST"} {
		status, _ := r.fetch(method, route, "barley")
		assert.Equal(t, http.StatusUnauthorized, status, route)
	}
}
