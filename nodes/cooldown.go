package nodes

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Cooldown runs its child and ends as that does, but fails at once for a time
// after each success. The owner remembers it from one run of the tree to the next.
func Cooldown(id string, rest time.Duration, child Node) Node {
	return cooldown{id: id, rest: rest, child: child, source: Caller()}
}

type cooldown struct {
	id     string
	rest   time.Duration
	child  Node
	source Source
}

func (c cooldown) Spec() Spec {
	return Spec{Kind: "cooldown", ID: c.id, Children: []Node{c.child}, Keeps: true, Wraps: true, Err: positive(c.rest), Source: c.source}
}

func (c cooldown) Init(f Frame) Status {
	if last := f.Memory(); !last.IsNil() && f.Clock()-time.Duration(last.Int()) < c.rest {
		return Failure
	}
	return c.ChildDone(f, 0, f.Start(0))
}

func (c cooldown) ChildDone(f Frame, _ int, result Status) Status {
	if result == Success {
		f.SetMemory(events.Int(int64(f.Clock())))
	}
	return result
}
