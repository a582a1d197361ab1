package route

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Router knows which partitions this process holds, and reaches the others through NATS.
type Router struct {
	Conn  *nats.Conn
	World events.World
	// Partitions is how many the world has, which is 1 outside a cluster.
	Partitions int
	// Process names this process in its cluster, and is empty outside one.
	Process string

	// held has a place for each partition, which is nil while another process holds it.
	held []atomic.Pointer[runner.Runner]
	// handlers is filled by Register, before anything is served.
	handlers map[string]func(*runner.Runner) rpc.Handler
}

// NewRouter returns one that holds no partition yet.
func NewRouter(conn *nats.Conn, world events.World, partitions int, process string) *Router {
	return &Router{Conn: conn, World: world, Partitions: partitions, Process: process, held: make([]atomic.Pointer[runner.Runner], partitions)}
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
func (r *Router) Home(owner events.Owner) int { return record.PartitionOf(owner, r.Partitions) }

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

// Serve answers the calls that other processes make to a partition, until ctx ends.
func (r *Router) Serve(ctx context.Context, run *runner.Runner) error {
	index := run.Share().Index
	prefix := r.subject(index, "")
	calls, err := streams.Subscribe(r.Conn, prefix+">", ctx.Done(), func(*nats.Msg) bool { return r.Holds(index) })
	if err != nil {
		return err
	}
	return rpc.Serve(ctx, r.World, calls, func(ctx context.Context, msg *nats.Msg) ([]byte, error) {
		if handler := r.handlers[strings.TrimPrefix(msg.Subject, prefix)]; handler != nil {
			return handler(run)(ctx, msg)
		}
		return nil, fmt.Errorf("the holder of partition %d is of another release, and does not know %s", index, msg.Subject)
	})
}

func (r *Router) subject(index int, name string) string {
	return fmt.Sprintf("%s.internal.ask.%d.%s", r.World, index, name)
}
