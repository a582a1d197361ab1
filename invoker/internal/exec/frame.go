package exec

import (
	"errors"
	"fmt"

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
