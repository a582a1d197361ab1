package nodes

import "time"

// Timeout ends as its child does, unless limit passes first. Then it interrupts
// the child and fails.
func Timeout(id string, limit time.Duration, child Node) Node {
	return newTimeout(id, limit, child, false)
}

// PlayTimeout is [Timeout] on a clock that runs only while the owner is online.
func PlayTimeout(id string, limit time.Duration, child Node) Node {
	return newTimeout(id, limit, child, true)
}

type timeout struct {
	wrapper
	limit  time.Duration
	inPlay bool
}

func newTimeout(id string, limit time.Duration, child Node, inPlay bool) Node {
	spec := &Spec{Kind: "timeout", ID: id, Children: []Node{child}, Wraps: true, Err: positive(limit), Source: Caller()}
	return timeout{wrap(spec), limit, inPlay}
}

func (t timeout) Init(f Frame) Status {
	if t.inPlay {
		f.AfterPlay(t.limit)
	} else {
		f.After(t.limit)
	}
	return f.Start(0)
}

func (timeout) Update(Frame, time.Duration) Status { return Failure }
