package route

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// timeout is how long a caller waits for a holder that is silent, or for a partition to have one.
const timeout = 3 * time.Second

// A Call is a function that can be run on any partition. Its request and answer travel as JSON.
type Call[Q, A any] struct {
	router *Router
	name   string
	handle func(context.Context, *runner.Runner, Q, progress.Func) (A, error)
}

// A reply has both fields because a handler may return part of an answer with its error.
type reply[A any] struct {
	Answer A                   `json:"answer"`
	Error  *invoker.QueryError `json:"error,omitzero"`
}

// Register names a function, so that other processes can run it on the partitions of this one.
func Register[Q, A any](r *Router, name string, handle func(context.Context, *runner.Runner, Q, progress.Func) (A, error)) Call[Q, A] {
	if r.handlers == nil {
		r.handlers = map[string]func(*runner.Runner) rpc.Handler{}
	}
	r.handlers[name] = func(run *runner.Runner) rpc.Handler {
		return rpc.JSON(func(ctx context.Context, request Q, p progress.Func) (reply[A], error) {
			answer, err := handle(ctx, run, request, p)
			return reply[A]{answer, rpc.Coded(err)}, nil
		})
	}
	return Call[Q, A]{r, name, handle}
}

// On runs the function on one partition. It waits a little for a holder, since a partition has
// none for a moment while it changes hands.
func (c Call[Q, A]) On(ctx context.Context, index int, request Q, p progress.Func) (none A, _ error) {
	for began := time.Now(); ; {
		if run := c.router.local(index); run != nil {
			return c.handle(ctx, run, request, p)
		}
		r, err := rpc.Call[reply[A]](ctx, c.router.Conn, c.router.subject(index, c.name), request, timeout, p)
		switch _, answered := errors.AsType[*invoker.QueryError](err); {
		case err == nil || answered:
			return r.Answer, err
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return none, fmt.Errorf("ask partition %d: its holder has gone silent", index)
		case !errors.Is(err, nats.ErrNoResponders):
			return none, fmt.Errorf("ask partition %d: %w", index, err)
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
		}
		if ctx.Err() != nil || time.Since(began) > timeout {
			return none, fmt.Errorf("no process holds partition %d", index)
		}
	}
}

// For runs the function on the partition of an owner.
func (c Call[Q, A]) For(ctx context.Context, owner events.Owner, request Q) (A, error) {
	return c.On(ctx, c.router.Home(owner), request, nil)
}

// OnAll runs the function on all partitions at once, and reports the sum of their progress.
func (c Call[Q, A]) OnAll(ctx context.Context, request Q, p progress.Func) ([]A, error) {
	answers, passed := make([]A, c.router.Partitions), make([]int, c.router.Partitions)
	var mu sync.Mutex
	total := 0
	calls, ctx := errgroup.WithContext(ctx)
	for i := range answers {
		calls.Go(func() (err error) {
			answers[i], err = c.On(ctx, i, request, func(stage string, done int) {
				mu.Lock()
				defer mu.Unlock()
				total, passed[i] = total+done-passed[i], done
				p.Report(stage, total)
			})
			return err
		})
	}
	return answers, calls.Wait()
}
