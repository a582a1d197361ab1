package exec

import (
	"errors"
	"fmt"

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
}

// start runs a new instance of t until it first waits.
func (w *walker) start(t *catalog.Tree, params state.Vars) {
	if w.erasing || w.owner.Runs(w.env.Catalog, t.Name) {
		return
	}
	w.touch()
	w.env.Patcher.NoteShape(t)
	in := state.NewInstance(t, w.owner.LastRun(t.Name).Run+1)
	if f := in.Push(catalog.Root); len(params) > 0 {
		f.EnsureRare().Board = params
	}
	w.owner.Add(in)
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
	w.Instance.Push(node)
	w.Instance.Since = w.now
	if w.Def().HearsBroadcasts() {
		w.env.Keys.Set(w.listenerKey(), nil)
	}
	if w.toward == node {
		w.toward = catalog.Root
	}
	result := w.checked(w.init())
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
	if n.HearsBroadcasts() {
		w.env.Keys.Delete(w.listenerKey())
	}
	w.dropJump(w.Node)
	w.Instance.Pop(w.Node)
}

// finish records the end of the current instance, whose nodes have all exited.
func (w *walker) finish(result nodes.Status, fault error) {
	t := w.Instance.Tree
	w.owner.NoteFinished(record.Finished{Tree: t.Name, Run: w.Instance.Run, Result: result.String()})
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
