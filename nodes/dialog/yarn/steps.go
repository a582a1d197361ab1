package yarn

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// This file has the nodes that scripts need and the library lacks.

// A branch is <<if>>. It runs the child that pick returns, or succeeds if that is -1. Unlike a
// chain of [nodes.IfElse], it gets no deeper with each <<elseif>>.
type branch struct {
	children []nodes.Node
	pick     func(nodes.Context) int
	// childOf has the child of each clause, and -1 for one with no steps.
	clauses []syntax.Clause
	childOf []int
	// hasElse says that pick always returns a child.
	hasElse bool
}

func (b branch) Spec() nodes.Spec {
	spec := nodes.Spec{Kind: "switch", Children: b.children, Exclusive: true}
	// Tools take an "if" with two children to run one of them.
	if len(b.children) == 1 || len(b.children) == 2 && b.hasElse {
		spec.Kind = "if"
	}
	return spec
}

func (b branch) Init(f nodes.Frame) nodes.Status {
	child, jumping := f.Entry()
	if !jumping {
		child = b.pick(f)
	}
	if child < 0 {
		return nodes.Success
	}
	return f.Start(child)
}

func (branch) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

// A request runs its child, notes how that ended for request_ok, and succeeds. It is no effect
// itself, so a payment that is passed over when its dialog starts again still reads as made.
type request struct{ child nodes.Node }

func (r request) Spec() nodes.Spec {
	return nodes.Spec{Kind: "asking", Children: []nodes.Node{r.child}}
}

func (r request) Init(f nodes.Frame) nodes.Status {
	result := f.Start(0)
	if result == nodes.Running {
		f.Store(nodes.OwnerState, replyVar, events.Value{})
		return result
	}
	return r.ChildDone(f, 0, result)
}

func (request) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	f.Store(nodes.OwnerState, requestOKVar, events.Bool(result == nodes.Success))
	return nodes.Success
}

// memberVar holds the names of the member of a node group that this run of its dialog has entered.
// A patch that starts the run again can then go back to that member, and not choose another.
var memberVar = nodes.TreeVar[[]string]("$yarn.member", nil)

// A memberStart notes its member's names, and runs the member's steps.
type memberStart struct {
	names []string
	steps nodes.Node
}

func (m memberStart) Spec() nodes.Spec {
	return nodes.Spec{Kind: "member", Children: []nodes.Node{m.steps}}
}

func (m memberStart) Init(f nodes.Frame) nodes.Status {
	memberVar.Set(f, m.names)
	return f.Start(0)
}

func (memberStart) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

const continueEvent = "dialog.continue"

// A yield follows a raised event. It goes on later in the same step, when that event has been
// handled, so that the next line sees what came of it.
type yield struct{ id string }

func (y yield) Spec() nodes.Spec {
	return nodes.Spec{Kind: "yield", ID: y.id, Events: []nodes.Subscription{{Name: continueEvent}}, Sends: []nodes.Hint{{Name: continueEvent}}}
}

func (yield) Init(f nodes.Frame) nodes.Status {
	f.Raise(continueEvent, nil)
	return nodes.Running
}

func (yield) HandleEvent(nodes.Frame, events.Event) nodes.Status { return nodes.Success }
