package exec

import (
	"fmt"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
)

// abort unwinds content that cannot go on. The panic never leaves this package.
func abort(err error) { panic(trace.Abort{Err: err}) }

// fault reports a recovered panic under the current node's path.
func (s *step) fault(p any) error {
	t := trace.Recovered(p)
	s.emitTrace(t)
	if s.Instance == nil {
		return t.Err
	}
	return fmt.Errorf("%s: %w", s.Def().Path, t.Err)
}

// runExtension runs code that belongs to no tree, and turns its panic into an error.
func (s *step) runExtension(run func() error) (err error) {
	caller := s.cursor
	defer func() {
		if p := recover(); p != nil {
			err = s.fault(p)
		}
		s.cursor = caller
	}()
	s.cursor = cursor{}
	return trace.Printable(run())
}

func (s *step) runHooks(hooks []func(nodes.Scope)) {
	for _, hook := range hooks {
		_ = s.runExtension(func() error { hook(s.content); return nil }) // runExtension reports a panic itself
	}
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
