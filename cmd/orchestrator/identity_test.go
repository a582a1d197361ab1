//go:build unix

package main

import (
	"context"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// editMetadata updates both streams of a NATS server.
func editMetadata(t *testing.T, nats *testServer, edit func(metadata map[string]string)) {
	js := dial(t, nats.NATS).JS
	for _, name := range []string{events.DefaultWorld.EventStream(), events.DefaultWorld.CommandStream()} {
		stream, err := js.Stream(withTimeout(t), name)
		require.NoError(t, err)
		cfg := stream.CachedInfo().Config
		edit(cfg.Metadata)
		_, err = js.UpdateStream(withTimeout(t), cfg)
		require.NoError(t, err)
	}
}

// commandsAfter returns the names of the commands that a game gets when it follows an owner.
func commandsAfter(t *testing.T, nats *testServer, owner events.Owner, from client.Position) (got []string, _ error) {
	ctx, cancel := context.WithCancel(withTimeout(t))
	defer cancel()
	follower, err := dial(t, nats.NATS).Client.StartFollower(ctx, func(_ context.Context, cmd events.Command, _ client.Position) error {
		got = append(got, cmd.Name)
		return nil
	})
	require.NoError(t, err)
	err = follower.Follow(ctx, owner, from)
	follower.Unfollow(owner)
	return got, err
}

// A server before 2.14.6 moves a stream's creation time at the restarts and updates of this test.
func TestStreamsAreKnownWhenTheirCreationTimesMove(t *testing.T) {
	t.Parallel()
	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS)
	play := func(server, nats *testServer, player events.Owner) (before client.Position) {
		server.Start()
		before, err := dial(t, nats.NATS).Client.Latest(withTimeout(t))
		require.NoError(t, err)
		nats.Send(exactHunt(player)...)
		nats.Settle(0)
		server.Stop(syscall.SIGTERM)
		require.NotContains(t, server.Stderr(), "lost")
		return before
	}
	positions := map[events.Owner]client.Position{"player.first": play(server, nats, "player.first")}

	for _, step := range []struct {
		player events.Owner
		edit   func(map[string]string)
	}{
		{"player.updated", func(m map[string]string) { m["studio"] = "ours" }},
		// This is how the first release left its streams.
		{"player.unstamped", func(m map[string]string) { delete(m, events.StreamIDKey) }},
		// This is what such a stream is given once its time has moved, so any server can show it.
		{"player.moved", func(m map[string]string) { m[events.StreamIDKey] = strconv.FormatInt(time.Now().UnixNano(), 10) }},
	} {
		editMetadata(t, nats, step.edit)
		nats.Restart()
		positions[step.player] = play(server, nats, step.player)
	}
	requireEachPaidOnce(t, len(positions), nats.Commands())
	for player, before := range positions {
		got, err := commandsAfter(t, nats, player, before)
		require.NoError(t, err, player)
		require.Equal(t, []string{"dialog.show", "minigame.start", reward, finished}, got, player)
	}

	// Another world has had the same events, and so has messages at all the same sequences.
	other := newNATS(t).Start()
	stranger := newOrchestratorOn(t, other.NATS).Start()
	for player := range positions {
		other.Send(exactHunt(player)...)
		other.Send(exactHunt(player + "-too")...)
	}
	other.Settle(0)
	stranger.Stop(syscall.SIGTERM)
	for player, before := range positions {
		_, err := commandsAfter(t, other, player, before)
		require.ErrorIs(t, err, client.ErrForeign, player)
	}
	server.Launch("--nats", other.NATS).Fails("GAME_COMMANDS was written by another store")

	require.NoError(t, dial(t, nats.NATS).JS.DeleteStream(withTimeout(t), events.DefaultWorld.EventStream()))
	server.Launch().Fails("GAME_EVENTS is not the stream that this store has read")
	for player := range positions {
		nats.Send(exactHunt(player + "-again")...)
		nats.Send(exactHunt(player + "-and-again")...)
	}
	server.Launch().Fails("GAME_EVENTS is not the stream that this store has read")
}
