package invoker_test

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// These nodes use the parts of the contract that a studio's own would.

func say(name string) nodes.Node { return nodes.Emit(name, name, nil) }

func do(id string, run func(nodes.Context)) nodes.Node {
	return nodes.Exec(id, func(c nodes.Context) error { run(c); return nil })
}

// A stub is any Spec with an Init that returns result.
type stub struct {
	spec   nodes.Spec
	result nodes.Status
}

func (s stub) Spec() nodes.Spec              { return s.spec }
func (s stub) Init(nodes.Frame) nodes.Status { return s.result }

// A guard runs its child between two callbacks.
type guard struct {
	id    string
	child nodes.Node
	init  func(nodes.Frame)
	exit  func(nodes.Frame, nodes.Status)
}

// loud is a guard that sends "<id>.init" and "<id>.<why>".
func loud(id string, child nodes.Node) guard {
	return guard{
		id: id, child: child,
		init: func(f nodes.Frame) { f.Emit(id+".init", nil) },
		exit: func(f nodes.Frame, why nodes.Status) { f.Emit(id+"."+why.String(), nil) },
	}
}

func (g guard) Spec() nodes.Spec {
	return nodes.Spec{Kind: "guard", ID: g.id, Children: []nodes.Node{g.child}}
}

func (g guard) Init(f nodes.Frame) nodes.Status {
	g.init(f)
	return f.Start(0)
}

func (g guard) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }
func (g guard) Exit(f nodes.Frame, why nodes.Status)                             { g.exit(f, why) }

func forever(id string, steps ...nodes.Node) nodes.Node {
	return nodes.Forever(id, nodes.Sequence(steps...))
}

// An ask sends the request "ask". It succeeds on the reply and fails on the timeout.
type ask struct {
	id      string
	timeout time.Duration
}

func (a ask) Spec() nodes.Spec { return nodes.Spec{Kind: "ask", ID: a.id} }

func (a ask) Init(f nodes.Frame) nodes.Status {
	f.Request(events.Command{Name: "ask"}, a.timeout)
	return nodes.Running
}

func (ask) HandleEvent(nodes.Frame, events.Event) nodes.Status { return nodes.Success }
func (ask) Update(nodes.Frame, time.Duration) nodes.Status     { return nodes.Failure }

// A meter sends its whole state at each of three intervals, and counts an
// event meanwhile.
type meter struct {
	id, event string
	every     time.Duration
}

type reading struct {
	Spans []time.Duration
	Heard int
}

var meterState nodes.NodeState[reading]

func (m meter) Spec() nodes.Spec {
	return nodes.Spec{Kind: "meter", ID: m.id, Events: []nodes.Subscription{{Name: m.event}}}
}

func (m meter) Init(f nodes.Frame) nodes.Status {
	f.Every(m.every)
	return nodes.Running
}

func (meter) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status {
	r := meterState.Get(f)
	r.Heard++
	meterState.Set(f, r)
	return nodes.Running
}

func (meter) Update(f nodes.Frame, elapsed time.Duration) nodes.Status {
	r := meterState.Get(f)
	r.Spans = append(r.Spans, elapsed)
	meterState.Set(f, r)
	f.Emit("meter", events.Data{"spans": fmt.Sprint(r.Spans), "heard": r.Heard})
	if len(r.Spans) == 3 {
		return nodes.Success
	}
	return nodes.Running
}
