package streams_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestStreamIDsSurviveRestartsAndUpdates(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	created := func() [2]int64 {
		e, c := r.bus.StreamIDs()
		return [2]int64{e, c}
	}
	want := created()
	for i := range int64(2) {
		r.config.MaxEventBytes, r.config.MaxCommandBytes = 1<<20+i, 1<<20+i
		r.restart(nil)
		require.Equal(t, want, created())
	}
	r.restart(nil)
	require.Equal(t, want, created())

	stale := r.bus
	require.NoError(t, r.js.DeleteStream(t.Context(), world.EventStream()))
	r.open()
	require.NotEqual(t, want[0], created()[0])
	_, _, err := stale.Bounds(t.Context())
	require.ErrorContains(t, err, "replaced")
}

func TestOpenJudgesExistingStreams(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{DedupeWindow: time.Hour}}), t.Context()
	reopen := func(cfg jetstream.StreamConfig) error {
		cfg.Name = world.EventStream()
		require.NoError(t, r.js.DeleteStream(ctx, cfg.Name))
		_, err := r.js.CreateStream(ctx, cfg)
		require.NoError(t, err)
		_, err = streams.Open(ctx, r.conn, r.config)
		return err
	}
	for want, cfg := range map[string]jetstream.StreamConfig{
		"memory":       {Storage: jetstream.MemoryStorage},
		"async":        {PersistMode: jetstream.AsyncPersistMode},
		"retention":    {Retention: jetstream.InterestPolicy},
		"maximum age":  {MaxAge: time.Hour},
		"discards old": {MaxMsgs: 10},
		"per subject":  {MaxMsgsPerSubject: 1},
		"TTL":          {AllowMsgTTL: true},
	} {
		err := reopen(cfg)
		require.ErrorIs(t, err, backend.ErrUnusable)
		require.ErrorContains(t, err, want)
	}

	require.NoError(t, reopen(jetstream.StreamConfig{Description: "the studio's"}))
	got := r.stream(world.EventStream()).CachedInfo().Config
	require.Equal(t, "the studio's", got.Description)
	require.Equal(t, jetstream.DiscardNew, got.Discard)
	require.Equal(t, time.Hour, got.Duplicates)

	r.send(10)
	for want, limit := range map[string]int64{"would drop": 100, "insufficient storage": 1 << 60} {
		_, err := streams.Open(ctx, r.conn, streams.Config{World: world, Limits: natsbus.Limits{MaxEventBytes: limit}})
		require.ErrorIs(t, err, backend.ErrUnusable)
		require.ErrorContains(t, err, want)
	}
}

func TestOpenRefusesUnfitServers(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]*server.Options{
		"JetStream is not enabled": {},
		"max_payload is 65536":     {MaxPayload: 64 << 10},
	} {
		opts.Host, opts.Port, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
		s, err := server.NewServer(opts)
		require.NoError(t, err)
		s.Start()
		t.Cleanup(s.Shutdown)
		require.True(t, s.ReadyForConnections(patience))
		conn, _ := dial(t, natsbus.ClientConfig{URL: s.ClientURL()})
		_, err = streams.Open(t.Context(), conn, streams.Config{World: world})
		require.ErrorIs(t, err, backend.ErrUnusable)
		require.ErrorContains(t, err, want)
	}
}

func TestOpenRefusesAnOldServer(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = fmt.Fprint(client, `INFO {"version":"2.9.25","max_payload":1048576,"headers":true}`+"\r\n")
		for lines := bufio.NewScanner(client); lines.Scan(); {
			if lines.Text() == "PING" {
				_, _ = fmt.Fprint(client, "PONG\r\n")
			}
		}
	}()
	conn, _ := dial(t, natsbus.ClientConfig{URL: listener.Addr().String()})
	_, err = streams.Open(t.Context(), conn, streams.Config{World: world})
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, `version "2.9.25", and 2.12.1 or newer`)
}

func TestOpenWithoutPermission(t *testing.T) {
	t.Parallel()
	s := serve(t, natsbus.ServerConfig{GamePassword: "g", AdminPassword: "a"})
	conn, _ := dial(t, natsbus.ClientConfig{URL: s.URL(), User: "game", Password: "g"})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := streams.Open(ctx, conn, streams.Config{World: world})
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "$JS.API.INFO")
}
