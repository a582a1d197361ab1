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
	return wait{described: described{spec}, shortest: shortest, longest: longest}
}

// WaitFor waits for as long as length says when it starts. A negative length
// fails the tree.
func WaitFor(id string, length func(Context) time.Duration) Node {
	return wait{described: described{&Spec{Kind: "wait", ID: id, Err: needFunc(length == nil), Source: Caller()}}, length: length}
}

type wait struct {
	described
	shortest, longest time.Duration
	// length, unless it is nil, takes the place of that range.
	length func(Context) time.Duration
}

func (w wait) Init(f Frame) Status {
	d := w.shortest
	if w.length != nil {
		d = w.length(f)
	} else if w.longest > d {
		d += time.Duration(f.Rand().Uint64N(uint64(w.longest-d) + 1))
	}
	if d == 0 {
		return Success
	}
	f.After(d)
	return Running
}

func (w wait) Update(Frame, time.Duration) Status { return Success }
