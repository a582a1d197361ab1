package rpc

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

func TestRequestsBehindHandlersThatHangAreRefused(t *testing.T) {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer server.Close()
	conn, err := server.Connect()
	require.NoError(t, err)
	defer conn.Close()
	q, err := Listen(conn, events.DefaultWorld, "work", t.Context().Done(), func(*nats.Msg) bool { return true })
	require.NoError(t, err)
	answers, err := conn.SubscribeSync(conn.NewInbox())
	require.NoError(t, err)
	ask := func(n, size int) {
		for range n {
			require.NoError(t, conn.PublishRequest("work", answers.Subject, make([]byte, size)))
		}
	}
	expect := func(n int, want []byte) {
		for range n {
			msg, err := answers.NextMsg(time.Minute)
			require.NoError(t, err)
			require.JSONEq(t, string(want), string(msg.Data))
		}
	}

	release, done := make(chan struct{}), []byte(`{}`)
	go q.Serve(t.Context(), func(context.Context, *nats.Msg) ([]byte, error) {
		<-release
		return done, nil
	})
	ask(maxRunning, 0)
	// The first of these wait until their time is up, and the rest find the queue full of bytes.
	const large, size = 80, maxWaitingBytes / 64
	ask(large, size)
	expect(large, overloaded)
	close(release)
	expect(maxRunning, done)
	ask(1, size)
	expect(1, done)
	require.Zero(t, q.bytes.Load())
}
