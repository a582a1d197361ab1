package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 2 * time.Minute

// An action is one of the puppet's functions, with its arguments. With no verb the puppet does nothing.
type action struct {
	Player string `json:"player"`
	Verb   string `json:"verb"`
	What   string `json:"what"`
	Count  int    `json:"count"`
}

// A turn is a report of the puppet's, which waits for its answer.
type turn struct {
	views  map[string]view
	answer chan action
}

// A game is the programs that the script run starts, each of which the test can kill.
type game struct {
	t       *testing.T
	began   time.Time
	data    string
	env     []string
	natsURL string
	puppet  *httptest.Server
	turns   chan turn

	orchestrator, server *process
	// online are the players who have joined and not left. They join again when the game is started.
	online []*player
}

func newGame(t *testing.T) *game {
	if !*withLuanti {
		t.Skip("needs -luanti")
	}
	g := &game{t: t, began: time.Now(), data: t.TempDir(), turns: make(chan turn)}
	g.env = append(os.Environ(), "VILLAGE_DATA="+g.data, "VILLAGE_HTTP_PORT="+freePort(t), "VILLAGE_PORT="+freePort(t))
	build := exec.Command("./run", "build")
	build.Env = g.env
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	g.env = append(g.env, "HOME="+g.data) // Luanti keeps a cache there.

	g.puppet = httptest.NewServer(http.HandlerFunc(g.serveTurn))
	t.Cleanup(g.puppet.Close)
	require.NoError(t, os.CopyFS(filepath.Join(g.data, "world/worldmods/puppet"), os.DirFS("testdata/puppet")))
	g.configure("server.conf", "secure.http_mods = village,puppet", "puppet.url = "+g.puppet.URL)
	// The client draws nothing, and so needs no display.
	g.configure("client.conf", "video_driver = null", "enable_shaders = false", "enable_sound = false",
		"fps_max = 10", "fps_max_unfocused = 10", "viewing_range = 20")

	g.startOrchestrator()
	g.startGame()
	return g
}

// freePort returns a port that is free for TCP and UDP. It is below those that the system hands out, since
// another program could be given one of those while its server is down.
func freePort(t *testing.T) string {
	for range 20 {
		port := strconv.Itoa(20000 + rand.IntN(10000))
		tcp, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		udp, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		require.NoError(t, tcp.Close())
		if err == nil {
			require.NoError(t, udp.Close())
			return port
		}
	}
	require.FailNow(t, "no port is free")
	return ""
}

func (g *game) configure(name string, settings ...string) {
	path := filepath.Join(g.data, name)
	text, err := os.ReadFile(path)
	require.NoError(g.t, err)
	require.NoError(g.t, os.WriteFile(path, fmt.Appendln(text, strings.Join(settings, "\n")), 0o600))
}

func (g *game) step(name string) { g.t.Logf("at %.0f s: %s", time.Since(g.began).Seconds(), name) }

func (g *game) startOrchestrator() {
	g.orchestrator = g.start("orchestrator")
	g.natsURL = g.orchestrator.await(`ready .*nats=(\S+)`)[1]
}

func (g *game) startGame() {
	g.server = g.start("server")
	g.server.await(`listening on 127\.0\.0\.1:`)
	for _, p := range g.online {
		p.connect()
	}
}

func (g *game) killGame() {
	g.server.kill()
	for _, p := range g.online {
		p.client.kill()
	}
	assert.NotRegexp(g.t, `ERROR\[(Main|Server)\]|\[village\] (handle|carry out)|was rejected|zone rejected`, g.server.output())
	// No report of the dead server's may be taken for one of the next.
	g.puppet.CloseClientConnections()
}

// killHungGame kills the server in the step that the action hang_at waits for.
func (g *game) killHungGame() {
	g.server.await(`\[puppet\] hanging`)
	g.killGame()
}

// run runs one of the orchestrator's commands against the one that is serving.
func (g *game) run(args ...string) string {
	output, err := exec.Command(filepath.Join(g.data, "village"), append(args, "--nats", g.natsURL)...).CombinedOutput()
	require.NoError(g.t, err, "%s", output)
	return string(output)
}

func (g *game) serveTurn(w http.ResponseWriter, r *http.Request) {
	next := turn{answer: make(chan action, 1)}
	if !assert.NoError(g.t, json.NewDecoder(r.Body).Decode(&next.views)) {
		return
	}
	select {
	case g.turns <- next:
		_ = json.NewEncoder(w).Encode(<-next.answer) // If this fails, the test misses the action's effect.
	case <-r.Context().Done():
	}
}

// nextTurn returns the puppet's next report, which the caller must answer.
func (g *game) nextTurn() turn {
	g.t.Helper()
	select {
	case next := <-g.turns:
		return next
	case <-time.After(patience):
		require.FailNow(g.t, "the server has stopped reporting")
		return turn{}
	}
}

// A process is one part of the script run, which becomes the program that it starts.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

func (g *game) start(part string, env ...string) *process {
	log, err := os.CreateTemp(g.data, part+"-*.log")
	require.NoError(g.t, err)
	defer log.Close()
	p := &process{t: g.t, cmd: exec.Command("./run", part), log: log.Name()}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = slices.Concat(g.env, env), log, log
	require.NoError(g.t, p.cmd.Start())
	g.t.Cleanup(func() {
		if p.kill(); g.t.Failed() {
			g.t.Logf("%s:\n%s", part, p.output())
		}
	})
	return p
}

// kill sends SIGKILL. It does nothing to a process that has ended.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	assert.NoError(p.t, err)
	return string(text)
}

// await returns the first match of a pattern in the process's output, with its groups.
func (p *process) await(pattern string) []string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	require.Eventually(p.t, func() bool { return wanted.MatchString(p.output()) }, patience, 20*time.Millisecond, "waiting for %q", pattern)
	return wanted.FindStringSubmatch(p.output())
}
