package commands

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// maxWatched is how many requests for other processes' partitions are remembered at once.
const maxWatched = 1 << 17

// A StandIn refuses the requests that reach a cluster while their partition has no holder. Every
// process remembers the requests that it leaves to others, until it can tell whether a holder was there.
type StandIn struct {
	wait time.Duration
	// chosen reports that no holder had a request, and that this process is the one to say so.
	chosen  func(partition int, arrived time.Time) bool
	watched chan watchedRequest
}

type watchedRequest struct {
	reply     string
	partition int
	arrived   time.Time
}

// NewStandIn returns one that calls chosen for each request, once wait has passed.
func NewStandIn(wait time.Duration, chosen func(partition int, arrived time.Time) bool) *StandIn {
	return &StandIn{wait: wait, chosen: chosen, watched: make(chan watchedRequest, maxWatched)}
}

// takes reports whether this process answers a request for a partition, and otherwise watches it.
func (h *Handlers) takes(msg *nats.Msg, partition int) bool {
	holds := h.router.Holds(partition)
	if !holds && h.StandIn != nil {
		select {
		case h.StandIn.watched <- watchedRequest{msg.Reply, partition, time.Now()}:
		default: // The subscription must keep up with a flood.
		}
	}
	return holds
}

func (s *StandIn) serve(ctx context.Context, conn *nats.Conn) {
	const refusal = `{"error":{"code":"unavailable","message":"` + rpc.NoHolder + ` %d: try again later"}}`
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-s.watched:
			if left := s.wait - time.Since(r.arrived); left > 0 && !(backend.SystemClock{}).Sleep(ctx, left) {
				return
			}
			if s.chosen(r.partition, r.arrived) {
				_ = conn.Publish(r.reply, fmt.Appendf(nil, refusal, r.partition)) // A caller that cannot be reached times out.
			}
		}
	}
}
