package host

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
)

func TestTheInspectorsWorld(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	h, err := Start(ctx, Config{Definitions: definitions.All(), Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	w := h.webWorld(ctx)

	_, err = w.Send(ctx, events.Event{Owner: "player.1", Name: "tree.start", Data: "[]"})
	require.ErrorContains(t, err, "not a JSON object")
	for _, owner := range []events.Owner{"zone.b", "zone.a", "player.1"} {
		_, err = w.Send(ctx, events.Event{Owner: owner, Name: "tree.start", Data: `{"tree":"wolf_hunt"}`})
		require.NoError(t, err)
	}
	_, err = w.Repair(ctx, "player.1", invoker.Repair{Action: "complete", Tree: "wolf_hunt", Node: "meet"})
	require.NoError(t, err)

	explained, err := w.Why(ctx, "player.1", 0, "")
	require.NoError(t, err)
	assert.Len(t, explained, 2)
	commands, err := h.commands.Support.Commands(ctx, "player.1")
	require.NoError(t, err)
	assert.Len(t, commands, 1)
	view, err := h.commands.Owners.View(ctx, "player.1")
	require.NoError(t, err)
	assert.NotEmpty(t, view.Nodes)
	_, err = h.commands.Owners.View(ctx, "nobody")
	require.ErrorAs(t, err, new(*invoker.QueryError), "any other error would stop the host")

	// A count waits for other long work, and its reader does not wait for it.
	require.NoError(t, h.router.Runners()[0].Exclusive(ctx, func(context.Context) error {
		assert.Zero(t, w.counts.Latest().At)
		return nil
	}))
	require.Eventually(t, func() bool { return w.counts.Latest().Owners == 3 }, 20*time.Second, time.Millisecond)
}

func TestWhyTellsOfAnEventNotYetRead(t *testing.T) {
	t.Parallel()
	h, err := Start(t.Context(), Config{Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })

	// A load pauses play while it saves the old world, and this one then gives up.
	gaveUp := errors.New("gave up")
	err = h.router.Runners()[0].Load(t.Context(), func() error {
		_, err := h.webWorld(t.Context()).Send(t.Context(), events.Event{Owner: "player.1", Name: "kill"})
		require.NoError(t, err)
		explained, err := h.Why(t.Context(), "player.1", 0, "")
		require.NoError(t, err)
		require.Len(t, explained, 1)
		assert.Equal(t, "unread", explained[0].Reasons[0].Gist)
		return gaveUp
	}, nil)
	require.ErrorIs(t, err, gaveUp)
}
