package route

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// Coordinator is the partition whose holder does whatever a world needs done only once.
const Coordinator = 0

// A Router knows which partitions this process holds, and reaches the others through NATS.
type Router struct {
	Conn  *nats.Conn
	World events.World
	// Partitions is how many the world has, which is 1 outside a cluster.
	Partitions int
	// Process names this process in its cluster, and is empty outside one.
	Process string
	// Held returns the runner of a partition, or nil if this process has none. The flag is false
	// once the lease may have run out, when another process may have taken the partition.
	Held func(index int) (_ Runner, leased bool)

	// handlers is filled by Register, before anything is served.
	handlers map[string]func(Runner) rpc.Handler
}

// Home returns the partition of an owner.
func (r *Router) Home(owner events.Owner) int { return record.PartitionOf(owner, r.Partitions) }

// Holds reports whether this process, and no other, answers for a partition.
func (r *Router) Holds(index int) bool {
	_, leased := r.Held(index)
	return leased
}

// Runners returns the runners in this process, even those whose lease may have run out.
func (r *Router) Runners() (all []Runner) {
	for i := range r.Partitions {
		if run, _ := r.Held(i); run != nil {
			all = append(all, run)
		}
	}
	return all
}

// Serve answers the calls that other processes make to a partition, until ctx ends.
func (r *Router) Serve(ctx context.Context, run Runner) error {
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
