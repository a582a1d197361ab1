package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// A view is what the player sees, as the mod in testdata/puppet reports it.
type view struct {
	Bag       map[string]float64 // Luanti writes 1 as 1.0.
	HUD, Form string
	HP        float64
	// Near has the distance to the nearest entity of each model.
	Near map[string]float64
}

// An action is one of the puppet's functions, with its arguments. With no verb the puppet does nothing.
type action struct {
	Verb  string `json:"verb"`
	What  string `json:"what"`
	Count int    `json:"count"`
}

// A turn is a report of the puppet's, which waits for its answer.
type turn struct {
	view   view
	answer chan action
}

// A game is the three programs that the script run starts, each of which the test can kill.
type game struct {
	t       *testing.T
	began   time.Time
	data    string
	env     []string
	natsURL string
	puppet  *httptest.Server
	turns   chan turn

	orchestrator, server, client *process
}

func newGame(t *testing.T) *game {
	g := &game{t: t, began: time.Now(), data: t.TempDir(), turns: make(chan turn)}
	g.env = append(os.Environ(), "VILLAGE_DATA="+g.data, "VILLAGE_PLAYER=ada", "VILLAGE_HTTP_PORT="+freePort(t), "VILLAGE_PORT="+freePort(t))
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

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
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
	g.client = g.start("client")
	g.server.await("ada .* joins game")
}

func (g *game) killGame() {
	g.server.kill()
	g.client.kill()
	assert.NotRegexp(g.t, `ERROR\[(Main|Server)\]|\[village\] (handle|carry out)`, g.server.output())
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

// saved counts an item in the player's inventory as Luanti has it on disk.
func (g *game) saved(item string) (count int) {
	output, err := exec.Command("sqlite3", "-cmd", ".timeout 10000", filepath.Join(g.data, "world/players.sqlite"),
		"SELECT item FROM player_inventory_items WHERE player = 'ada'").CombinedOutput()
	require.NoError(g.t, err, "%s", output)
	for stack := range strings.Lines(string(output)) {
		name, n := "", 1
		_, _ = fmt.Sscan(stack, &name, &n) // A single item has no count, and an empty slot no name.
		if name == item {
			count += n
		}
	}
	return count
}

func (g *game) serveTurn(w http.ResponseWriter, r *http.Request) {
	next := turn{answer: make(chan action, 1)}
	if !assert.NoError(g.t, json.NewDecoder(r.Body).Decode(&next.view)) {
		return
	}
	select {
	case g.turns <- next:
		_ = json.NewEncoder(w).Encode(<-next.answer) // If this fails, the test misses the action's effect.
	case <-r.Context().Done():
	}
}

// do has the player act, and returns what they saw just before.
func (g *game) do(verb, what string, count int) view {
	g.t.Helper()
	select {
	case next := <-g.turns:
		next.answer <- action{verb, what, count}
		return next.view
	case <-time.After(patience):
		require.FailNow(g.t, "the server has stopped reporting")
		return view{}
	}
}

func (g *game) look() view { return g.do("", "", 0) }

func (g *game) await(what string, seen func(view) bool) {
	g.t.Helper()
	for began := time.Now(); ; {
		v := g.look()
		if seen(v) {
			return
		}
		require.Less(g.t, time.Since(began), patience, "waiting for %s, the player sees %+v", what, v)
	}
}

func (g *game) awaitHUD(text string) {
	g.t.Helper()
	g.await(text, func(v view) bool { return strings.Contains(v.HUD, text) })
}

func (g *game) awaitItems(item string, count int) {
	g.t.Helper()
	g.await(item, func(v view) bool { return v.Bag[item] == float64(count) })
}

// talk waits for Maren's body, which is made some steps after the server starts, and clicks her.
func (g *game) talk() {
	g.t.Helper()
	g.await("Maren", func(v view) bool { return v.Near["elder"] > 0 })
	g.do("talk", "elder", 0)
}

// awaitZone waits until a wolf roams, which shows that the zone has its NPCs.
func (g *game) awaitZone() {
	g.t.Helper()
	var first float64
	g.await("a wolf to move", func(v view) bool {
		first = cmp.Or(first, v.Near["wolf"])
		return math.Abs(v.Near["wolf"]-first) > 0.3
	})
}

func (g *game) press(label string) {
	g.t.Helper()
	g.await(label, func(v view) bool { return strings.Contains(v.Form, ";"+label) })
	g.do("press", label, 0)
}

// ask has a whole conversation with Maren.
func (g *game) ask(option string) {
	g.t.Helper()
	g.talk()
	g.press(option)
	g.press("Continue")
}

// A process is one part of the script run, which becomes the program that it starts.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

func (g *game) start(part string) *process {
	log, err := os.CreateTemp(g.data, part+"-*.log")
	require.NoError(g.t, err)
	defer log.Close()
	p := &process{t: g.t, cmd: exec.Command("./run", part), log: log.Name()}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = g.env, log, log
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
