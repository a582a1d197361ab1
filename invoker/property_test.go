package invoker_test

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// TestMain fixes rapid's seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// A move is one thing that a game or a host does.
type move func(*driver)

func (g *generator) move(trees []string) move {
	o, name, tree := draw(g, someOwner), draw(g, someName), draw(g, rapid.SampledFrom(trees))
	n, span := g.upTo(3), draw(g, someSpan)
	data := events.Body(fmt.Sprintf(`{"n":%d,"deep":[0.5,{"big":9007199254740993}]}`, n))
	moves := []move{
		func(w *driver) { w.send(o, name, data) },
		func(w *driver) { w.start(o, tree) },
		func(w *driver) { w.handle(events.Event{Name: name, Data: data, Broadcast: true}) },
		func(w *driver) { w.pass(span) },
		func(w *driver) { w.handle(events.Event{Owner: o, Name: name, Data: data, Time: w.Now().Add(span)}) },
		func(w *driver) { w.work(n) },
		func(w *driver) { w.publish() },
		func(w *driver) {
			for _, c := range slices.Backward(w.sent) {
				if c.Request && c.Owner == o {
					w.reply(c)
					return
				}
			}
		},
		func(w *driver) { w.send(o, events.Online, "") },
		func(w *driver) { w.send(o, events.Offline, "") },
		func(w *driver) { w.send(o, events.StateSet, events.Body(fmt.Sprintf(`{"score":%d}`, n))) },
		func(w *driver) { w.stop(o, tree) },
	}
	return moves[g.upTo(len(moves))-1]
}

// A tally checks each Init and Exit against the nodes that are active.
type tally struct {
	active map[string]bool
	wrong  []string
}

// note only collects, since the Invoker would contain a failed assertion's panic.
func (l *tally) note(t invoker.Trace) {
	at := string(t.Owner) + " " + t.Path
	check := func(ok bool, what string) {
		if !ok {
			l.wrong = append(l.wrong, at+": "+what)
		}
	}
	switch t.Kind {
	case invoker.TraceInit:
		check(!l.active[at], "Init while active")
		check(t.Path == t.Tree || l.active[at[:strings.LastIndex(at, "/")]], "Init with no active parent")
		l.active[at] = true
	case invoker.TraceExit:
		check(l.active[at], "Exit with no Init")
		delete(l.active, at)
		for other := range l.active {
			check(!strings.HasPrefix(other, at+"/"), "Exit before that of "+other)
		}
	case invoker.TraceHeard, invoker.TraceTimer:
		check(l.active[at], "called while not active")
	case invoker.TraceSetAside:
		check(false, "set aside: "+t.Err.Error())
	default:
	}
}

// A script is random content and a random game to play on it.
type script struct {
	*generator
	defs  []nodes.Definition
	trees []string
	moves []move
	seed  uint64
}

var cast = []events.Owner{ann, bob, "party.1"}

func newScript(t *rapid.T) script {
	s := script{generator: &generator{t: t}, seed: rapid.Uint64().Draw(t, "seed")}
	s.defs, s.trees = s.definitions()
	for _, o := range cast {
		for _, tree := range s.trees {
			if draw(s.generator, rapid.Bool()) {
				s.moves = append(s.moves, func(w *driver) { w.start(o, tree) })
			}
		}
	}
	for range 10 + s.upTo(50) {
		s.moves = append(s.moves, s.move(s.trees))
	}
	return s
}

// play calls between after every move, then stops every tree and checks that
// nothing is left. It returns the commands, and the owners' states before the stop.
func (s script) play(saved *store, between func(*driver)) (sent []events.Command, states []string) {
	l := tally{active: map[string]bool{}}
	s.open = map[string]int{}
	w := newWorld(s.t, invoker.Config{Seed: s.seed, Trace: l.note}, saved, s.defs)
	for _, m := range s.moves {
		m(w)
		between(w)
	}
	w.pass(0)
	for _, o := range cast {
		state, err := w.Query(o, "state")
		require.NoError(s.t, err)
		states = append(states, string(state))
		for _, tree := range s.trees {
			w.stop(o, tree)
		}
	}
	require.Empty(s.t, l.wrong)
	require.Empty(s.t, l.active, "Init with no Exit")
	for guard, open := range s.open {
		require.Zero(s.t, open, guard)
	}
	if saved != nil {
		online := saved.count(record.ListenerKey("server gone", "no server", ""))
		require.Equal(s.t, online, saved.count(record.TimerPrefix)+saved.count(record.ListenerPrefix)+saved.count(record.BroadcastPrefix))
	}
	return w.sent, states
}

func TestRestoringAfterEveryStepChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		store   func() *store
		restore func(*driver)
	}{
		"snapshot": {func() *store { return nil }, func(w *driver) { w.restart() }},
		"source":   {func() *store { return &store{} }, func(w *driver) { w.restart() }},
		"eviction": {func() *store { return &store{} }, func(w *driver) {
			w.Evict()
			require.Zero(w.t, w.Evict())
		}},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := newScript(t)
			wantSent, wantStates := s.play(c.store(), func(*driver) {})
			sent, states := s.play(c.store(), c.restore)
			require.Equal(t, wantSent, sent)
			require.Equal(t, wantStates, states)
		}))
	}
}
