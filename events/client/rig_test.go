package client_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	patience = 2 * time.Minute
	poll     = 2 * time.Millisecond

	ann events.Owner = "player.ann"
	bob events.Owner = "player.Bób:2"
)

var (
	amount = nodes.TreeVar("n", int64(0))
	pay    = nodes.Tree("pay", nodes.Emit("pay", events.RewardGrant, events.Data{"n": amount})).Needs(amount)
	gift   = nodes.Tree("gift", nodes.Await("open", "fair", nodes.Broadcast()), nodes.Emit("pay", events.RewardGrant, events.Data{"n": 7}))
)

// A world is a real host, and a Client on the game login.
type world struct {
	*client.Client
	t            testing.TB
	ctx          context.Context
	data, listen string
	conn         *nats.Conn
	admin        jetstream.JetStream
	stop         func()
}

func newWorld(t testing.TB) *world {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w := &world{t: t, ctx: ctx, data: t.TempDir(), listen: "127.0.0.1:0"}
	w.start()
	w.conn = w.dial("game")
	var err error
	w.Client, err = client.New(w.conn, client.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	w.admin, err = jetstream.New(w.dial("admin"))
	require.NoError(t, err)
	return w
}

func (w *world) start() {
	ctx, cancel := context.WithCancel(w.ctx)
	h, err := host.Start(ctx, host.Config{
		Definitions: []nodes.Definition{pay, gift},
		Data:        w.data,
		Server:      natsbus.ServerConfig{Listen: w.listen, GamePassword: "game-pass", AdminPassword: "admin-pass"},
	})
	require.NoError(w.t, err)
	w.listen = strings.TrimPrefix(h.NATSURL(), "nats://")
	w.stop = sync.OnceFunc(func() { cancel(); _ = h.Wait() })
	w.t.Cleanup(w.stop)
}

func (w *world) dial(user string) *nats.Conn {
	conn, err := nats.Connect(w.listen, nats.UserInfo(user, user+"-pass"),
		nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.ReconnectJitter(0, 0))
	require.NoError(w.t, err)
	w.t.Cleanup(conn.Close)
	return conn
}

func earning(owner events.Owner, n int64) events.Event {
	return events.Event{Owner: owner, Name: events.TreeStart, Data: must(events.Data{"tree": "pay", "params": events.Data{"n": n}}.Body())}
}

// earn has an owner paid the amounts from first to last, one reward each.
func (w *world) earn(owner events.Owner, first, last int64) {
	for n := first; n <= last; n++ {
		require.NoError(w.t, w.Publish(w.ctx, earning(owner, n)))
	}
}

func (w *world) stream() jetstream.Stream {
	return must(w.admin.Stream(w.ctx, events.DefaultWorld.CommandStream()))
}

// stored waits until the stream holds n of an owner's rewards, and all that follows them.
func (w *world) stored(owner events.Owner, n uint64) {
	subject := events.DefaultWorld.CommandSubject(owner, events.TreeFinished)
	require.Eventually(w.t, func() bool {
		info, err := w.stream().Info(w.ctx, jetstream.WithSubjectFilter(subject))
		return err == nil && info.State.Subjects[subject] == n
	}, patience, poll)
}

func (w *world) shard(handle func(context.Context, events.Command, client.Position) error) *client.Follower {
	ctx, cancel := context.WithCancel(w.ctx)
	f, err := w.StartFollower(ctx, handle)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { cancel(); _ = f.Wait() })
	return f
}

// A gameDB is a game's database. It does not dedupe, so a repeat would show.
type gameDB struct {
	mu   sync.Mutex
	paid map[events.Owner][]int64
	at   map[events.Owner]client.Position
}

func newGameDB() *gameDB {
	return &gameDB{paid: map[events.Owner][]int64{}, at: map[events.Owner]client.Position{}}
}

func (l *gameDB) apply(_ context.Context, cmd events.Command, at client.Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cmd.Name == events.RewardGrant {
		l.paid[cmd.Owner] = append(l.paid[cmd.Owner], cmd.Data.Get("n").Int())
	}
	l.at[cmd.Owner] = at
	return nil
}

func (l *gameDB) read(owner events.Owner) ([]int64, client.Position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.paid[owner], l.at[owner]
}

// requirePaid waits for the amount last, and requires 1 to last in order.
func (l *gameDB) requirePaid(t testing.TB, owner events.Owner, last int64) {
	t.Helper()
	var want, got []int64
	for n := range last {
		want = append(want, n+1)
	}
	require.Eventually(t, func() bool {
		got, _ = l.read(owner)
		return len(got) > 0 && got[len(got)-1] == last
	}, patience, poll)
	require.Equal(t, want, got)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
