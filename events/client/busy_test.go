package client_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

var discard = slog.New(slog.DiscardHandler)

// A lineCounter counts the lines of a log that hold a text.
type lineCounter struct {
	atomic.Int64
	text string
}

func (c *lineCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.Add(1)
	}
	return len(line), nil
}

func (c *lineCounter) logger() *slog.Logger { return slog.New(slog.NewTextHandler(c, nil)) }

// bareNATS connects to a server with no orchestrator, which the caller's options configure.
func bareNATS(t *testing.T, opts *server.Options) *nats.Conn {
	opts.Host, opts.Port, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	s := must(server.NewServer(opts))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(patience))
	conn := must(nats.Connect(s.ClientURL()))
	t.Cleanup(conn.Close)
	return conn
}

func TestPublishKeepsOrderOnAServerThatShedsLoad(t *testing.T) {
	t.Parallel()
	const owners, perRound = 16, 3
	conn := bareNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), StreamMaxBufferedMsgs: 1})
	stream := must(must(jetstream.New(conn)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "GAME_EVENTS", Subjects: []string{"game.event.>"}}))
	shed := &lineCounter{text: "err_code=10167"}
	game := must(client.New(conn, client.Config{Logger: shed.logger()}))
	var sent int64
	for ; shed.Load() == 0 && sent < 100*perRound && !t.Failed(); sent += perRound {
		var senders sync.WaitGroup
		for owner := range owners {
			senders.Go(func() {
				for n := sent; n < sent+perRound; n++ {
					assert.NoError(t, game.Publish(t.Context(), earning(player(owner), n)))
				}
			})
		}
		senders.Wait()
	}
	require.Positive(t, shed.Load(), "no event was refused and sent again")

	require.EqualValues(t, owners*sent, must(stream.Info(t.Context())).State.Msgs)
	next := map[events.Owner]int64{}
	for sequence := range uint64(owners * sent) {
		msg := must(stream.GetMsg(t.Context(), sequence+1))
		owner, _ := events.ParseSubject(msg.Subject)
		require.EqualValues(t, earning(owner, next[owner]).Data, msg.Data)
		next[owner]++
	}
}

// The refusals are the server's own, from its table. Few can be had at will, so the test answers for it.
func TestWhichRefusalsAreRetried(t *testing.T) {
	t.Parallel()
	conn := bareNATS(t, &server.Options{})
	game := must(client.New(conn, client.Config{Logger: discard}))
	for code, retried := range map[server.ErrorIdentifier]bool{
		server.JSStreamDuplicateMessageConflict: true,
		server.JSStreamTooManyRequests:          true,
		server.JSAccountResourcesExceededErr:    true,
		server.JSMaximumConsumersLimitErr:       true,
		server.JSConsumerNotFoundErr:            true,
		server.JSConsumerDoesNotExist:           true,
		server.JSConsumerNameExistErr:           true,
		server.JSClusterNotAvailErr:             true,
		server.JSInsufficientResourcesErr:       true,
		server.JSStreamOfflineErr:               true,
		server.JSStreamMessageExceedsMaximumErr: false,
		server.JSStreamSealedErr:                false,
		server.JSStreamNotFoundErr:              false,
		server.JSNoLimitsErr:                    false,
	} {
		refusal := server.ApiErrors[code]
		ids := make(chan string, 2)
		sub := must(conn.Subscribe("game.event.>", func(msg *nats.Msg) {
			answer := server.JSPubAckResponse{PubAck: &server.PubAck{Stream: "GAME_EVENTS"}}
			if ids <- msg.Header.Get(nats.MsgIdHdr); len(ids) == 1 {
				answer.Error = refusal
			}
			assert.NoError(t, msg.Respond(must(json.Marshal(answer))))
		}))
		err := game.Publish(t.Context(), earning(ann, 1))
		if !retried {
			assert.ErrorContains(t, err, refusal.Description)
		} else if assert.NoError(t, err) {
			assert.Equal(t, <-ids, <-ids, refusal.Description)
		}
		require.NoError(t, sub.Unsubscribe())
	}
}

func TestWhatCannotPassIsNotRetried(t *testing.T) {
	t.Parallel()
	conn := bareNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), MaxPayload: 4096})
	stream := must(must(jetstream.New(conn)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "GAME_COMMANDS", Subjects: []string{"game.command.>"}}))
	must(stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "bank", AckPolicy: jetstream.AckNonePolicy}))
	retries := &lineCounter{text: "trying again"}
	game := must(client.New(conn, client.Config{Logger: retries.logger()}))

	large := events.Event{Owner: ann, Name: "kill", Data: must(events.Data{"text": strings.Repeat("x", 4096)}.Body())}
	assert.ErrorIs(t, game.Publish(limited(t), large), nats.ErrMaxPayload)
	assert.ErrorContains(t, game.Consume(limited(t), "bank", newGameDB().take), "ack policy can not be updated")
	assert.Zero(t, retries.Load())
}

func player(n int) events.Owner { return events.Owner(fmt.Sprint("player.", n)) }
