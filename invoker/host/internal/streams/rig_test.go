package streams_test

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	world    = events.DefaultWorld
	patience = 20 * time.Second
)

// A rig is an embedded server that can be restarted, with a client over TCP.
type rig struct {
	testing.TB
	serverConfig natsbus.ServerConfig
	config       streams.Config
	server       *natsbus.Server
	conn         *nats.Conn
	js           jetstream.JetStream
	bus          *streams.Bus
}

func serve(t testing.TB, cfg natsbus.ServerConfig) *natsbus.Server {
	t.Helper()
	cfg.World, cfg.Dir, cfg.Listen = world, t.TempDir(), "127.0.0.1:0"
	s, err := natsbus.StartServer(cfg)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func dial(t testing.TB, cfg natsbus.ClientConfig) (*nats.Conn, jetstream.JetStream) {
	t.Helper()
	conn, err := natsbus.Connect(cfg)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return conn, js
}

func newRig(t testing.TB, cfg streams.Config) *rig {
	t.Helper()
	cfg.World = world
	r := &rig{TB: t, config: cfg, serverConfig: natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: "127.0.0.1:0"}}
	var err error
	r.server, err = natsbus.StartServer(r.serverConfig)
	require.NoError(t, err)
	t.Cleanup(func() { r.server.Close() })
	r.serverConfig.Listen = strings.TrimPrefix(r.server.URL(), "nats://")
	r.conn, r.js = dial(t, natsbus.ClientConfig{URL: r.server.URL()})
	r.open()
	return r
}

func (r *rig) open() {
	r.Helper()
	var err error
	r.bus, err = streams.Open(r.Context(), r.conn, r.config)
	require.NoError(r, err)
}

// restart stops the server, lets meanwhile at its folder, and reopens the bus.
func (r *rig) restart(meanwhile func(dir string)) {
	r.Helper()
	before := r.conn.Stats().Reconnects
	r.server.Close()
	if meanwhile != nil {
		meanwhile(r.serverConfig.Dir)
	}
	server, err := natsbus.StartServer(r.serverConfig)
	require.NoError(r, err)
	r.server = server
	require.Eventually(r, func() bool { return r.conn.Stats().Reconnects > before && r.conn.IsConnected() }, patience, time.Millisecond)
	r.open()
}

// checkpoint returns a function that rolls the streams' files back to now.
func (r *rig) checkpoint() (rollBack func()) {
	saved := r.TempDir()
	r.restart(func(dir string) { require.NoError(r, os.CopyFS(saved, os.DirFS(dir))) })
	return func() {
		r.restart(func(dir string) {
			require.NoError(r, os.RemoveAll(dir))
			require.NoError(r, os.CopyFS(dir, os.DirFS(saved)))
		})
	}
}

// tear cuts a stream's file inside the message that holds text.
func (r *rig) tear(stream, text string) {
	r.restart(func(dir string) {
		path := dir + "/jetstream/$G/streams/" + stream + "/msgs/1.blk"
		block, err := os.ReadFile(path)
		require.NoError(r, err)
		require.NoError(r, os.Truncate(path, int64(strings.Index(string(block), text))))
	})
}

func (r *rig) stream(name string) jetstream.Stream {
	r.Helper()
	s, err := r.js.Stream(r.Context(), name)
	require.NoError(r, err)
	return s
}

// send publishes n events, each with its index as data, and returns their marks.
func (r *rig) send(n int) []events.Mark {
	r.Helper()
	stream := r.stream(world.EventStream())
	var marks []events.Mark
	for i := range n {
		ack, err := r.js.Publish(r.Context(), "game.event.player.1.kill", []byte(`{"n":`+strconv.Itoa(i)+`}`))
		require.NoError(r, err)
		msg, err := stream.GetMsg(r.Context(), ack.Sequence)
		require.NoError(r, err)
		marks = append(marks, events.Mark{Sequence: msg.Sequence, Time: msg.Time.UnixNano()})
	}
	return marks
}

// read runs Read in the background. Each event waits until it is taken.
func (r *rig) read(after uint64) (<-chan events.Event, <-chan error) {
	got, done, bus, ctx := make(chan events.Event), make(chan error, 1), r.bus, r.Context()
	go func() {
		done <- readEach(ctx, bus, after, func(e events.Event) {
			select {
			case got <- e:
			case <-ctx.Done():
			}
		})
	}()
	return got, done
}

func await[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func (r *rig) publisher(partition int) backend.Publisher {
	r.Helper()
	p, err := r.bus.Publisher(r.Context(), partition)
	require.NoError(r, err)
	return p
}

func (r *rig) requirePosition(partition int, writer string, count uint64) {
	r.Helper()
	gotWriter, gotCount := r.publisher(partition).Position()
	require.Equal(r, writer, gotWriter)
	require.Equal(r, count, gotCount)
}

// commands returns those numbered first to last, with the number as id.
func commands(first, last uint64) []events.Command {
	var cmds []events.Command
	for n := first; n <= last; n++ {
		cmds = append(cmds, events.Command{
			ID:    strconv.FormatUint(n, 10),
			Owner: events.Owner("player." + strconv.FormatUint(n%1000, 10)),
			Name:  events.RewardGrant,
			Tree:  "wolf_hunt",
			At:    time.Unix(1_700_000_000, 0).UTC(),
			Data:  `{"gold":100}`,
		})
	}
	return cmds
}

// stored returns the commands that a game would read.
func (r *rig) stored() []events.Command {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	consumer, err := r.js.OrderedConsumer(ctx, world.CommandStream(), jetstream.OrderedConsumerConfig{FilterSubjects: []string{"game.command.>"}})
	require.NoError(r, err)
	cmds := make([]events.Command, consumer.CachedInfo().NumPending)
	messages, err := consumer.Messages()
	require.NoError(r, err)
	defer messages.Stop()
	for i := range cmds {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		require.NoError(r, err)
		require.NoError(r, json.Unmarshal(msg.Data(), &cmds[i]))
		require.Equal(r, world.CommandSubject(cmds[i].Owner, cmds[i].Name), msg.Subject())
	}
	return cmds
}

// readEach delivers events until reading fails.
func readEach(ctx context.Context, bus *streams.Bus, after uint64, deliver func(events.Event)) error {
	reader, err := bus.Read(ctx, after)
	for err == nil {
		var batch []events.Event
		batch, _, err = reader.Next()
		for _, e := range batch {
			deliver(e)
		}
	}
	return err
}
