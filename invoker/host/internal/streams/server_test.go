package streams_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestStartServerRefuses(t *testing.T) {
	t.Parallel()
	busy := strings.TrimPrefix(serve(t, natsbus.ServerConfig{}).URL(), "nats://")
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for want, cfg := range map[string]natsbus.ServerConfig{
		busy:              {Listen: busy},
		"stream folder":   {Listen: "127.0.0.1:0", Dir: file},
		"want host:port":  {Listen: "4222"},
		"want a port":     {Listen: "127.0.0.1:70000"},
		"or neither":      {Listen: "127.0.0.1:0", GamePassword: "g"},
		"must differ":     {Listen: "127.0.0.1:0", GamePassword: "g", AdminPassword: "g"},
		"TLS certificate": {Listen: "127.0.0.1:0", TLSCert: file, TLSKey: file},
		// With a bad folder, these could not bind even if the check failed.
		`":0": beyond loopback`:        {Listen: ":0", Dir: file},
		`"0.0.0.0:0": beyond loopback`: {Listen: "0.0.0.0:0", Dir: file, AdminPassword: "a"},
	} {
		cfg.World = world
		if cfg.Dir == "" {
			cfg.Dir = t.TempDir()
		}
		_, err := natsbus.StartServer(cfg)
		require.ErrorContains(t, err, want)
	}
}

func TestConnectKeepsPasswordsOutOfErrors(t *testing.T) {
	t.Parallel()
	s := serve(t, natsbus.ServerConfig{GamePassword: "g", AdminPassword: "a"})
	host := strings.TrimPrefix(s.URL(), "nats://")
	for want, url := range map[string]string{
		"Authorization Violation": "nats://game:secret@" + host,
		"malformed":               "nats://game:secret%@" + host,
	} {
		_, err := natsbus.Connect(natsbus.ClientConfig{URL: url})
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestGamePermissions(t *testing.T) {
	t.Parallel()
	s, ctx := serve(t, natsbus.ServerConfig{GamePassword: "g", AdminPassword: "a"}), t.Context()
	own, err := s.Connect()
	require.NoError(t, err)
	defer own.Close()
	bus, err := streams.Open(ctx, own, streams.Config{World: world})
	require.NoError(t, err)
	p, err := bus.Publisher(ctx, 0)
	require.NoError(t, err)
	require.NoError(t, p.Publish(ctx, "a", 1, commands(1, 2)))

	game, js := dial(t, natsbus.ClientConfig{URL: s.URL(), User: "game", Password: "g"})
	for _, subject := range []string{"game.event.player.1.kill", "game.broadcast.dawn"} {
		_, err = js.Publish(ctx, subject, nil)
		require.NoError(t, err)
	}
	require.Equal(t, commands(1, 2), (&rig{TB: t, js: js}).stored())
	stream, err := js.Stream(ctx, world.CommandStream())
	require.NoError(t, err)
	shard, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "shard"})
	require.NoError(t, err)
	msg, err := shard.Next()
	require.NoError(t, err)
	require.NoError(t, msg.DoubleAck(ctx))
	_, err = shard.Info(ctx)
	require.NoError(t, err)
	require.NoError(t, stream.DeleteConsumer(ctx, "shard"))

	listen := func(conn *nats.Conn, subject string) <-chan *nats.Msg {
		heard := make(chan *nats.Msg, 8)
		_, err := conn.ChanSubscribe(subject, heard)
		require.NoError(t, err)
		require.NoError(t, conn.Flush())
		return heard
	}
	senses, intents, live := listen(own, "game.sense.*"), listen(game, "game.intent.forest"), listen(game, "game.command.>")
	require.NoError(t, game.Publish("game.sense.forest", []byte("wolf")))
	require.EqualValues(t, "wolf", await(t, senses).Data)
	require.NoError(t, own.Publish("game.intent.forest", []byte("flee")))
	require.EqualValues(t, "flee", await(t, intents).Data)
	require.NoError(t, p.Publish(ctx, "a", 3, commands(3, 3)))
	require.Equal(t, "game.command.player.3.reward.grant", await(t, live).Subject)

	_, err = game.Request("game.query.player.1.state", nil, patience)
	require.ErrorIs(t, err, nats.ErrNoResponders)
	_, err = own.Subscribe("game.query.>", func(msg *nats.Msg) { _ = msg.Respond([]byte("level 3")) })
	require.NoError(t, err)
	require.NoError(t, own.Flush())
	answer, err := game.Request("game.query.player.1.state", nil, patience)
	require.NoError(t, err)
	require.EqualValues(t, "level 3", answer.Data)

	inboxes := listen(game, "_INBOX.>")
	_, err = own.Request("game.query.player.1.state", nil, patience)
	require.NoError(t, err)
	require.NoError(t, game.Flush())
	require.Empty(t, inboxes, "the answers to others are not the game's to read")
	require.NoError(t, game.LastError())

	requireRefused := func(subject string, err error) {
		require.NoError(t, err)
		require.NoError(t, game.Flush())
		require.ErrorIs(t, game.LastError(), nats.ErrPermissionViolation)
		require.ErrorContains(t, game.LastError(), subject)
	}
	for _, subject := range []string{
		"game.admin.status", "game.internal.event.tick", "game.internal.mark.0", "game.command.player.1.pay",
		"$JS.API.STREAM.PURGE.GAME_COMMANDS", "$JS.API.STREAM.UPDATE.GAME_COMMANDS",
		"$JS.API.STREAM.INFO.GAME_EVENTS", "$JS.API.CONSUMER.CREATE.GAME_EVENTS.c",
	} {
		requireRefused(subject, game.Publish(subject, nil))
	}
	for _, subject := range []string{"game.admin.>", "game.internal.>"} {
		_, err := game.SubscribeSync(subject)
		requireRefused(subject, err)
	}
}

