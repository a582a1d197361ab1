//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
)

func TestDemoStaysUntilInterrupted(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	demo := launch(t, []string{"TMPDIR=" + temp}, "demo", "--stay", "--http", "127.0.0.1:0")
	demo.Says("Ctrl-C ends it")
	at := regexp.MustCompile(`inspector is at (\S+)\n.*--nats (\S+)\. `).FindStringSubmatch(demo.Stdout())
	require.NotNil(t, at, demo.Stdout())

	page, err := http.Get(at[1] + "/")
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, page.Body)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	assert.Equal(t, http.StatusOK, page.StatusCode)

	game, err := gameserver.Dial(at[2])
	require.NoError(t, err)
	defer game.Close()
	blows, err := game.SubscribeSync(events.DefaultWorld.EventSubject("zone.town", "attacked"))
	require.NoError(t, err)
	deadline := time.Now().Add(waitLimit)
	for awaited := []string{"robin", "ada", "grey"}; len(awaited) > 0; {
		blow, err := blows.NextMsg(time.Until(deadline))
		require.NoError(t, err, "no blow from %v", awaited)
		attacker := events.Body(blow.Data).Get("attacker").Text()
		awaited = slices.DeleteFunc(awaited, func(id string) bool { return id == attacker })
	}

	demo.Stop(os.Interrupt)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
	require.Eventually(t, func() bool { return !game.IsConnected() }, waitLimit, 5*time.Millisecond)
}

func TestDemoStaysOnLoopback(t *testing.T) {
	t.Parallel()
	launch(t, nil, "demo", "--stay", "--http", "off").Fails("loopback host:port")
}
