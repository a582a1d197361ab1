package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// A frame is the part of [nodes.Frame] that concerns a node's state and its children.
type frame struct{ *step }

func (f *frame) State() events.Value { return f.Frame().State }

func (f *frame) SetState(v events.Value) {
	if err := v.Validate(); err != nil {
		abort(fmt.Errorf("set node state: %w", err))
	}
	f.savedFrame().State = v
}

func (f *frame) Memory() events.Value     { return f.content.Load(nodes.OwnerState, f.memoryName()) }
func (f *frame) SetMemory(v events.Value) { f.content.Store(nodes.OwnerState, f.memoryName(), v) }

func (f *frame) memoryName() string {
	if f.Def().FullID == "" {
		abort(errors.New("has a memory, so it needs an id"))
	}
	return state.MemoryName(f.Instance.Tree.Name, f.Def().FullID)
}

func (f *frame) Reject(err error) {
	// This also has the owner saved, so a broadcast is not rejected again after a restart.
	f.spend()
	f.touches-- // a rejection is not progress
	f.runner.Reject(&f.cause, fmt.Errorf("%s: %w", f.Def().Path, err))
}

func (f *frame) child(i int) int32 {
	children := f.Def().ChildNodes
	if i < 0 || i >= len(children) {
		abort(fmt.Errorf("has no child %d", i))
	}
	return children[i]
}

func (f *frame) Start(child int) nodes.Status {
	f.activeFrame()
	if f.wrapping == f.Node && f.Node != catalog.Root && f.Active(child) {
		return nodes.Running
	}
	if f.Active(child) || !f.Def().Concurrent && f.Instance.Deepest(f.Node) != f.Node {
		abort(fmt.Errorf("starts child %d while a child runs: stop that one first", child))
	}
	if len(f.jumps) > 0 && f.abandoned() {
		return nodes.Running
	}
	return f.walker.enter(f.child(child))
}

func (f *frame) Stop(child int) {
	if f.Active(child) {
		f.walker.exit(f.child(child), nodes.Interrupted)
	}
}

func (f *frame) Active(child int) bool { return f.Instance.Frame(f.child(child)) != nil }

// A jump waits until the calls that led to it have returned, so that no
// container finds its children changed under it.
type jump struct{ from, target int32 }

func (f *frame) Jump(id string) {
	f.activeFrame()
	target, declared := f.Def().TargetNodes[id]
	if !declared {
		abort(fmt.Errorf("jump to %q: not among the node's Targets", id))
	}
	f.dropJump(f.Node)
	f.jumps = append(f.jumps, jump{from: f.Node, target: target})
}

func (f *frame) Entry() (child int, jumping bool) {
	t := f.Instance.Tree
	if f.toward == catalog.Root || f.toward == f.Node || !t.Contains(f.Node, f.toward) {
		return 0, false
	}
	return t.Nodes[t.Branch(f.Node, f.toward)].Place, true
}

func (c *cursor) jumping(node int32) bool {
	return slices.ContainsFunc(c.jumps, func(j jump) bool { return j.from == node })
}

// abandoned reports whether a jump is about to leave the current node.
func (c *cursor) abandoned() bool {
	t := c.Instance.Tree
	return slices.ContainsFunc(c.jumps, func(j jump) bool {
		return t.Contains(c.Node, j.from) && !t.Contains(c.Node, t.Pivot(j.from, j.target))
	})
}

func (c *cursor) dropJump(node int32) {
	if len(c.jumps) > 0 {
		c.jumps = slices.DeleteFunc(c.jumps, func(j jump) bool { return j.from == node })
	}
}

// jump makes the oldest jump: out to the lowest node above both ends, then in.
func (w *walker) jump() {
	j, t := w.jumps[0], w.Instance.Tree
	w.jumps = w.jumps[1:]
	// The node that jumps is charged too, so that every cycle runs out of budget.
	w.Node = j.from
	w.spend()
	if j.target <= j.from { // a jump back is a loop with no set end
		w.waiter.Lap()
	}

	w.Node = t.Pivot(j.from, j.target)
	if w.Node != j.from {
		w.exit(t.Branch(w.Node, j.from), nodes.Interrupted)
	} else {
		for child := range w.Def().ChildNodes {
			w.content.Stop(child)
		}
	}
	if result := w.descend(j.target); result != nodes.Running {
		w.report(w.checked(result))
	}
}

// descend enters the current node's branch that leads to a target, and returns what
// the node makes of that.
func (w *walker) descend(target int32) nodes.Status {
	t := w.Instance.Tree
	way := t.Branch(w.Node, target)
	w.toward = target
	if result := w.enter(way); result != nodes.Running {
		return w.Def().Container.ChildDone(w.content, t.Nodes[way].Place, result)
	}
	return nodes.Running
}
