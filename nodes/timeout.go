package nodes

import "time"

// Timeout ends as its child does, unless limit passes first. Then it interrupts
// the child and fails.
func Timeout(id string, limit time.Duration, child Node) Node {
	return timeout{id: id, limit: limit, child: child, set: Frame.After, source: Caller()}
}

// PlayTimeout is [Timeout] on a clock that runs only while the owner is online.
func PlayTimeout(id string, limit time.Duration, child Node) Node {
	return timeout{id: id, limit: limit, child: child, set: Frame.AfterPlay, source: Caller()}
}

type timeout struct {
	relay
	id     string
	limit  time.Duration
	child  Node
	set    func(Frame, time.Duration)
	source Source
}

func (t timeout) Spec() Spec {
	return Spec{Kind: "timeout", ID: t.id, Children: []Node{t.child}, Wraps: true, Err: positive(t.limit), Source: t.source}
}

func (t timeout) Init(f Frame) Status {
	t.set(f, t.limit)
	return f.Start(0)
}

func (timeout) Update(Frame, time.Duration) Status { return Failure }
