package nodes

import (
	"errors"
	"time"
)

// Poll calls check when it starts and then at an interval, until check returns
// Success or Failure. Running means "not yet".
func Poll(id string, interval time.Duration, check func(Context) Status) Node {
	spec := &Spec{Kind: "poll", ID: id, Err: errors.Join(needFunc(check == nil), positive(interval)), Source: Caller()}
	return poll{described{spec}, interval, check, nil}
}

// Ticker succeeds once test is true. It tests when it starts and then at an
// interval.
func Ticker(id string, interval time.Duration, test func(Context) bool) Node {
	spec := &Spec{Kind: "ticker", ID: id, Err: errors.Join(needFunc(test == nil), positive(interval)), Source: Caller()}
	return poll{described{spec}, interval, func(c Context) Status { return either(test(c), Success, Running) }, test}
}

type poll struct {
	described
	interval time.Duration
	check    func(Context) Status
	// test is that of a Ticker, for its description.
	test func(Context) bool
}

func (p poll) Init(f Frame) Status {
	result := p.check(f)
	if result == Running {
		f.Every(p.interval)
	}
	return result
}

func (p poll) Update(f Frame, _ time.Duration) Status { return p.check(f) }
