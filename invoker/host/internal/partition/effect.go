package partition

import (
	"context"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// An Input is something that has happened: a finished [Task], a [Request], [Wake], [Shutdown]
// or [Abort].
type Input interface{ apply(*Partition) }

// Wake says only that time has passed, or that the context of a Request has ended.
type Wake struct{}

// Shutdown asks the partition to commit what it has read, publish what it can, and stop.
type Shutdown struct{}

// Abort stops the partition at once. What was not committed is read again at the next start.
type Abort struct{ Err error }

func (Wake) apply(*Partition)      {}
func (a Abort) apply(p *Partition) { p.stop(a.Err) }

// An Effect is something for the driver to do, in any order and at any time: a [Task], a [Reply],
// an [Alarm], a [Reading] or a [Stop].
type Effect interface{ effect() }

// A Task is work that may block, such as a read, a commit or a publish.
type Task struct {
	// Name says which of those it is.
	Name string

	ctx context.Context
	// run is called outside Step, so it may touch only the backends and what the task was given.
	run func(context.Context, Client) error
	// done is called inside Step, with the error of run.
	done func(error)
	err  error
}

// Run does the work. The driver must then give the Task to Step.
func (t *Task) Run(c Client) { t.err = t.run(t.ctx, c) }

func (t *Task) apply(*Partition) { t.done(t.err) }

// A Reply ends a [Request].
type Reply struct {
	Request *Request
	Err     error
}

// An Alarm asks for a [Wake] at an uptime, in place of any earlier Alarm.
type Alarm struct{ At time.Duration }

// Reading says that events now come from a Bus, or with nil that they have stopped coming.
type Reading struct{ Bus backend.Bus }

// Stop says that the partition has ended. Err is nil after a clean [Shutdown]. The contexts of
// its Tasks have ended too, and the store may be closed once those have returned.
type Stop struct{ Err error }

func (*Task) effect()   {}
func (Reply) effect()   {}
func (Alarm) effect()   {}
func (Reading) effect() {}
func (Stop) effect()    {}

// A Request is something that a [Client] wants done inside Step, once the partition is ready for it.
// Each is ended by one [Reply].
type Request struct {
	// Once ctx has ended, the Request is not run.
	ctx context.Context
	// ready is nil for a Request that need not wait, and run for one that only waits.
	ready func(*Partition) bool
	run   func(*Partition) error
	// timeout, unless it is zero, ends the wait with [context.DeadlineExceeded].
	timeout  time.Duration
	deadline time.Duration
}

func (r *Request) apply(p *Partition) {
	if r.deadline = never; r.timeout != 0 {
		r.deadline = p.after(r.timeout)
	}
	p.requests = append(p.requests, r)
}

// attempt runs the Request if it can, and reports whether it is over.
func (r *Request) attempt(p *Partition) (over bool, _ error) {
	switch {
	case r.ctx.Err() != nil:
		return true, r.ctx.Err()
	case p.stopped():
		return true, ErrStopped
	case r.ready != nil && !r.ready(p):
		return p.reached(r.deadline), context.DeadlineExceeded
	case r.run == nil:
		return true, nil
	}
	return true, r.run(p)
}

// requests are those that wait, oldest first.
type requests []*Request

// advance reports whether it has ended any.
func (rs *requests) advance(p *Partition) bool {
	before := len(*rs)
	*rs = slices.DeleteFunc(*rs, func(r *Request) bool {
		over, err := r.attempt(p)
		if over {
			p.effects = append(p.effects, Reply{Request: r, Err: err})
		}
		return over
	})
	return len(*rs) < before
}

// An action is an Input that needs no Reply.
type action func(*Partition)

func (a action) apply(p *Partition) { a(p) }
