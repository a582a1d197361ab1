package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A walker moves through a tree: it enters and leaves nodes, and passes their results upward.
type walker struct {
	*step
	// erasing keeps any tree from starting for an owner that is being erased.
	erasing bool
	// skipped is a node that a repair has succeed without running it, or nil.
	skipped *catalog.Node
}

// start runs a new instance of t until it first waits.
func (w *walker) start(t *catalog.Tree, params state.Vars) {
	if w.erasing || w.owner.Runs(w.env.Catalog, t.Name) {
		return
	}
	w.touch()
	w.env.Patcher.NoteShape(t)
	in := state.NewInstance(t, w.owner.LastRun(t.Name).Run+1)
	in.Since = w.now
	if t.Restartable && params.Get(state.AttemptVar).IsNil() {
		params.Set(state.AttemptVar, events.Int(1))
	}
	if f := in.Push(catalog.Root); len(params) > 0 {
		f.EnsureRare().Board = params
	}
	in = w.owner.Adopt(in)
	if !t.Managed {
		w.countStart(in)
	}
	w.skipPauses(in)
	if t.Nodes[catalog.Root].Listed {
		w.env.Keys.Set(record.ListenerKey(t.Name, "", w.owner.Name), nil)
	}
	w.noteChange(t.Name)
	w.dispatcher.changed = true
	w.resume(in.At(catalog.Root), w.init)
}

// stop interrupts a whole instance.
func (w *walker) stop(in *state.Instance) {
	w.touch()
	defer w.contain(w.cursor)
	w.cursor = cursor{Position: in.At(catalog.Root)}
	w.exit(catalog.Root, nodes.Interrupted)
	w.finish(nodes.Interrupted, nil)
}

// resume is the way into a tree: it calls one active node, and carries what
// comes of that upward. A fault anywhere in it fails that tree alone.
func (w *walker) resume(at state.Position, call func() nodes.Status) {
	defer w.contain(w.cursor)
	w.cursor = cursor{Position: at}
	w.report(w.checked(call()))
	for len(w.jumps) > 0 {
		w.jump()
	}
}

// report passes the current node's result to its ancestors, for as long as each
// ends in turn.
func (w *walker) report(result nodes.Status) {
	for result != nodes.Running {
		n := w.Def()
		w.exit(w.Node, result)
		if n.Parent == catalog.NoParent {
			w.finish(result, nil)
			return
		}
		w.Node = n.Parent
		result = w.checked(w.Def().Container.ChildDone(w.content, n.Place, result))
	}
}

// enter runs a node's Init, and its Exit too if it ends at once.
func (w *walker) enter(node int32) nodes.Status {
	w.spend()
	parent := w.Node
	w.Node = node
	w.Instance.Since = w.now
	w.Instance.Push(node)
	if n := w.Def(); len(n.Events) > 0 {
		if w.runner.Listeners++; n.Listed {
			w.env.Keys.Set(w.listenerKey(), nil)
		}
	}
	if step := w.Def().Step; step != catalog.NoStep {
		w.countStep(step)
	}
	if w.toward == node {
		w.toward = catalog.Root
	}
	result := nodes.Success
	if node == w.passing || w.Def() == w.skipped || w.countsEffect() && w.ranBefore() {
		w.Frame().Exiting = true // it gets no Exit, since it has had no Init
	} else {
		result = w.checked(w.init())
	}
	// A node on the way may have refused the jump. What follows starts as usual.
	if w.Instance.Tree.Contains(node, w.toward) {
		w.toward = catalog.Root
	}
	if result != nodes.Running {
		w.exit(node, result)
	}
	w.Node = parent
	return result
}

func (w *walker) init() nodes.Status {
	w.trace(trace.Init)
	return w.Def().Impl.Init(w.content)
}

// checked faults the tree if the current node has returned a result that it may not.
func (w *walker) checked(result nodes.Status) nodes.Status {
	if result >= nodes.Interrupted {
		abort(fmt.Errorf("returned %v: a node may only run, succeed or fail", result))
	}
	if result == nodes.Running && w.Def().FullID == "" && w.Instance.Deepest(w.Node) == w.Node && !w.jumping(w.Node) && !w.pending {
		abort(errors.New("waits with no id and no running child, so it could not be saved"))
	}
	return result
}

