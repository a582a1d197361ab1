package compat_test

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	world      = events.DefaultWorld
	patience   = time.Minute
	partitions = 3
	// gameVariable makes the test binary an orchestrator, of the "whole" game or an "edited" one.
	gameVariable = "THROUGHLINE_COMPAT_GAME"
)

func TestMain(m *testing.M) {
	switch os.Getenv(gameVariable) {
	case "whole":
		cli.Main(append(game(), lostTale))
	case "edited":
		cli.Main(append(game(), nodes.Tree("lost_tale", nodes.Await("renamed", "listen"), grant("pay"))))
	default:
		// Most of these tests wait for NATS or a timer, so more can run than there are cores.
		if err := flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))); err != nil {
			log.Fatal(err)
		}
		m.Run()
	}
}

func orchestrator(t *testing.T, game string, args ...string) (output string, err error) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{gameVariable + "=" + game}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// answers is what a release said of the world that it stored.
type answers struct {
	At time.Time
	// Queries has the answers by owner and query.
	Queries map[events.Owner]map[string]json.RawMessage
	Exports map[events.Owner]json.RawMessage
	// Request is the id of the buyer's open request.
	Request string
	// Position is the runner's, from between its two errands.
	Position client.Position
	// Published is the commands in the stream, and Unpublished counts those that wait in the store.
	Published   []events.Command
	Unpublished uint64
}

// A testHost is a host and a game connected to it.
type testHost struct {
	*testing.T
	cfg    host.Config
	host   *host.Host
	conn   *nats.Conn
	js     jetstream.JetStream
	client *client.Client
	stop   func()
}

// alone returns a testHost for a data folder, with embedded streams.
func alone(t *testing.T, data string) *testHost {
	return &testHost{T: t, cfg: host.Config{Data: data, Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}}}
}

// clustered returns a testHost that holds every partition, with no copy of any, on a server of its own.
func clustered(t *testing.T, streams string) (*testHost, *natsbus.Server) {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: world, Dir: streams, Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return &testHost{T: t, cfg: host.Config{Data: t.TempDir(), Partitions: partitions, NATS: natsbus.ClientConfig{URL: server.URL()}}}, server
}

// start launches a host, and waits until it has caught up.
func (r *testHost) start(more ...nodes.Definition) *testHost {
	r.launch(more...)
	r.settle()
	return r
}

// launch serves the game and any further definitions, in place of the last host.
func (r *testHost) launch(more ...nodes.Definition) {
	if r.stop != nil {
		r.stop()
	}
	r.cfg.Definitions = append(game(), more...)
	ctx, cancel := context.WithCancel(context.Background())
	r.Cleanup(cancel)
	h, err := host.Start(ctx, r.cfg)
	require.NoError(r, err)
	r.host, r.stop = h, func() {
		cancel()
		require.NoError(r, h.Wait())
	}
	r.Cleanup(r.stop)
	r.connect(h.NATSURL())
}

func (r *testHost) connect(url string) {
	var err error
	r.conn, err = nats.Connect(url, nats.NoReconnect())
	require.NoError(r, err)
	r.Cleanup(r.conn.Close)
	r.js, err = jetstream.New(r.conn)
	require.NoError(r, err)
	r.client, err = client.New(r.conn, client.Config{})
	require.NoError(r, err)
}

func (r *testHost) send(o events.Owner, name string, data events.Body) {
	require.NoError(r, r.client.Publish(r.Context(), events.Event{Owner: o, Name: name, Data: data}))
}

func (r *testHost) accept(o events.Owner, quest events.Body) {
	r.send(o, "quest.accept", `{"quest":"`+quest+`"}`)
}

func (r *testHost) choose(o events.Owner, choice string) {
	r.await("events to be read", func(s host.Status) bool { return s.Lag == 0 })
	prompt := r.query(o, "dialog").Get("open").Get("prompt")
	r.send(o, "dialog.choose", events.Body(`{"choice":"`+choice+`","prompt":`+prompt.String()+`}`))
}

func (r *testHost) query(o events.Owner, what string) events.Body {
	var answer json.RawMessage
	require.NoError(r, r.client.Query(r.Context(), o, what, &answer))
	return events.Body(answer)
}

func (r *testHost) await(what string, done func(host.Status) bool) {
	require.Eventually(r, func() bool {
		status := r.host.Status(r.Context())
		return status.Ready && done(status)
	}, patience, 5*time.Millisecond, "waiting for "+what)
}

func (r *testHost) settle() {
	r.await("events to be read and commands published", func(s host.Status) bool { return s.Lag == 0 && s.Outbox == 0 })
}

func (r *testHost) stream(name string) jetstream.Stream {
	stream, err := r.js.Stream(r.Context(), name)
	require.NoError(r, err)
	return stream
}

// messages returns those on a subject, from a sequence on.
func (r *testHost) messages(name, subject string, from uint64) (all []*jetstream.RawStreamMsg) {
	for stream := r.stream(name); ; {
		msg, err := stream.GetMsg(r.Context(), from, jetstream.WithGetMsgSubject(subject))
		if err != nil {
			require.ErrorIs(r, err, jetstream.ErrMsgNotFound)
			return all
		}
		all, from = append(all, msg), msg.Sequence+1
	}
}

// commands returns those in the stream that have one of the names, or else all.
func (r *testHost) commands(names ...string) (commands []events.Command) {
	for _, msg := range r.messages(world.CommandStream(), world.CommandSubject("*.*", ">"), 1) {
		var c events.Command
		require.NoError(r, json.Unmarshal(msg.Data, &c))
		if len(names) == 0 || slices.Contains(names, c.Name) {
			commands = append(commands, c)
		}
	}
	return commands
}
