package nodes

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// Race runs its children together, and ends as the first to end does. The
// others are interrupted. Of two that one event would end, the earlier wins.
func Race(id string, children ...Node) Node {
	return newParallel("race", id, children, quorum{successes: 1, failures: 1})
}

// Any runs its children together. It succeeds with the first success, and fails
// when all have failed.
func Any(id string, children ...Node) Node {
	return newParallel("any", id, children, atLeast(1, children))
}

// All runs its children together. It fails with the first failure, and succeeds
// when all have succeeded.
func All(id string, children ...Node) Node {
	return newParallel("all", id, children, atLeast(len(children), children))
}

// AtLeast runs its children together. It succeeds when n of them have, and
// fails as soon as too few are left for that.
func AtLeast(id string, n int, children ...Node) Node {
	return newParallel("at_least", id, children, atLeast(n, children))
}

// Exhaust runs its children together and waits for every one. It then succeeds
// if all of them did.
func Exhaust(id string, children ...Node) Node {
	return newParallel("exhaust", id, children, quorum{successes: len(children), failures: len(children)})
}

// A quorum is how many successes, or failures, end a parallel node. One whose
// children all end short of both fails.
type quorum struct{ successes, failures int }

func atLeast(n int, children []Node) quorum {
	return quorum{successes: n, failures: len(children) - n + 1}
}

type parallel struct {
	described
	need quorum
}

func newParallel(kind, id string, children []Node, need quorum) Node {
	spec := &Spec{Kind: kind, ID: id, Children: slices.Clone(children), Concurrent: true, Wraps: true, Source: Caller()}
	spec.Detail, spec.Err = fmt.Sprint(need), needChildren(children)
	if spec.Err == nil && (need.successes < 1 || need.successes > len(children)) {
		spec.Err = fmt.Errorf("needs %d successes of %d children", need.successes, len(children))
	}
	return &parallel{described{spec}, need}
}

func (p *parallel) Init(f Frame) Status {
	for i := range p.spec.Children {
		if result := f.Start(i); result != Running {
			if result = p.ChildDone(f, i, result); result != Running {
				return result
			}
		}
	}
	return Running
}

// ChildDone keeps the counts of successes and failures, as a list.
func (p *parallel) ChildDone(f Frame, _ int, result Status) Status {
	won, lost := f.State().Index(0).Int(), f.State().Index(1).Int()
	if result == Success {
		won++
	} else {
		lost++
	}
	f.SetState(events.List(events.Int(won), events.Int(lost)))
	return p.result(f)
}

func (p *parallel) Patched(f Frame) Status { return p.result(f) }

func (p *parallel) result(f Frame) Status {
	switch won, lost := f.State().Index(0).Int(), f.State().Index(1).Int(); {
	case won >= int64(p.need.successes):
		return Success
	case lost >= int64(p.need.failures) || won+lost >= int64(len(p.spec.Children)):
		return Failure
	}
	return Running
}
