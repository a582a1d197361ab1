//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
)

// TestCurlInTheManual runs the commands in a page's console blocks, and compares what they print.
// In a page, … stands for any text.
func TestCurlInTheManual(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	t.Parallel()
	for _, path := range []string{"../../README.md", "../../docs/http-api.md"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		server := newOrchestrator(t).Start()
		var script, want string
		for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			for line := range strings.Lines(block[1]) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					script += strings.ReplaceAll(command, "127.0.0.1:8080", server.HTTP)
				} else {
					want += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
				}
			}
		}
		require.Contains(t, script, "curl", path)
		shell := exec.CommandContext(withTimeout(t), "sh", "-ec", script)
		shell.Env = []string{"PATH=" + os.Getenv("PATH")} // and so no proxy
		got, err := shell.CombinedOutput()
		require.NoError(t, err, "%s", got)
		assert.Regexp(t, "^"+want+"$", string(got), path)
	}
}

// callAPI sends a request with the token "play", again while the answer is 503. It posts if there is a body.
func callAPI(t *testing.T, url, body string) gjson.Result {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	for ctx := withTimeout(t); ; {
		request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer play")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		if response.StatusCode != http.StatusServiceUnavailable {
			require.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
			return gjson.ParseBytes(answer)
		}
	}
}

func TestAPIFlags(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t, "--api", anyPort)
	server.Env = []string{"THROUGHLINE_GAME_TOKEN=play", "THROUGHLINE_HTTP_TOKEN=admin"}
	_, api, found := strings.Cut(strings.TrimSpace(server.Start().Stdout()), " api=")
	require.True(t, found, server.Stdout())
	assert.Equal(t, "[]", callAPI(t, api+"/v1/commands", "").Get("commands").Raw)
	assert.Contains(t, page(t, server.HTTP+"/healthz"), "ok")
}

// TestClusterServesTheAPIFromAnyProcess uses the manual's three NATS servers, with their permissions.
func TestClusterServesTheAPIFromAnyProcess(t *testing.T) {
	slow(t)
	t.Parallel()
	f := replicatedFleet(t)
	for range 3 {
		f.add(f.url("orchestrator"), partitions).Env = []string{"THROUGHLINE_GAME_TOKEN=play"}
	}
	f.grow()
	live, turn := f.processes, 0
	call := func(path, body string) gjson.Result { // as a load balancer would
		turn++
		return callAPI(t, live[turn%len(live)].HTTP+path, body)
	}
	owners := oneInEach()
	batchOf := func(round string) string {
		var all []string
		for _, owner := range owners {
			for i, e := range hunt(owner) {
				all = append(all, fmt.Sprintf(`{"id":"%s-%s-%d","owner":%q,"name":%q,"data":%s}`, round, owner, i, owner, e.Name, e.Data))
			}
		}
		return `{"events":[` + strings.Join(all, ",") + `]}`
	}
	paid, position := map[events.Owner]int{}, call("/v1/commands?after=latest", "").Get("position").Str
	readRewards := func(each int) {
		for left := len(owners); left > 0; {
			answer := call("/v1/commands?wait=10s&limit=2&consumer=game&after="+position, "")
			require.NotEmpty(t, answer.Get("commands").Array())
			for _, owner := range answer.Get(`commands.#(name=="reward.grant")#.owner`).Array() {
				paid[events.Owner(owner.Str)]++
				left--
			}
			position = answer.Get("position").Str
		}
		for _, owner := range owners {
			require.Equal(t, each, paid[owner], owner)
		}
	}

	call("/v1/events", batchOf("first"))
	readRewards(1)
	for _, owner := range owners {
		assert.Equal(t, "success", call("/v1/owners/"+string(owner)+"/state", "").Get("finished.wolf_hunt").Str)
	}
	call("/v1/events", `{"events":[{"id":"w1","owner":"zone.forest","name":"npc.spawn","data":{"npc":"w1","brain":"wolf","pos":[0,0,0]}}]}`)
	for range live {
		assert.Contains(t, call("/v1/zones/forest/sense", "{}").Get("intents").Raw, `"w1"`)
	}

	// A process that starts after so many commands reads the first from the stream, and not from memory.
	for round := range 9 {
		all := make([]string, 1000)
		for i := range all {
			all[i] = fmt.Sprintf(`{"id":"%d-%d","owner":"crowd.%[2]d","name":"tree.start"}`, round, i)
		}
		call("/v1/events", `{"events":[`+strings.Join(all, ",")+`]}`)
	}
	f.settle()
	live[0].Stop(syscall.SIGTERM)
	restarted := live[0].Start().HTTP
	old := callAPI(t, restarted+"/v1/commands?owner="+string(owners[0])+"&owner="+string(owners[1]), "")
	assert.Len(t, old.Get("commands").Array(), 4)
	position = old.Get("position").Str
	assert.Empty(t, call("/v1/commands?owner=crowd.1&after="+position, "").Get("commands").Array())

	live[0].Kill()
	live = live[1:]
	f.Leader(events.DefaultWorld.CommandStream()).Kill()
	assert.NotContains(t, call("/v1/events", batchOf("first")).Raw, `"duplicate":false`)
	call("/v1/events", batchOf("second"))
	f.awaitShares(live...)
	f.settle()
	readRewards(2)
}