func TestAnswersToTheGameStayInItsAccount(t *testing.T) {
	t.Parallel()
	s, ctx := serve(t, natsbus.ServerConfig{GamePassword: "g", AdminPassword: "a"}), t.Context()
	admin, adminJS := dial(t, natsbus.ClientConfig{URL: s.URL(), User: "admin", Password: "a"})
	bus, err := streams.Open(ctx, admin, streams.Config{World: world})
	require.NoError(t, err)
	p, err := bus.Publisher(ctx, 0)
	require.NoError(t, err)
	require.NoError(t, p.Publish(ctx, "a", 1, commands(1, 9)))
	_, err = admin.Subscribe("game.query.>", func(msg *nats.Msg) { _ = msg.Respond([]byte("{}")) })
	require.NoError(t, err)
	strays := make(chan *nats.Msg, 64)
	for _, subject := range []string{"game.admin.>", "game.internal.>", "game.command.>"} {
		_, err = admin.ChanSubscribe(subject, strays)
		require.NoError(t, err)
	}
	require.NoError(t, admin.Flush())

	game, js := dial(t, natsbus.ClientConfig{URL: s.URL(), User: "game", Password: "g"})
	_, err = js.CreateConsumer(ctx, world.CommandStream(), jetstream.ConsumerConfig{Durable: "shard"})
	require.NoError(t, err)
	for _, subject := range []string{
		"game.event.player.1.kill", "game.broadcast.dawn", "game.query.player.1.state",
		"$JS.API.STREAM.INFO.GAME_COMMANDS", "$JS.API.CONSUMER.MSG.NEXT.GAME_COMMANDS.shard",
	} {
		for _, reply := range []string{"game.admin.status", "game.internal.mark.0", "game.internal.event.tick", "game.command.player.1.reward.grant"} {
			require.NoError(t, game.PublishRequest(subject, reply, nil))
		}
		_, err = game.Request(subject, nil, patience) // answered after the others
		require.NoError(t, err)
	}
	require.NoError(t, admin.Flush())
	require.Empty(t, strays)
	require.EqualValues(t, 10, (&rig{TB: t, js: adminJS}).stream(world.CommandStream()).CachedInfo().State.Msgs)
}

func TestStreamsOutlastAChangeOfLogins(t *testing.T) {
	t.Parallel()
	cfg := natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: "127.0.0.1:0"}
	for i, logins := range [][2]string{{}, {"g", "a"}, {"g", "a"}, {}} {
		cfg.GamePassword, cfg.AdminPassword = logins[0], logins[1]
		s, err := natsbus.StartServer(cfg)
		require.NoError(t, err)
		t.Cleanup(s.Close)
		conn, err := s.Connect()
		require.NoError(t, err)
		bus, err := streams.Open(t.Context(), conn, streams.Config{World: world})
		require.NoError(t, err)
		_, err = bus.PublishReserved(t.Context(), backend.Tick, "", nil)
		require.NoError(t, err)
		_, last, err := bus.Bounds(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, i+1, last)
		conn.Close()
		s.Close()
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	certFile := write("CERTIFICATE", cert)
	s := serve(t, natsbus.ServerConfig{TLSCert: certFile, TLSKey: write("PRIVATE KEY", key)})

	_, err = natsbus.Connect(natsbus.ClientConfig{URL: s.URL()})
	require.ErrorContains(t, err, "certificate")
	conn, _ := dial(t, natsbus.ClientConfig{URL: s.URL(), TLSCA: certFile})
	_, err = conn.TLSConnectionState()
	require.NoError(t, err)

	own, err := s.Connect()
	require.NoError(t, err)
	defer own.Close()
	_, err = streams.Open(t.Context(), own, streams.Config{World: world})
	require.NoError(t, err)
}
