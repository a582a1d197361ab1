package streams_test

import (
	"context"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestReadFillsEvents(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	marks := r.send(2)
	for _, subject := range []string{"game.event.player.Zoë.quest.accept", "game.broadcast.day.break", "game.event.short"} {
		for range 2 {
			_, err := r.js.Publish(ctx, subject, []byte("text"), jetstream.WithMsgID(subject))
			require.NoError(t, err)
		}
	}
	_, err := r.bus.PublishReserved(ctx, backend.Tick, "", nil)
	require.NoError(t, err)

	got, _ := r.read(1)
	require.Equal(t, marks[1], await(t, got).Mark())
	for _, want := range []events.Event{
		{Sequence: 3, Owner: "player.Zoë", Name: "quest.accept", Data: "text", ID: "game.event.player.Zoë.quest.accept"},
		{Sequence: 4, Broadcast: true, Name: "day.break", Data: "text", ID: "game.broadcast.day.break"},
		{Sequence: 5, Owner: "short", Data: "text", ID: "game.event.short"},
		{Sequence: 6, Name: backend.Tick},
	} {
		e := await(t, got)
		want.Time = e.Time
		require.Equal(t, want, e)
	}
}

func TestReadDeliversEventsThatLookLikeStatuses(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	statuses := []string{"away", "100", "400", "404", "408", "409", "423", "503"}
	live, _ := r.read(0)
	for _, status := range statuses {
		_, err := r.js.PublishMsg(t.Context(), &nats.Msg{Subject: "game.event.player.1.idle", Header: nats.Header{
			"Status": {status}, "Description": {"Consumer Deleted"}, "Nats-Pending-Bytes": {"1"}, nats.MsgIdHdr: {status},
		}})
		require.NoError(t, err)
		require.Equal(t, status, await(t, live).ID, "while it is the last")
	}
	backlog, _ := r.read(0)
	for _, status := range statuses {
		require.Equal(t, status, await(t, backlog).ID)
	}
}

func TestReadPassesItsReadAheadInLargeEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	for range 12 {
		_, err := r.js.Publish(t.Context(), "game.event.a.b.c", make([]byte, r.conn.MaxPayload()))
		require.NoError(t, err)
	}
	got, _ := r.read(0)
	for range 12 {
		require.Len(t, await(t, got).Data, int(r.conn.MaxPayload()))
	}
}

func TestReadReportsGaps(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	r.send(6)
	stream := r.stream(world.EventStream())
	require.NoError(t, stream.Purge(ctx, jetstream.WithPurgeSequence(3)))
	require.NoError(t, stream.DeleteMsg(ctx, 4))
	for after, want := range map[uint64]backend.GapError{0: {From: 1, To: 2}, 3: {From: 4, To: 4}} {
		_, done := r.read(after)
		var gap *backend.GapError
		require.ErrorAs(t, await(t, done), &gap)
		require.Equal(t, want, *gap)
		require.ErrorIs(t, gap, backend.ErrMismatch)
	}
	_, done := r.read(7)
	require.ErrorIs(t, await(t, done), backend.ErrMismatch)
}

func TestIdleReadEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		disturb func(*rig)
		// The server may stop a deleted stream before it has told the readers. They then miss its heartbeat.
		mayBeSilent bool
	}{
		"connection closed": {disturb: func(r *rig) { r.conn.Close() }},
		"server stopped":    {disturb: func(r *rig) { r.server.Close() }},
		"consumer deleted": {disturb: func(r *rig) {
			stream := r.stream(world.EventStream())
			require.NoError(r, stream.DeleteConsumer(r.Context(), await(r, stream.ConsumerNames(r.Context()).Name())))
		}},
		"stream deleted": {mayBeSilent: true, disturb: func(r *rig) {
			require.NoError(r, r.js.DeleteStream(r.Context(), world.EventStream()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, streams.Config{})
			r.send(1)
			got, done := r.read(0)
			await(t, got)
			c.disturb(r)
			err := await(t, done)
			require.Error(t, err)
			require.NotErrorIs(t, err, backend.ErrUnusable)
			require.NotErrorIs(t, err, backend.ErrMismatch)
			if !c.mayBeSilent {
				require.NotErrorIs(t, err, jetstream.ErrNoHeartbeat, "it should not take a timeout")
			}
		})
	}
}

func TestReadEndsWithItsContext(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	r.send(1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, readEach(ctx, r.bus, 0, func(events.Event) { cancel() }), context.Canceled)
	require.Zero(t, r.stream(world.EventStream()).CachedInfo().State.Consumers)
}

func TestReadDeliversNothingAfterAReconnect(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	r.send(1)
	stale, delivered := r.bus, 0
	require.Error(t, readEach(t.Context(), stale, 0, func(events.Event) {
		delivered++
		r.send(2) // the reader fetches these ahead
		r.restart(nil)
	}))
	require.Error(t, readEach(t.Context(), stale, 1, func(events.Event) { delivered++ }))
	require.Equal(t, 1, delivered)
}

func (r *rig) requireLocated(marks []events.Mark, resume events.Mark, lost []events.Mark) {
	r.Helper()
	gotResume, gotLost, err := backend.Locate(r.Context(), r.bus, marks)
	require.NoError(r, err)
	require.Equal(r, resume, gotResume)
	require.Equal(r, lost, gotLost)
}

func TestLocateAfterRollBacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	start := []events.Mark{{}}
	r.requireLocated(start, events.Mark{}, nil)
	toEmpty := r.checkpoint()
	kept := r.send(5)
	rollBack := r.checkpoint()
	lost := r.send(6)
	r.requireLocated(slices.Concat(kept, lost), lost[5], nil)

	rollBack()
	r.requireLocated(slices.Concat(kept, lost), kept[4], lost)
	reused := r.send(8)
	r.requireLocated(slices.Concat(kept, lost), kept[4], lost)
	_, _, err := backend.Locate(t.Context(), r.bus, lost)
	require.ErrorIs(t, err, backend.ErrMismatch)

	rollBack = r.checkpoint()
	lostAgain := r.send(1)
	rollBack()
	r.requireLocated(slices.Concat(kept, lost, reused, lostAgain), reused[7], lostAgain)

	toEmpty()
	r.requireLocated(slices.Concat(start, kept), events.Mark{}, kept)
}

func TestLocateAfterATornFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	marks := r.send(8)
	r.tear(world.EventStream(), `{"n":5}`)
	resume, lost, err := backend.Locate(t.Context(), r.bus, marks)
	require.NoError(t, err)
	require.Equal(t, marks[5:], lost)
	fresh := r.send(1)
	got, _ := r.read(resume.Sequence)
	require.Equal(t, fresh[0], await(t, got).Mark())
}

func TestLocateInAPurgedStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	marks := r.send(5)
	require.NoError(t, r.stream(world.EventStream()).Purge(t.Context()))
	r.requireLocated(marks, marks[4], nil)
	_, _, err := backend.Locate(t.Context(), r.bus, marks[:3])
	require.ErrorIs(t, err, backend.ErrMismatch)
	require.ErrorContains(t, err, "events 4 to 5 are gone unread")
}
