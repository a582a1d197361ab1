package nodes

import (
	"fmt"
	"time"
)

// Wait succeeds when d has passed. Its deadline is saved, so time counts while
// the orchestrator is down.
func Wait(id string, d time.Duration) Node { return WaitBetween(id, d, d) }

// WaitBetween waits for a random time from shortest to longest, drawn when it
// starts.
func WaitBetween(id string, shortest, longest time.Duration) Node {
	spec := &Spec{Kind: "wait", ID: id, Source: Caller()}
	switch {
	case shortest < 0:
		spec.Err = fmt.Errorf("has the negative duration %v", shortest)
	case longest < shortest:
		spec.Err = fmt.Errorf("waits from %v to %v: the range is backward", shortest, longest)
	}
	return wait{described{spec}, func(c Context) time.Duration {
		if shortest == longest {
			return shortest
		}
		return shortest + time.Duration(c.Rand().Uint64N(uint64(longest-shortest)+1))
	}}
}

// WaitFor waits for as long as length says when it starts. A negative length
// fails the tree.
func WaitFor(id string, length func(Context) time.Duration) Node {
	return wait{described{&Spec{Kind: "wait", ID: id, Err: needFunc(length == nil), Source: Caller()}}, length}
}

type wait struct {
	described
	length func(Context) time.Duration
}

func (w wait) Init(f Frame) Status {
	d := w.length(f)
	if d == 0 {
		return Success
	}
	f.After(d)
	return Running
}

func (w wait) Update(Frame, time.Duration) Status { return Success }
