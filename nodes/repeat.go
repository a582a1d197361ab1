package nodes

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Repeat runs its child until it has succeeded n times, and fails if it fails.
// It saves its count.
func Repeat(id string, n int, child Node) Node {
	l := loop{kind: "repeat", id: id, child: child, again: Success, times: int64(n), ending: Failure, source: Caller()}
	if n < 1 {
		l.err = fmt.Errorf("repeats %d times: want 1 or more", n)
	}
	return l
}

// Forever runs its child again each time it succeeds, and fails if it fails.
//
//go:noinline
func Forever(id string, child Node) Node {
	return loop{kind: "forever", id: id, child: child, again: Success, ending: Failure, source: Caller()}
}

// UntilSuccess runs its child again each time it fails, and succeeds when it
// succeeds.
//
//go:noinline
func UntilSuccess(id string, child Node) Node {
	return loop{kind: "until_success", id: id, child: child, again: Failure, ending: Success, source: Caller()}
}

// UntilFail runs its child again each time it succeeds, and succeeds when it
// fails.
//
//go:noinline
func UntilFail(id string, child Node) Node {
	return loop{kind: "until_fail", id: id, child: child, again: Success, ending: Success, source: Caller()}
}

// A loop goes round while its child ends with again, and otherwise ends with
// ending. If times is not zero, it succeeds after that many rounds.
type loop struct {
	kind, id      string
	child         Node
	again, ending Status
	times         int64
	err           error
	source        Source
}

func (l loop) Spec() Spec {
	return Spec{Kind: l.kind, ID: l.id, Children: []Node{l.child}, Keeps: true, Wraps: true, Detail: fmt.Sprint(l.times), Err: l.err, Source: l.source}
}

func (l loop) Init(f Frame) Status {
	for {
		result, again := l.count(f, f.Start(0))
		if !again || f.Yield() {
			return result
		}
	}
}

func (l loop) Update(f Frame, _ time.Duration) Status { return l.Init(f) }

func (l loop) ChildDone(f Frame, _ int, result Status) Status {
	result, again := l.count(f, result)
	if again {
		return l.Init(f)
	}
	return result
}

func (l loop) Patched(f Frame) Status {
	return either(l.times > 0 && f.State().Int() >= l.times, Success, Running)
}

// count takes the child's report, and returns the loop's own.
func (l loop) count(f Frame, child Status) (result Status, again bool) {
	switch {
	case child != l.again:
		return either(child == Running, Running, l.ending), false
	case l.times == 0:
		f.Lap()
		return Running, true
	}
	done := f.State().Int() + 1
	if done >= l.times {
		return Success, false
	}
	f.SetState(events.Int(done))
	return Running, true
}
