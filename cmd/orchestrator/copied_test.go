//go:build unix

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// A tool that copies a stream's configuration copies the id in its metadata too.
func TestAStreamRecreatedFromItsConfigurationIsRefused(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]string{
		events.DefaultWorld.EventStream():   "GAME_EVENTS is not the stream that this store has read",
		events.DefaultWorld.CommandStream(): "GAME_COMMANDS is not the stream that this store has written",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nats := newNATS(t).Start()
			server := newOrchestratorOn(t, nats.NATS).Start()
			nats.Send(exactHunt("player.1")...)
			nats.Settle(0)
			game := dial(t, nats.NATS)
			position, err := game.Client.Latest(withTimeout(t))
			require.NoError(t, err)
			server.Stop(syscall.SIGTERM)

			stream, err := game.JS.Stream(withTimeout(t), name)
			require.NoError(t, err)
			require.NoError(t, game.JS.DeleteStream(withTimeout(t), name))
			_, err = game.JS.CreateStream(withTimeout(t), stream.CachedInfo().Config)
			require.NoError(t, err)
			server.Launch().Fails(refusal)

			server.Start("--accept-loss")
			nats.Send(exactHunt("player.2")...)
			nats.Send(exactHunt("player.3")...)
			nats.Settle(0)
			server.Stop(syscall.SIGTERM)
			server.Start()
			if name == events.DefaultWorld.CommandStream() {
				_, err = commandsAfter(t, nats, "player.2", position)
				require.ErrorIs(t, err, client.ErrForeign)
			}
		})
	}
}
