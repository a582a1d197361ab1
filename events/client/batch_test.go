package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// eventStream returns a Client of a server that has only an event stream, with the limits of cfg.
func eventStream(t *testing.T, cfg jetstream.StreamConfig) (*client.Client, jetstream.JetStream, jetstream.Stream, *lineCounter) {
	conn := bareNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir()})
	js, retries := must(jetstream.New(conn)), &lineCounter{text: "trying again"}
	cfg.Name, cfg.Subjects, cfg.Discard = "GAME_EVENTS", []string{"game.event.>", "game.broadcast.>"}, jetstream.DiscardNew
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "GAME_COMMANDS", Subjects: []string{"game.command.>"}}))
	return must(client.New(conn, client.Config{Logger: retries.logger()})), js, must(js.CreateStream(t.Context(), cfg)), retries
}

func storedIDs(t *testing.T, stream jetstream.Stream) (ids []string) {
	for sequence := range must(stream.Info(t.Context())).State.LastSeq {
		ids = append(ids, must(stream.GetMsg(t.Context(), sequence+1)).Header.Get(jetstream.MsgIDHeader))
	}
	return ids
}

func padded(size int) events.Body {
	return events.Body(fmt.Sprintf(`{"padding":%q}`, strings.Repeat("x", size)))
}

func TestABatchIsStoredInOrderAndOnce(t *testing.T) {
	t.Parallel()
	game, _, stream, _ := eventStream(t, jetstream.StreamConfig{})
	receipts := must(game.PublishBatch(t.Context(), []events.Event{
		{ID: "a", Owner: ann, Name: "kill"}, {ID: "b", Owner: bob, Name: "kill"}, {ID: "a", Owner: ann, Name: "kill"},
		{ID: "c", Broadcast: true, Name: "fair"}, {Owner: bob, Name: "kill"},
	}))
	madeUp := receipts[4].ID
	require.NotEmpty(t, madeUp)
	require.Equal(t, []client.Receipt{
		{ID: "a", Sequence: 1}, {ID: "b", Sequence: 2}, {ID: "a", Sequence: 1, Duplicate: true}, {ID: "c", Sequence: 3}, {ID: madeUp, Sequence: 4},
	}, receipts)
	require.Equal(t, []string{"a", "b", "c", madeUp}, storedIDs(t, stream))
	require.Empty(t, must(game.PublishBatch(t.Context(), nil)))
}

// A nearly full stream refuses a large event, and has room for the small ones after it.
func TestARefusedEventIsPassedOnlyByOtherOwners(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]events.Event{"own": {ID: "later", Owner: ann, Name: "kill"}, "broadcast": {ID: "later", Broadcast: true, Name: "fair"}} {
		t.Run(name, func(t *testing.T) {
			game, js, stream, retries := eventStream(t, jetstream.StreamConfig{MaxBytes: 2000})
			done := make(chan error)
			go func() {
				_, err := game.PublishBatch(t.Context(), []events.Event{
					{ID: "first", Owner: ann, Name: "kill", Data: padded(1000)}, {ID: "refused", Owner: ann, Name: "kill", Data: padded(1000)},
					{ID: "other", Owner: bob, Name: "kill"}, later,
				})
				done <- err
			}()
			require.Eventually(t, func() bool { return retries.Load() > 0 }, patience, poll)
			roomy := stream.CachedInfo().Config
			roomy.MaxBytes = -1
			must(js.UpdateStream(t.Context(), roomy))
			require.NoError(t, <-done)
			require.Equal(t, []string{"first", "other", "refused", "later"}, storedIDs(t, stream))
		})
	}
}

func TestABatchNamesTheEventThatCannotBeStored(t *testing.T) {
	t.Parallel()
	game, _, stream, _ := eventStream(t, jetstream.StreamConfig{MaxMsgSize: 500})
	indexOf := func(bad events.Event) int {
		_, err := game.PublishBatch(t.Context(), []events.Event{earning(ann, 1), earning(ann, 2), bad})
		refusal, ok := errors.AsType[*client.BatchError](err)
		require.True(t, ok, err)
		return refusal.Index
	}
	require.Equal(t, 2, indexOf(events.Event{Owner: "nobody", Name: "kill"}))
	require.Empty(t, storedIDs(t, stream))
	require.Equal(t, 2, indexOf(events.Event{Owner: bob, Name: "kill", Data: padded(500)}))
}
