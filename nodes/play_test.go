package nodes_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

const ann = invokertest.Player

var level = nodes.StateVar("level", 0).GameSet()

func is(n int) func(nodes.Context) bool {
	return func(c nodes.Context) bool { return level.Get(c) == n }
}

func say(name string) nodes.Node { return nodes.Emit(name, name, nil) }
func on(name string) nodes.Node  { return nodes.Await(name, name) }

func do(id string, run func(nodes.Context)) nodes.Node {
	return nodes.Exec(id, func(c nodes.Context) error { run(c); return nil })
}

// task succeeds on the event name, and fails on name.no.
func task(name string) nodes.Node {
	return nodes.Race(name+".task", on(name), nodes.Invert(on(name+".no")))
}

// probe sends id.in when it is entered, and id.<why> when it exits.
func probe(id string, child nodes.Node) nodes.Node { return prober{id, child} }

type prober struct {
	id    string
	child nodes.Node
}

func (p prober) Spec() nodes.Spec {
	return nodes.Spec{Kind: "probe", ID: p.id, Children: []nodes.Node{p.child}}
}

func (p prober) Init(f nodes.Frame) nodes.Status {
	f.Emit(p.id+".in", nil)
	return f.Start(0)
}

func (prober) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }
func (p prober) Exit(f nodes.Frame, why nodes.Status)                           { f.Emit(p.id+"."+why.String(), nil) }

// A row is a node, which becomes the tree t, and the ways to play it.
type row struct {
	name  string
	node  nodes.Node
	plays plays
}

// Each of plays reads "input: commands | input | ...", with the inputs of
// [player.do]. An input with no commands must cause none.
type plays []string

// run checks each play, and then interrupts it after each step in turn. The kit
// restores after every step.
func run(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			for _, play := range r.plays {
				steps := strings.Split(play, " | ")
				for n := range steps {
					p := newPlayer(t, r.node)
					p.play(steps[:n+1])
					p.interrupt(steps[n+1:])
				}
			}
		})
	}
}

type player struct {
	*invokertest.Story
	t *testing.T
	// asked is the id of the latest request, and fault the latest tree's error.
	asked, fault string
	// heard are the names of all the commands so far.
	heard []string
}

func newPlayer(t *testing.T, node nodes.Node, options ...invokertest.Option) *player {
	return &player{Story: invokertest.New(t, []nodes.Definition{level, nodes.Tree("t", node)}, options...), t: t}
}

func (p *player) play(steps []string) {
	for i, step := range steps {
		input, want, _ := strings.Cut(step, ": ")
		require.Equal(p.t, want, p.do(input), "at the end of %s", strings.Join(steps[:i+1], " | "))
	}
}

// interrupt stops the tree if it runs, and checks that nothing of it is left to
// answer the rest of its play.
func (p *player) interrupt(rest []string) {
	if len(p.State().Trees) == 0 {
		return
	}
	require.Regexp(p.t, `^((request\.cancelled|\S+\.interrupted) )*interrupted$`, p.do("stop"))
	open := map[string]int{}
	for _, name := range p.heard {
		if id, what, _ := strings.Cut(name, "."); what == "in" {
			open[id]++
		} else if _, probed := open[id]; probed {
			open[id]--
		}
	}
	for id, n := range open {
		require.Zero(p.t, n, "entries less exits of %s", id)
	}
	for _, step := range slices.Concat(rest, []string{"+24h"}) {
		if input, _, _ := strings.Cut(step, ": "); input != "start" {
			require.Empty(p.t, p.do(input), "%s after a stop", input)
		}
	}
}

// do takes start, stop, +<duration>, level=<n>, accept, refuse or an event's
// name. Time passes in one leap, as it does in an outage.
func (p *player) do(input string) string {
	switch {
	case input == "start":
		p.Start("t")
	case input == "stop":
		p.Stop("t")
	case input == "accept" || input == "refuse":
		p.Send(events.Reply, events.Data{"to": p.asked, "ok": input == "accept", "data": events.Data{"word": "said"}})
	case strings.HasPrefix(input, "level="):
		n, err := strconv.Atoi(strings.TrimPrefix(input, "level="))
		require.NoError(p.t, err)
		p.Send(events.StateSet, events.Data{"level": n})
	case strings.HasPrefix(input, "+"):
		d, err := time.ParseDuration(input)
		require.NoError(p.t, err)
		p.Outage(d)
	default:
		p.Send(input)
	}
	return p.news()
}

// news returns the names of the new commands, with a tree's end as its result.
func (p *player) news() string {
	var names []string
	for _, c := range p.Commands() {
		switch {
		case c.Request:
			p.asked = c.ID
		case c.Name == events.RequestCancelled:
			require.Equal(p.t, p.asked, c.Data.Get("id").Text())
		case c.Name == events.TreeFinished:
			c.Name = c.Data.Get("result").Text()
			if fault := c.Data.Get("error"); !fault.IsNil() {
				c.Name, p.fault = "fault", fault.Text()
				p.ExpectFault(p.fault)
			}
		}
		names = append(names, c.Name)
	}
	p.heard = append(p.heard, names...)
	return strings.Join(names, " ")
}
