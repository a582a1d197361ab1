package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestThePatrolGoesOnAfterEitherSideRestarts(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	wolf := threat.Standard("wolf")
	wolf.Aggro.Level = 100
	data, address := t.TempDir(), "127.0.0.1:0"
	serve := func() (stop func()) {
		ctx, cancel := context.WithCancel(ctx)
		h, err := host.Start(ctx, host.Config{
			Definitions: []nodes.Definition{wolf}, Data: data, Server: natsbus.ServerConfig{Listen: address},
		})
		require.NoError(t, err)
		address = strings.TrimPrefix(h.NATSURL(), "nats://")
		stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, h.Wait()) })
		t.Cleanup(stop)
		return stop
	}

	path := [][3]float64{{20, 0, 0}, {20, 20, 0}, {0, 20, 0}, {0, 0, 0}}
	var log chan string
	startGame := func() (stop func()) {
		conn, err := nats.Connect(address, nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
		require.NoError(t, err)
		lines, done := make(chan string, 10_000), make(chan error)
		log = lines
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			done <- play(ctx, conn, func(format string, args ...any) { lines <- fmt.Sprintf(format, args...) },
				body{id: "scout", brain: "wolf", path: path},
				body{id: "hunter", brain: "wolf", pos: [3]float64{2000, 0, 0}},
				body{id: "p1", pos: [3]float64{2040, 0, 0}}, body{id: "onlooker", pos: [3]float64{0, 3000, 0}})
		}()
		return func() { cancel(); assert.NoError(t, <-done); conn.Close() }
	}

	// A move that is sent again is ended again, so a waypoint may come twice. None may be left out.
	last, killed := len(path)-1, false
	watch := func(waypoints int, untilKill bool) {
		for waypoints > 0 || untilKill && !killed {
			select {
			case line := <-log:
				at := slices.IndexFunc(path, func(p [3]float64) bool { return line == fmt.Sprint("scout arrives at ", p) })
				switch {
				case at == last, strings.HasPrefix(line, "hunter arrives"):
				case line == "hunter kills p1":
					killed = true
				default:
					require.Equal(t, (last+1)%len(path), at, line)
					last, waypoints = at, waypoints-1
				}
			case <-ctx.Done():
				require.FailNow(t, "the NPCs have stopped", "%d waypoints to go; killed: %v", waypoints, killed)
			}
		}
	}

	stopOrchestrator := serve()
	stopGame := startGame()
	watch(2, false)
	stopOrchestrator()
	serve()
	watch(5, true)

	stopGame()
	last = len(path) - 1
	defer startGame()()
	watch(3, false)
}
