package client_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

func (w *world) consume(handle func(context.Context, events.Command) error) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	done := make(chan error, 1)
	go func() { done <- w.Consume(ctx, "bank", handle) }()
	return func() { cancel(); require.ErrorIs(w.t, <-done, context.Canceled) }
}

func (l *gameDB) take(ctx context.Context, cmd events.Command) error {
	return l.apply(ctx, cmd, client.Position{})
}

func TestPublishAndBroadcastCountOnceByID(t *testing.T) {
	t.Parallel()
	w, bank := newWorld(t), newGameDB()
	defer w.consume(bank.take)()
	first := earning(ann, 1)
	first.ID = "first"
	for range 3 {
		require.NoError(t, w.Publish(w.ctx, first))
	}
	w.earn(ann, 2, 6)
	require.NoError(t, w.Publish(w.ctx, events.Event{Owner: ann, Name: events.TreeStart, Data: `{"tree":"gift"}`}))
	require.NoError(t, w.Broadcast(w.ctx, events.Event{Name: "fair"}))
	bank.requirePaid(t, ann, 7)
}

func TestPublishRetriesUnderOneID(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// No stream takes this world's events, so the test answers for one.
	conn, ids := w.dial("admin"), make(chan string, 3)
	must(conn.Subscribe("busy.event.>", func(msg *nats.Msg) {
		answer := `{"error":{"code":503,"description":"full"}}`
		if ids <- msg.Header.Get(nats.MsgIdHdr); len(ids) == cap(ids) {
			answer = `{"stream":"BUSY_EVENTS","seq":1}`
		}
		assert.NoError(t, msg.Respond([]byte(answer)))
	}))
	quiet := slog.New(slog.DiscardHandler)
	require.NoError(t, must(client.New(conn, client.Config{World: "busy", Logger: quiet})).Publish(w.ctx, earning(ann, 1)))
	id := <-ids
	assert.NotEmpty(t, id)
	assert.Equal(t, []string{id, id}, []string{<-ids, <-ids})

	absent := must(client.New(conn, client.Config{World: "absent", Patience: 50 * time.Millisecond, Logger: quiet}))
	assert.ErrorIs(t, absent.Publish(w.ctx, earning(ann, 1)), context.DeadlineExceeded)
}

func TestBadInputIsNotSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for cause, e := range map[string]events.Event{
		"want <kind>.<id>":  {Owner: "ann", Name: "kill"},
		"wildcard":          {Owner: ann, Name: ">"},
		"not a JSON object": {Owner: ann, Name: "kill", Data: "[]"},
		"over the limit":    {Owner: ann, Name: "kill", Data: events.Body(strings.Repeat(" ", events.MaxBodyBytes+1))},
		"control character": {Owner: ann, Name: "kill", ID: "a\nb"},
		"has no owner":      {Owner: ann, Name: "fair", Broadcast: true},
	} {
		assert.ErrorContains(t, w.Publish(w.ctx, e), cause)
	}
	assert.ErrorContains(t, w.Reply(w.ctx, events.Command{Owner: ann, Name: "x"}, true, ""), "not a request")
	assert.ErrorContains(t, w.Consume(w.ctx, "a.b", newGameDB().take), "invalid consumer name")
	assert.Zero(t, must(w.admin.Stream(w.ctx, events.DefaultWorld.EventStream())).CachedInfo().State.Msgs)
}

func TestQuery(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.earn(ann, 1, 1)
	w.stored(ann, 1)
	var state struct{ Finished map[string]string }
	require.NoError(t, w.Query(w.ctx, ann, "state", &state))
	assert.Equal(t, map[string]string{"pay": "success"}, state.Finished)

	var refusal *client.QueryError
	require.ErrorAs(t, w.Query(w.ctx, ann, "horoscope", &state), &refusal)
	assert.Equal(t, "unknown_query", refusal.Code)
}

func TestConsumeKeepsOrderThroughErrorsAndRedelivery(t *testing.T) {
	t.Parallel()
	w, bank := newWorld(t), newGameDB()
	w.earn(ann, 1, 9)
	calls, stuck := 0, make(chan struct{})
	stop := w.consume(func(ctx context.Context, cmd events.Command) error {
		if cmd.Data.Get("n").Int() == 5 {
			close(stuck)
			<-ctx.Done()
			return ctx.Err()
		}
		if calls++; calls%2 == 1 {
			return errors.New("the database is busy")
		}
		return bank.take(ctx, cmd)
	})
	<-stuck
	stop()
	bank.requirePaid(t, ann, 4)
	defer w.consume(bank.take)()
	bank.requirePaid(t, ann, 9)
}

func BenchmarkReading(b *testing.B) {
	const rewards = 2000
	w := newWorld(b)
	start := must(w.Latest(w.ctx))
	w.earn(ann, 1, rewards)
	w.stored(ann, rewards)
	b.Run("consume", func(b *testing.B) {
		for b.Loop() {
			bank := newGameDB()
			stop := w.consume(bank.take)
			bank.requirePaid(b, ann, rewards)
			stop()
			require.NoError(b, w.stream().DeleteConsumer(w.ctx, "bank"))
		}
	})
	b.Run("catch up", func(b *testing.B) {
		shard := w.shard(newGameDB().apply)
		for b.Loop() {
			require.NoError(b, shard.Follow(w.ctx, ann, start))
			shard.Unfollow(ann)
		}
	})
}
