package streams_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// newEmbeddedRig connects as the orchestrator does to its own server.
func newEmbeddedRig(b *testing.B) *rig {
	r := newRig(b, streams.Config{})
	conn, err := r.server.Connect()
	require.NoError(b, err)
	b.Cleanup(conn.Close)
	r.conn = conn
	r.js, err = jetstream.New(conn)
	require.NoError(b, err)
	r.open()
	return r
}

// BenchmarkPublish sends a batch and waits until it is stored: by the Publisher,
// by async publishes with no guarantee, and as an atomic batch. The last two are
// spared encoding.
func BenchmarkPublish(b *testing.B) {
	for _, size := range []int{1, 10, 100, 1000} {
		cmds := commands(1, uint64(size))
		body, err := json.Marshal(cmds[0])
		require.NoError(b, err)
		run := func(name string, prepare func(r *rig) func(batch int)) {
			b.Run(fmt.Sprintf("%d/%s", size, name), func(b *testing.B) {
				publish := prepare(newEmbeddedRig(b))
				for batch := 0; b.Loop(); batch++ {
					publish(batch)
				}
				b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "commands/s")
			})
		}
		run("chain", func(r *rig) func(int) {
			p := r.publisher(0)
			return func(batch int) { require.NoError(r, p.Publish(r.Context(), "a", uint64(batch*size+1), cmds)) }
		})
		run("async", func(r *rig) func(int) {
			return func(int) {
				for _, cmd := range cmds {
					_, err := r.js.PublishAsync(world.CommandSubject(cmd.Owner, cmd.Name), body)
					require.NoError(r, err)
				}
				<-r.js.PublishAsyncComplete()
			}
		})
		run("atomic", func(r *rig) func(int) {
			return func(batch int) {
				for i, cmd := range cmds {
					msg := &nats.Msg{Subject: world.CommandSubject(cmd.Owner, cmd.Name), Data: body, Header: nats.Header{
						"Nats-Batch-Id": {strconv.Itoa(batch)}, "Nats-Batch-Sequence": {strconv.Itoa(i + 1)},
					}}
					var err error
					if i < size-1 {
						err = r.conn.PublishMsg(msg)
					} else {
						msg.Header.Set("Nats-Batch-Commit", "1")
						_, err = r.js.PublishMsg(r.Context(), msg)
					}
					require.NoError(r, err)
				}
			}
		})
	}
}

// BenchmarkRead drains a backlog, by Read and by the client's ordered consumer.
func BenchmarkRead(b *testing.B) {
	const backlog = 100_000
	r := newEmbeddedRig(b)
	for i := range backlog {
		_, err := r.js.PublishAsync("game.event.player."+strconv.Itoa(i%1000)+".kill", []byte(`{"creature":"wolf"}`), jetstream.WithStallWait(patience))
		require.NoError(b, err)
	}
	<-r.js.PublishAsyncComplete()
	run := func(name string, drain func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				drain(b)
			}
			b.ReportMetric(float64(b.N*backlog)/b.Elapsed().Seconds(), "events/s")
		})
	}
	run("bus", func(b *testing.B) {
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		require.ErrorIs(b, readEach(ctx, r.bus, 0, func(e events.Event) {
			if e.Sequence == backlog {
				cancel()
			}
		}), context.Canceled)
	})
	run("ordered", func(b *testing.B) {
		consumer, err := r.js.OrderedConsumer(b.Context(), world.EventStream(), jetstream.OrderedConsumerConfig{})
		require.NoError(b, err)
		messages, err := consumer.Messages(jetstream.PullMaxMessages(4096))
		require.NoError(b, err)
		defer messages.Stop()
		for range backlog {
			_, err := messages.Next()
			require.NoError(b, err)
		}
	})
}
