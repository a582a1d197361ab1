package host

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

// A pair is a cluster of two partitions, of which the hunter's can be left waiting for the other.
type pair struct {
	*testing.T
	*Host
	conn        *nats.Conn
	js          jetstream.JetStream
	home, other *runner.Runner
}

const hunter, guide events.Owner = "player.b", "player.c"

func startPair(t *testing.T) *pair {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	p := &pair{T: t}
	p.conn, err = nats.Connect(server.URL())
	require.NoError(t, err)
	t.Cleanup(p.conn.Close)
	p.js, err = jetstream.New(p.conn)
	require.NoError(t, err)

	cfg := Config{Data: t.TempDir(), Partitions: 2, Definitions: []nodes.Definition{
		quest.New("hunt", nodes.Await("prey", "kill"), quest.Reward("pay", nil), nodes.Await("home", "pong")),
		nodes.Tree("ask", nodes.Sequence(nodes.Send("ping", nodes.To(guide), "ping", nil), nodes.Await("answer", "pong"))),
		nodes.Tree("answer", nodes.Sequence(
			nodes.Await("question", "ping"), nodes.Send("pong", nodes.To(hunter), "pong", nil),
			nodes.Send("mark", nodes.To(hunter), "state.set", events.Data{"answered": true}), nodes.Emit("done", "answered", nil),
		)),
		nodes.StateVar("answered", false).GameSet(),
	}}
	cfg.NATS.URL = server.URL()
	p.Host, err = Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Wait()) })
	require.Eventually(t, func() bool { return p.router.Held() == 2 }, 20*time.Second, 5*time.Millisecond)
	require.NotEqual(t, p.router.Home(hunter), p.router.Home(guide))
	runners := p.router.Runners()
	p.home, p.other = runners[p.router.Home(hunter)], runners[p.router.Home(guide)]
	require.Eventually(t, func() bool {
		greeted := 0
		for _, run := range runners {
			_ = run.Read(t.Context(), func(w *world.World) error {
				read, _ := w.MessageNumbers()
				greeted += int(min(read, 1))
				return nil
			})
		}
		return greeted == len(runners)
	}, 20*time.Second, 5*time.Millisecond)
	return p
}

// send returns once the event is committed, though it may be held.
func (p *pair) send(o events.Owner, name, data string) {
	ack, err := p.js.Publish(p.Context(), events.DefaultWorld.EventSubject(o, name), []byte(data))
	require.NoError(p, err)
	require.NoError(p, p.router.Runners()[p.router.Home(o)].AwaitAnswered(p.Context(), ack.Sequence))
}

// freezeOther keeps the other partition from doing anything until thaw is called.
func (p *pair) freezeOther() (thaw func()) {
	frozen, thaw := context.WithCancel(p.Context())
	entered := make(chan struct{})
	go func() {
		_ = p.other.Read(frozen, func(*world.World) error { close(entered); <-frozen.Done(); return nil })
	}()
	<-entered
	return thaw
}

// gists returns the first of what `why` says of each of the hunter's events.
func (p *pair) gists() (all []string) {
	explained, err := p.Why(p.Context(), hunter, 0, "")
	require.NoError(p, err)
	for _, x := range explained {
		all = append(all, x.Reasons[0].Gist)
	}
	return all
}

func (p *pair) subscribe(o events.Owner, command string) *nats.Subscription {
	sub, err := p.conn.SubscribeSync(events.DefaultWorld.CommandSubject(o, command))
	require.NoError(p, err)
	require.NoError(p, p.conn.Flush())
	return sub
}

func TestNothingOvertakesOrOmitsAHeldEvent(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	rewards, failures := p.subscribe(hunter, events.RewardGrant), p.subscribe(hunter, "quest.failed")
	thaw := p.freezeOther()
	p.send(hunter, "quest.accept", `{"quest":"hunt"}`)
	p.send(hunter, "kill", "")
	require.Equal(t, "held", p.gists()[1])
	for range 200 { // The repair's outcome then lies in a later page of the log than the kill's.
		_, err := p.js.Publish(t.Context(), events.DefaultWorld.EventSubject(guide, "noise"), nil)
		require.NoError(t, err)
	}

	repaired := make(chan error)
	go func() {
		_, err := p.Repair(t.Context(), hunter, invoker.Repair{Action: "fail", Tree: "hunt"})
		repaired <- err
	}()
	_, err := p.Export(t.Context(), hunter)
	var refusal *invoker.QueryError
	if assert.ErrorAs(t, err, &refusal) {
		assert.Equal(t, "unavailable", refusal.Code)
	}
	assert.ErrorContains(t, <-repaired, "will be made")

	thaw()
	_, err = failures.NextMsg(20 * time.Second)
	require.NoError(t, err)
	_, err = rewards.NextMsg(5 * time.Second)
	assert.NoError(t, err, "the kill came before the repair")
	assert.Equal(t, []string{"handled", "finished", "handled"}, p.gists())
}

func TestReadsAndRepairsWaitForAHeldEvent(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(*pair){
		"export": func(p *pair) {
			exported, err := p.Export(p.Context(), hunter)
			require.NoError(p, err)
			require.Contains(p, string(exported), `"home"`)
		},
		"query": func(p *pair) {
			state, err := p.Query(p.Context(), hunter, "state")
			require.NoError(p, err)
			require.Contains(p, string(state), "home")
		},
		"repair": func(p *pair) {
			_, err := p.Repair(p.Context(), hunter, invoker.Repair{Action: "complete", Tree: "hunt", Node: "home"})
			require.NoError(p, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPair(t)
			thaw := p.freezeOther()
			p.send(hunter, "quest.accept", `{"quest":"hunt"}`)
			p.send(hunter, "kill", "")
			thaw()
			check(p)
		})
	}
}

func TestAnAnswerInFlightDoesNotUndoAnErasure(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	answers := p.subscribe(guide, "answered")
	p.send(guide, events.TreeStart, `{"tree":"answer"}`)
	thaw := p.freezeOther()
	p.send(hunter, events.TreeStart, `{"tree":"ask"}`)
	require.NoError(t, p.home.CatchUpClock(t.Context()))
	require.NoError(t, p.home.Erase(t.Context(), hunter))
	thaw()
	require.NoError(t, p.home.AwaitErasure(t.Context(), hunter))
	_, err := answers.NextMsg(20 * time.Second)
	require.NoError(t, err)
	require.NoError(t, p.other.AwaitMessages(t.Context()))
	require.NoError(t, p.home.CatchUpClock(t.Context())) // It has then read the answer.

	saved, err := p.home.Store().Get(record.OwnerKey(hunter))
	require.NoError(t, err)
	require.Nil(t, saved)
}
