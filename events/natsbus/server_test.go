package natsbus_test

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
	bus, err := natsbus.Open(ctx, own, natsbus.Config{World: world})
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
	require.NoError(t, game.Publish("game.sense.forest", nil))
	require.NoError(t, game.Publish("game.query.player.1.state", nil))
	_, err = game.SubscribeSync("game.intent.forest")
	require.NoError(t, err)
	require.NoError(t, game.Flush())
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
	admin, _ := dial(t, natsbus.ClientConfig{URL: strings.Replace(s.URL(), "//", "//admin:a@", 1)})
	for _, subject := range []string{"game.admin.>", "game.internal.>", own.NewInbox(), admin.NewInbox()} {
		_, err := game.SubscribeSync(subject)
		requireRefused(subject, err)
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
	_, err = natsbus.Open(t.Context(), own, natsbus.Config{World: world})
	require.NoError(t, err)
}
