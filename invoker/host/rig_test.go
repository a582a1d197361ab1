package host_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
)

const (
	world    = events.DefaultWorld
	patience = 20 * time.Second
)

// A rig is a NATS server that outlives the hosts started on it, and a game
// connected to it.
type rig struct {
	testing.TB
	cfg  host.Config
	conn *nats.Conn
	js   jetstream.JetStream
	host *host.Host
	stop func()
}

func newRig(t testing.TB) *rig {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	r := &rig{TB: t, cfg: host.Config{Definitions: definitions.All(), Data: t.TempDir()}}
	r.cfg.NATS.URL = server.URL()
	r.conn, err = natsbus.Connect(r.cfg.NATS)
	require.NoError(t, err)
	t.Cleanup(r.conn.Close)
	r.js, err = jetstream.New(r.conn)
	require.NoError(t, err)
	return r
}

func (r *rig) tryStart() error {
	ctx, cancel := context.WithCancel(context.Background())
	h, err := host.Start(ctx, r.cfg)
	if err != nil {
		cancel()
		return err
	}
	r.host, r.stop = h, func() {
		cancel()
		require.NoError(r, h.Wait())
	}
	r.Cleanup(r.stop)
	return nil
}

func (r *rig) start() *rig {
	require.NoError(r, r.tryStart())
	return r
}

func (r *rig) publish(subject, data string) {
	_, err := r.js.Publish(r.Context(), subject, []byte(data))
	require.NoError(r, err)
}

func (r *rig) send(o events.Owner, name, data string) { r.publish(world.EventSubject(o, name), data) }

func (r *rig) hunt(o events.Owner) {
	for _, e := range wolfHunt() {
		r.send(o, e.Name, string(e.Data))
	}
}

func wolfHunt() []events.Event {
	talk := events.Event{Name: "talk", Data: `{"npc":"elder"}`}
	story := []events.Event{{Name: "tree.start", Data: `{"tree":"wolf_hunt"}`}, talk}
	for range 10 {
		story = append(story, events.Event{Name: "kill", Data: `{"creature":"wolf"}`})
	}
	return append(story, talk)
}

// settle waits until every event is committed and every command published.
func (r *rig) settle() {
	require.Eventually(r, func() bool {
		status := r.host.Status(r.Context())
		return status.Ready && status.Lag == 0 && status.Outbox == 0
	}, 5*time.Minute, 2*time.Millisecond)
}

func (r *rig) stream(name string) jetstream.Stream {
	s, err := r.js.Stream(r.Context(), name)
	require.NoError(r, err)
	return s
}

// commands waits for the first n commands in the stream.
func (r *rig) commands(n int) []events.Command {
	consumer, err := r.stream(world.CommandStream()).OrderedConsumer(r.Context(), jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{world.CommandSubject("*.*", ">")},
	})
	require.NoError(r, err)
	messages, err := consumer.Messages()
	require.NoError(r, err)
	defer messages.Stop()
	commands := make([]events.Command, n)
	for i := range commands {
		msg, err := messages.Next(jetstream.NextMaxWait(patience))
		require.NoError(r, err, "command %d of %d", i+1, n)
		require.NoError(r, json.Unmarshal(msg.Data(), &commands[i]))
	}
	return commands
}

// count returns how many commands of a name the stream holds.
func (r *rig) count(name string) int {
	consumer, err := r.stream(world.CommandStream()).CreateConsumer(r.Context(), jetstream.ConsumerConfig{
		FilterSubject: world.CommandSubject("*.*", name),
	})
	require.NoError(r, err)
	return int(consumer.CachedInfo().NumPending)
}

func (r *rig) ask(subject string) string {
	reply, err := r.conn.Request(subject, nil, patience)
	require.NoError(r, err)
	return string(reply.Data)
}

func names(commands []events.Command) (names []string) {
	for _, c := range commands {
		names = append(names, c.Name)
	}
	return names
}
