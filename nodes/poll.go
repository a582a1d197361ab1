package nodes

import (
	"errors"
	"time"
)

// Poll calls check when it starts and then at an interval, until check returns
// Success or Failure. Running means "not yet".
func Poll(id string, interval time.Duration, check func(Context) Status) Node {
	return poll{kind: "poll", id: id, interval: interval, check: check, err: needFunc(check == nil), source: Caller()}
}

// Ticker succeeds once test is true. It tests when it starts and then at an
// interval.
func Ticker(id string, interval time.Duration, test func(Context) bool) Node {
	check := func(c Context) Status { return either(test(c), Success, Running) }
	return poll{kind: "ticker", id: id, interval: interval, check: check, err: needFunc(test == nil), source: Caller()}
}

type poll struct {
	kind, id string
	interval time.Duration
	check    func(Context) Status
	err      error
	source   Source
}

func (p poll) Spec() Spec {
	return Spec{Kind: p.kind, ID: p.id, Err: errors.Join(p.err, positive(p.interval)), Source: p.source}
}

func (p poll) Init(f Frame) Status {
	result := p.check(f)
	if result == Running {
		f.Every(p.interval)
	}
	return result
}

func (p poll) Update(f Frame, _ time.Duration) Status { return p.check(f) }
