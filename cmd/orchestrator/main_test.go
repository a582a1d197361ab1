//go:build unix

package main

import (
	"flag"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

var (
	faults = flag.Bool("faults", false, "run the long fault tests")
	seed   = flag.Uint64("seed", 1, "seed of the crowd's order and of the moments to kill")
)

// slow skips a test unless -faults or -run asks for it. The race detector always gets it, because
// -faults takes too long to run under that.
func slow(t *testing.T) {
	t.Helper()
	build, _ := debug.ReadBuildInfo()
	race := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if !*faults && !race && flag.Lookup("test.run").Value.String() == "" {
		t.Skip("a slow test: run it by name, or with -faults")
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	demo := launch(t, []string{"TMPDIR=" + temp}, "demo")
	require.Zero(t, demo.Exit(), demo.Stderr())
	assert.Equal(t, 3, strings.Count(demo.Stdout(), "is gone"))
	assert.Equal(t, 1, strings.Count(demo.Stdout(), `reward.grant {"gold":100}`))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestServeAnswersProbesAndStopsCleanly(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t)
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		server.Start()
		for _, route := range []string{"/healthz", "/readyz"} {
			response, err := http.Get(server.HTTP + route)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, http.StatusOK, response.StatusCode)
		}
		server.Send(hunt(events.Owner("player." + signal.String()))...)
		server.Stop(signal)
		assert.Regexp(t, `^ready world=game nats=nats://127.0.0.1:\d+ http=http://127.0.0.1:\d+\n$`, server.Stdout())
		assert.Empty(t, server.Stderr())
	}
	server.Start().Settle(0)
	assert.Equal(t, []string{reward, finished, reward, finished}, names(server.Commands()))
}

func TestEnvironmentSetsFlags(t *testing.T) {
	t.Parallel()
	nats, data := newNATS(t).Start(), t.TempDir()
	url := strings.Replace(nats.NATS, "://", "://studio:s3cret@", 1)
	server := launch(t, []string{"THROUGHLINE_DATA=" + data, "THROUGHLINE_HTTP=off", "THROUGHLINE_WORLD=beta"}, "serve", "--nats", url)
	server.Says("\n")
	assert.Equal(t, "ready world=beta nats="+nats.NATS+" http=off\n", server.Stdout(), "no password is shown")
	assert.FileExists(t, data+"/journal.db")
}

func TestSendWatchInspect(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	at := "--nats=" + server.NATS
	assert.Equal(t, "player.1 has nothing yet\n", run(t, "inspect", "player.1", at))

	start := []string{"send", "player.1", "tree.start", `{"tree":"tutorial"}`, "--id", "one", at}
	assert.Equal(t, "sent as event 1\n", run(t, start...))
	assert.Equal(t, "already sent as event 1\n", run(t, start...))
	server.Send(begin("player.1", "festival"), begin("player.2", "festival"))
	server.Settle(0)
	assert.Regexp(t, `tutorial +\d+ +read +dialogClosed`, run(t, "inspect", "player.1", at))

	fromNow := launch(t, nil, "watch", "--owner", "player.1", at)
	fromNow.Says("watching")
	run(t, "broadcast", "festival.opened", at)
	server.Settle(0)
	run(t, "send", "player.1", "dialogClosed", at)
	fromNow.Says("minigame.start")
	fromNow.Stop(syscall.SIGINT)
	assert.Contains(t, fromNow.Stdout(), `  player.1  reward.grant  {"item":"lantern"}`)
	assert.NotContains(t, fromNow.Stdout(), "player.2")
	assert.NotContains(t, fromNow.Stdout(), "dialog.show")
	assert.JSONEq(t, `{"vars":{},"trees":[],"finished":{"festival":"success"}}`, run(t, "inspect", "player.2", "--json", at))

	launch(t, nil, "inspect", "player.1", "horoscope", at).Fails("horoscope")
	for _, args := range [][]string{{"inspect", "player.1"}, {"send", "player.1", "kill"}, {"watch"}} {
		launch(t, nil, append(args, "--world", "other", at)...).Fails(`nothing serves the world "other"`)
	}

	all := launch(t, nil, "watch", "--all", "--json", at)
	all.Says("minigame.start")
	assert.Contains(t, all.Stdout(), `"name":"dialog.show"`)
	assert.Contains(t, all.Stdout(), `"owner":"player.2"`)
	server.Kill()
	all.Stop(syscall.SIGTERM)
}

func TestPlayersTextIsNoEscape(t *testing.T) {
	t.Parallel()
	// JSON may hold a C1 control, DEL and a direction override as they are.
	const raw, shown = "\u009b2J\x7f\u202e", `\u009b2J\u007f\u202e`
	server := newOrchestrator(t, "--verbose", "--log-format=json").Start()
	server.Send(
		begin("player.1", raw),
		begin("player.1", "keepsake"),
		events.Event{Owner: "player.1", Name: "store", Data: `{"value":"Zoë` + raw + `"}`},
		events.Event{Owner: "player.1", Name: "recall"},
	)
	outputs := []func() string{server.Stderr}
	for _, format := range []string{"--json=false", "--json"} {
		watch := launch(t, nil, "watch", "--all", format, "--nats", server.NATS)
		watch.Says("Zoë" + shown)
		outputs = append(outputs, watch.Stdout)
	}
	server.Says(`"level":"DEBUG"`)
	for _, output := range outputs {
		assert.False(t, strings.ContainsAny(output(), "\u009b\x7f\u202e"), "%q", output())
	}
}
