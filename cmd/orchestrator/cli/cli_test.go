package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

var sound = []nodes.Definition{nodes.Tree("errand", nodes.Await("go", "went"))}

// TestMain keeps a developer's own settings out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "THROUGHLINE_") || strings.HasPrefix(name, "NATS_") {
			_ = os.Unsetenv(name) // the name is well formed
		}
	}
	m.Run()
}

type outcome struct {
	status         int
	stdout, stderr string
}

func invoke(t *testing.T, definitions []nodes.Definition, args []string, options ...Option) outcome {
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, console{&stdout, &stderr}, definitions, options...)
	return outcome{status, stdout.String(), stderr.String()}
}

// parse reads a command line and runs nothing.
func parse(t *testing.T, line string) (*commands, error) {
	var parsed commands
	parser, err := kong.New(&parsed, kong.DefaultEnvars(envPrefix))
	require.NoError(t, err)
	_, err = parser.Parse(strings.Fields(line))
	return &parsed, err
}

func TestServeDefaults(t *testing.T) {
	parsed, err := parse(t, "serve")
	require.NoError(t, err)
	assert.Equal(t, host.Config{
		World: "game", Data: "./data", HTTP: "127.0.0.1:8080", IdleAfter: time.Minute, MaxMemoryBytes: 512 << 20,
		Server: natsbus.ServerConfig{Listen: "127.0.0.1:4222"},
		Streams: natsbus.Limits{
			DedupeWindow: 10 * time.Minute, Keep: 24 * time.Hour, KeepCommands: 720 * time.Hour, MaxEventBytes: 4 << 30, FitDisk: true,
		},
	}, parsed.Serve.config(nil, nil))
}

func TestServeNATSSettings(t *testing.T) {
	t.Setenv("NATS_CREDS", "studio.creds")
	parsed, err := parse(t, "serve --fsync always --listen-cert c --listen-key k")
	require.NoError(t, err, "a login in the environment may be for other commands")
	assert.Equal(t, natsbus.ServerConfig{Listen: "127.0.0.1:4222", SyncAlways: true, TLSCert: "c", TLSKey: "k"},
		parsed.Serve.config(nil, nil).Server)

	t.Setenv("NATS_URL", "studio")
	t.Setenv("THROUGHLINE_NATS_SYNC_INTERVAL", "5s")
	parsed, err = parse(t, "serve --tlsca ca --tlscert c --tlskey k --tlsfirst")
	require.NoError(t, err)
	cfg := parsed.Serve.config(nil, nil)
	assert.Equal(t, natsbus.ClientConfig{URL: "studio", Creds: "studio.creds", TLSCA: "ca", TLSCert: "c", TLSKey: "k", TLSFirst: true}, cfg.NATS)
	assert.Equal(t, 5*time.Second, cfg.SyncInterval)

	t.Setenv("THROUGHLINE_GAME_PASSWORD", "g")
	_, err = parse(t, "serve")
	require.ErrorContains(t, err, "--game-password is for the embedded NATS")
}

func TestWrongCommandLines(t *testing.T) {
	for line, cause := range map[string]string{
		"serve --nats studio --listen 127.0.0.1:0": "--listen is for the embedded NATS",
		"serve --fsync always --nats studio":       "--fsync is for the embedded NATS",
		"serve --creds file":                       "needs --nats",
		"serve --nats-sync-interval 1s":            "needs --nats",
		"serve --listen-cert file":                 "--listen-key",
		"serve --nats studio --max-log-bytes 1GiB": "need --partitions",
		"serve --fsync never":                      "--fsync",
		"serve --dedupe-window 0":                  "at least 100ms",
		"serve --keep=-1h":                         "negative",
		"serve --idle-after 0":                     "positive",
		"serve --max-event-bytes lots":             "want a size",
		"serve --max-event-bytes 9EiB":             "want a size",
		"serve --world a.b":                        "world",
		"serve --data=":                            "--data",
		"send player kill":                         "owner",
		"send player.1":                            "<name>",
		"inspect player.*":                         "owner",
		"inspect player.1 >":                       "name",
		"watch --owner player.>":                   "owner",
	} {
		_, err := parse(t, line)
		assert.ErrorContains(t, err, cause, line)
	}

	got := invoke(t, sound, []string{"chek\x1b[2J"})
	assert.Equal(t, exitUsage, got.status)
	assert.Regexp(t, `^error: .*chek\\u001b\[2J.*\n$`, got.stderr)
}

func TestBadEventIsRefusedBeforeConnecting(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	for _, args := range [][]string{
		{"send", "player.1", "kill", "{creature:wolf}"},
		{"send", "player.1", "kill", "[]"},
		{"send", "player.1", "kill all", "[]"},
		{"send", "player.1", "kill", "--id", "a\r\nb"},
		{"broadcast", "*"},
	} {
		got := invoke(t, sound, append(args, "--nats", listener.Addr().String()))
		assert.Equal(t, exitFailure, got.status, args)
		assert.Regexp(t, `^error: send event: .+\n$`, got.stderr, args)
	}
}

func TestCheck(t *testing.T) {
	assert.Equal(t, outcome{0, "ok: 1 tree\nplayed 1 of 1 definition to an ending\n", ""}, invoke(t, sound, []string{"check"}))
	assert.JSONEq(t, `{"trees":["errand"],"faults":[],"definitions":1,"ended":1}`, invoke(t, sound, []string{"check", "--json"}).stdout)

	got := invoke(t, []nodes.Definition{
		nodes.Tree("twice", nodes.Await("go", "went"), nodes.Await("go", "went")),
		nodes.Tree("backward", nodes.Wait("nap", -time.Second)),
	}, []string{"check"})
	assert.Equal(t, exitFailure, got.status)
	assert.Regexp(t, `^cli_test.go:\d+: twice.*\ncli_test.go:\d+: backward.*\nplayed no definition .*\n$`, got.stdout)
	assert.Equal(t, "error: check definitions: 2 faults\n", got.stderr)
}

func TestHelpAndVersion(t *testing.T) {
	for _, args := range [][]string{nil, {"--help"}, {"send", "--help"}} {
		got := invoke(t, sound, args)
		assert.Equal(t, outcome{0, got.stdout, ""}, got)
		assert.Contains(t, got.stdout, "Send an event")
	}
	assert.Regexp(t, `^throughline \S+, store format \d+, go`, invoke(t, sound, []string{"version"}).stdout)
}

type greeting struct{ Name string }

func (g *greeting) Run(_ context.Context, stdout io.Writer) error {
	_, err := fmt.Fprint(stdout, "hello ", g.Name)
	return err
}

func TestOwnCommand(t *testing.T) {
	t.Setenv("THROUGHLINE_NAME", "Ada")
	assert.Equal(t, outcome{0, "hello Ada", ""}, invoke(t, sound, []string{"greet"}, Command("greet", "Say hello.", &greeting{})))
}

func TestPrintableKeepsJSON(t *testing.T) {
	assert.Equal(t, `Zoë \u001b\u000a\u009b\u202e\udb40\udc01`, printable("Zoë \x1b\n\u009b\u202e\U000e0001"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var out strings.Builder
		require.NoError(t, console{out: &out}.json(text))
		var back string
		require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
		require.Equal(t, text, back)
	})
}
