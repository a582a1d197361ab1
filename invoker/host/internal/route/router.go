package route

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Router knows which partitions this process holds, and reaches the others through NATS.
type Router struct {
	Conn      *nats.Conn
	JetStream jetstream.JetStream
	World     events.World
	// Partitions is how many the world has, which is 1 outside a cluster.
	Partitions int
	// Routed is that of the partitions. Set it before any use.
	Routed bool
	// Process names this process in its cluster, and is empty outside one.
	Process string

	// held has a place for each partition, which is nil while another process holds it.
	held []atomic.Pointer[runner.Runner]
	// handlers is filled by Register, before anything is served.
	handlers map[string]func(*runner.Runner) rpc.Handler
}

// NewRouter returns one that holds no partition yet.
func NewRouter(js jetstream.JetStream, world events.World, partitions int, process string) *Router {
	return &Router{
		Conn: js.Conn(), JetStream: js, World: world, Partitions: partitions, Process: process,
		held: make([]atomic.Pointer[runner.Runner], partitions), handlers: map[string]func(*runner.Runner) rpc.Handler{},
	}
}

// Hold sends the calls for a partition to its runner in this process, until release is called.
func (r *Router) Hold(run *runner.Runner) (release func()) {
	place := &r.held[run.Share().Index]
	place.Store(run)
	return func() { place.Store(nil) }
}

// local returns the runner of a partition, or nil if there is none or its lease may have run out.
func (r *Router) local(index int) *runner.Runner {
	if run := r.held[index].Load(); run != nil && run.Current() {
		return run
	}
	return nil
}

// Home returns the partition of an owner.
func (r *Router) Home(owner events.Owner) int {
	return record.Partition{Count: r.Partitions, Routed: r.Routed}.Home(owner)
}

// Holds reports whether this process, and no other, answers for a partition.
func (r *Router) Holds(index int) bool { return r.local(index) != nil }

// Runners returns the runners in this process, even those whose lease may have run out.
func (r *Router) Runners() (all []*runner.Runner) {
	for i := range r.Partitions {
		if run := r.held[i].Load(); run != nil {
			all = append(all, run)
		}
	}
	return all
}

// Held counts those runners.
func (r *Router) Held() (n int) {
	for i := range r.held {
		if r.held[i].Load() != nil {
			n++
		}
	}
	return n
}

// Serve answers the calls that other processes make to a partition, until ctx ends.
func (r *Router) Serve(ctx context.Context, run *runner.Runner) error {
	index := run.Share().Index
	prefix := r.subject(index, "")
	handle := func(ctx context.Context, msg *nats.Msg) ([]byte, error) {
		if handler := r.handlers[strings.TrimPrefix(msg.Subject, prefix)]; handler != nil {
			return handler(run)(ctx, msg)
		}
		return nil, fmt.Errorf("the holder of partition %d is of another release, and does not know %s", index, msg.Subject)
	}
	// Queries have a queue of their own, so that a flood of them does not keep an operator's calls out.
	queries, err := rpc.Listen(r.Conn, r.World, prefix+Query, ctx.Done(), func(*nats.Msg) bool { return r.Holds(index) })
	if err != nil {
		return err
	}
	others, err := rpc.Listen(r.Conn, r.World, prefix+">", ctx.Done(), func(msg *nats.Msg) bool { return msg.Subject != prefix+Query && r.Holds(index) })
	if err != nil {
		return err
	}
	var both sync.WaitGroup
	both.Go(func() { queries.Serve(ctx, handle) })
	both.Go(func() { others.Serve(ctx, handle) })
	both.Wait()
	return nil
}

// Query is the name of the call that carries a game's query.
const Query = "query"

func (r *Router) subject(index int, name string) string {
	return fmt.Sprintf("%s.internal.ask.%d.%s", r.World, index, name)
}

// timeout is how long a caller waits for a holder that is silent, or for a partition to have one.
const timeout = 3 * time.Second

// A Call is a function that can be run on any partition. Its request and answer travel as JSON, and
// the request must be a struct.
type Call[Q, A any] struct {
	router *Router
	name   string
	handle func(context.Context, *runner.Runner, Q, rpc.Progress) (A, error)
}

// A reply has both fields because a handler may return part of an answer with its error.
type reply[A any] struct {
	Answer A                   `json:"answer"`
	Error  *invoker.QueryError `json:"error,omitzero"`
}

// Register names a function, so that other processes can run it on the partitions of this one. It
// panics if the request is no struct, since that call would otherwise fail only between processes.
func Register[Q, A any](r *Router, name string, handle func(context.Context, *runner.Runner, Q, rpc.Progress) (A, error)) Call[Q, A] {
	if request := reflect.TypeFor[Q](); request.Kind() != reflect.Struct {
		panic(fmt.Sprintf("route: the request of %q is %v: want a struct", name, request))
	}
	r.handlers[name] = func(run *runner.Runner) rpc.Handler {
		return rpc.JSON(func(ctx context.Context, request Q, p rpc.Progress) (reply[A], error) {
			answer, err := handle(ctx, run, request, p)
			return reply[A]{answer, rpc.Coded(err)}, nil
		})
	}
	return Call[Q, A]{r, name, handle}
}

// On runs the function on one partition. It waits a little for a holder, since a partition has
// none for a moment while it changes hands.
func (c Call[Q, A]) On(ctx context.Context, index int, request Q, p rpc.Progress) (none A, _ error) {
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
func (c Call[Q, A]) OnAll(ctx context.Context, request Q, p rpc.Progress) ([]A, error) {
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
