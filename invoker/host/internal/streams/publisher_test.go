package streams_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestPublishAndResume(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	r.requirePosition(0, "", 0)
	p := r.publisher(0)
	require.NoError(t, p.Publish(ctx, "a", 1, commands(1, 1)))
	require.NoError(t, p.Publish(ctx, "a", 2, commands(2, 2500)))
	r.requirePosition(0, "a", 2500)

	r.restart(nil)
	require.Error(t, p.Publish(ctx, "a", 2501, commands(2501, 2501)), "the connection broke")
	r.requirePosition(0, "a", 2500)
	require.ErrorContains(t, r.publisher(0).Publish(ctx, "a", 2500, commands(2500, 2501)), "does not follow")

	p = r.publisher(0)
	require.NoError(t, p.Publish(ctx, "a", 2501, commands(2501, 2501)))
	require.NoError(t, p.Publish(ctx, "a", 9000, commands(2502, 2503)))
	r.requirePosition(0, "a", 9001)
	require.NoError(t, p.Publish(ctx, "b", 1, commands(2504, 2506)))
	r.requirePosition(0, "b", 3)
	require.Equal(t, commands(1, 2506), r.stored())
}

func TestEnvelopeIsThatOfEncodingJSON(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	cmds := []events.Command{
		{Owner: "a.b", Name: "c"},
		{Owner: "a.b", Name: "c", Data: " \n"},
		{Owner: "a.b", Name: "c", Data: events.Body(`{"s":"` + strings.Repeat("x", events.MaxBodyBytes-8) + `"}`)},
		{
			ID: "\"\\\n\x01\u2028", Owner: "player.Zoë", Name: "x.y", Tree: "<&>", Key: "k", Request: true,
			At: time.Unix(1_700_000_000, 120).In(time.FixedZone("", 3600)), Data: `{"n":9007199254740993}`,
		},
	}
	require.NoError(t, r.publisher(0).Publish(t.Context(), "a", 1, cmds))
	for i, cmd := range cmds {
		want, err := json.Marshal(cmd)
		require.NoError(t, err)
		got, err := r.stream(world.CommandStream()).GetMsg(t.Context(), uint64(i)+2)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got.Data))
	}
}

func TestOnlyOnePublisherAdds(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	former, second := r.publisher(0), r.publisher(0)
	require.NoError(t, former.Publish(ctx, "a", 1, commands(1, 3)))
	require.Error(t, second.Publish(ctx, "a", 1, commands(1, 9)))

	// One command, so that the former's third would fit by sequence alone.
	current := r.publisher(0)
	require.NoError(t, current.Publish(ctx, "a", 4, commands(4, 4)))
	require.ErrorContains(t, former.Publish(ctx, "a", 4, commands(4, 9)), "another writer")
	require.NoError(t, current.Publish(ctx, "a", 5, commands(5, 5)))
	require.Equal(t, commands(1, 5), r.stored())
}

func TestRivalPublishersLeaveEachCommandOnce(t *testing.T) {
	t.Parallel()
	newRig(t, streams.Config{}).race(0, 6000)
}

// race has three writers compete to publish the commands after from, up to total.
func (r *rig) race(from, total uint64) {
	t := r.TB
	var rivals sync.WaitGroup
	for _, size := range []uint64{7, 90, 1500} {
		conn, _ := dial(t, natsbus.ClientConfig{URL: r.conn.ConnectedUrl()})
		bus, err := streams.Open(t.Context(), conn, r.config)
		require.NoError(t, err)
		rivals.Go(func() {
			for count := from; count < total; {
				p, err := bus.Publisher(t.Context(), 0)
				if !assert.NoError(t, err) {
					return
				}
				_, count = p.Position()
				_ = p.Publish(t.Context(), "a", count+1, commands(count+1, min(count+size, total))) // losing is the point
			}
		})
	}
	rivals.Wait()
	require.Equal(t, commands(1, total), r.stored())
}

func TestPositionCountsOnlyItsOwnCommands(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 1, commands(1, 10)))
	require.NoError(t, r.publisher(1).Publish(ctx, "b", 1, commands(1, 4)))
	_, err := r.js.Publish(ctx, "game.command.player.1.by.hand", nil)
	require.NoError(t, err)
	require.NoError(t, r.stream(world.CommandStream()).DeleteMsg(ctx, 9))
	r.requirePosition(0, "a", 10)
	r.requirePosition(1, "b", 4)
}

func TestPositionAfterPowerLoss(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 1, commands(1, 5)))
	rollBack := r.checkpoint()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 6, commands(6, 20)))
	rollBack()
	r.requirePosition(0, "a", 5)

	require.NoError(t, r.publisher(0).Publish(ctx, "a", 6, commands(6, 20)))
	r.tear(world.CommandStream(), `"id":"13"`)
	r.requirePosition(0, "a", 12)
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 13, commands(13, 20)))
	require.Equal(t, commands(1, 20), r.stored())
}

func TestFullCommandStreamLeavesNoHole(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{MaxCommandBytes: 20_000}}), t.Context()
	cmds := commands(1, 10)
	cmds[4].Data = events.Body(`{"s":"` + strings.Repeat("x", 30_000) + `"}`) // those after it would fit
	require.ErrorContains(t, r.publisher(0).Publish(ctx, "a", 1, cmds), "full")
	r.requirePosition(0, "a", 4)
	err := r.publisher(0).Publish(ctx, "a", 5, cmds[4:])
	require.ErrorContains(t, err, "maximum bytes")
	require.NotErrorIs(t, err, backend.ErrUnusable)

	r.config.MaxCommandBytes = 0
	r.open()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 5, cmds[4:]))
	require.Equal(t, cmds, r.stored())
}
