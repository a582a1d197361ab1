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
	w := wait{id: id, err: notNegative(shortest), source: Caller()}
	if w.err == nil && longest < shortest {
		w.err = fmt.Errorf("waits from %v to %v: the range is backward", shortest, longest)
	}
	w.length = func(c Context) time.Duration {
		if shortest == longest {
			return shortest
		}
		return shortest + time.Duration(c.Rand().Uint64N(uint64(longest-shortest)+1))
	}
	return w
}

// WaitFor waits for as long as length says when it starts. A negative length
// fails the tree.
func WaitFor(id string, length func(Context) time.Duration) Node {
	return wait{id: id, length: length, err: needFunc(length == nil), source: Caller()}
}

type wait struct {
	id     string
	length func(Context) time.Duration
	err    error
	source Source
}

func (w wait) Spec() Spec {
	return Spec{Kind: "wait", ID: w.id, Err: w.err, Source: w.source}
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

func notNegative(d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("has the negative duration %v", d)
	}
	return nil
}
