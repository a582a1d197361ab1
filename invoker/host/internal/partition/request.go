package partition

import (
	"context"
	"slices"
	"time"
)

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