// exit ends an active node, after interrupting what runs below it.
func (w *walker) exit(node int32, why nodes.Status) {
	w.touch()
	caller := w.Node
	for w.Node = w.Instance.Deepest(node); w.Node != node; w.Node = w.Instance.Deepest(node) {
		w.leave(nodes.Interrupted)
	}
	w.leave(why)
	w.Node = caller
}

// leave ends the current node, which has no active child. If its Exit panics
// the frame stays, and a second call drops it without another Exit.
func (w *walker) leave(why nodes.Status) {
	n := w.Def()
	if f := w.Frame(); !f.Exiting {
		f.Exiting = true
		if w.env.Tracer.Verbose {
			w.emitTrace(trace.Trace{Kind: trace.Exit, Status: why})
		}
		w.waiter.cancelRequest()
		if n.Exiter != nil {
			n.Exiter.Exit(w.content, why)
		}
	}
	if f := w.Frame(); f.Rare != nil && f.Rare.Timer.Due != 0 {
		w.waiter.retimed = true
	}
	if why == nodes.Success && w.countsEffect() {
		w.countEffect()
	}
	if n.Listed {
		w.env.Keys.Delete(w.listenerKey())
	}
	w.dropJump(w.Node)
	w.Instance.Pop(w.Node)
}

// finish records the end of the current instance, whose nodes have all exited.
func (w *walker) finish(result nodes.Status, fault error) {
	t := w.Instance.Tree
	w.countEnd(result, fault)
	w.owner.NoteFinished(record.Finished{Tree: t.Name, Run: w.Instance.Run, Result: result.String()})
	w.noteChange(t.Name)
	w.dispatcher.changed = true
	if !t.Managed {
		data := t.Finished[result]
		if fault != nil {
			data = MustBody(events.Data{"tree": t.Name, "result": result.String(), "error": brief(fault.Error())})
		}
		w.env.issue(events.Command{Owner: w.owner.Name, Name: events.TreeFinished, Tree: t.Name, Data: data})
	}
	if result == nodes.Success {
		for _, stage := range t.Stages {
			w.dispatcher.queue = append(w.dispatcher.queue, raised{stage: stage})
		}
	}
}

func (w *walker) listenerKey() string {
	return record.ListenerKey(w.Instance.Tree.Name, w.Def().FullID, w.owner.Name)
}

// contain must be deferred. It turns a panic into the failure of the current
// tree, and gives the cursor back to the caller.
func (w *walker) contain(caller cursor) {
	if p := recover(); p != nil {
		w.fail(w.fault(p))
	}
	w.cursor = caller
}

// fail ends the current instance. The faulty node and those above it fail, the
// rest are interrupted, and no exit's panic keeps another from running.
func (w *walker) fail(fault error) {
	w.env.Owners.MarkDirty(w.owner)
	w.noteOutcome(Faulted)
	faulty := w.Node
	for !w.Instance.Ended() {
		w.Node = w.Instance.Deepest(catalog.Root)
		why := nodes.Interrupted
		if w.Instance.Tree.Contains(w.Node, faulty) {
			why = nodes.Failure
		}
		w.leaveAfterFault(why)
	}
	w.finish(nodes.Failure, fault)
}

// leaveAfterFault leaves the current node, and survives a panic in its Exit.
func (w *walker) leaveAfterFault(why nodes.Status) {
	// Clean-up runs even when the fault was a spent budget, but the tree gets
	// nothing more to run on in this step.
	account := w.budget.of(w.Instance)
	used := account.used
	account.used = 0
	defer func() {
		if p := recover(); p != nil {
			_ = w.fault(p) // the first fault is the one that the game is told
		}
		account.used = used
	}()
	w.leave(why)
}

// A frame is the part of [nodes.Frame] that concerns a node's state and its children.
type frame struct{ *step }

func (f *frame) State() events.Value { return f.Frame().State }

func (f *frame) SetState(v events.Value) {
	if err := v.Validate(); err != nil {
		abort(fmt.Errorf("set node state: %w", err))
	}
	saved := f.savedFrame()
	f.replacing(saved.State, v)
	saved.State = v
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
