package nodes

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Cooldown runs its child and ends as that does, but fails at once for a time
// after each success. The owner remembers it from one run of the tree to the next.
func Cooldown(id string, rest time.Duration, child Node) Node {
	spec := &Spec{Kind: "cooldown", ID: id, Children: []Node{child}, Keeps: true, Wraps: true, Err: positive(rest), Source: Caller()}
	return cooldown{described{spec}, rest}
}

type cooldown struct {
	described
	rest time.Duration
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
