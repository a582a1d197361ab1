package world

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

var errReadOnly = errors.New("a query may only read")

// An abort unwinds content that cannot go on. It never leaves the package.
type abort struct{ err error }

func (s *step) Abort(err error) {
	if err == nil {
		err = errors.New("aborted")
	}
	panic(abort{err})
}

// contain must be deferred. It turns a panic into the failure of the current
// tree, and gives the cursor back to the caller.
func (s *step) contain(caller cursor) {
	if p := recover(); p != nil {
		s.fail(s.fault(p))
	}
	s.cursor = caller
}

// faultOf describes a recovered panic.
func faultOf(p any) Trace {
	if a, ok := p.(abort); ok {
		return Trace{Kind: TraceFault, Err: printable(a.err)}
	}
	return Trace{Kind: TraceFault, Err: fmt.Errorf("panic: %v", p), stack: debug.Stack()}
}

// fault reports a recovered panic under the current node's path.
func (s *step) fault(p any) error {
	t := faultOf(p)
	s.emitTrace(t)
	if s.in == nil {
		return t.Err
	}
	return fmt.Errorf("%s: %w", s.def().path, t.Err)
}

// fail ends the current instance. The faulty node and those above it fail, the
// rest are interrupted, and no exit's panic keeps another from running.
func (s *step) fail(fault error) {
	s.inv.markDirty(s.owner)
	s.rule(exec.Faulted)
	faulty := s.node
	for !s.in.ended() {
		s.node = s.in.deepest(root)
		why := nodes.Interrupted
		if s.in.tree.contains(s.node, faulty) {
			why = nodes.Failure
		}
		s.leaveAnyway(why)
	}
	s.finish(nodes.Failure, fault)
}

func (s *step) leaveAnyway(why nodes.Status) {
	// Clean-up runs even when the fault was a spent budget, but the tree gets
	// nothing more to run on in this step.
	account := s.budget()
	used := account.used
	account.used = 0
	defer func() {
		if p := recover(); p != nil {
			_ = s.fault(p) // the first fault is the one that the game is told
		}
		account.used = used
	}()
	s.leave(why)
}

// outside runs an extension's code, which belongs to no tree.
func (s *step) outside(run func() error) (err error) {
	caller := s.cursor
	defer func() {
		if p := recover(); p != nil {
			err = s.fault(p)
		}
		s.cursor = caller
	}()
	s.cursor = cursor{}
	return printable(run())
}
