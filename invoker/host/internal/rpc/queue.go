package rpc

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	// maxRunning is how many requests of one queue are answered at once. A query waits for a
	// commit, so a single goroutine would answer only one query for each commit.
	maxRunning = 256
	// Past these limits, a request is refused as it arrives.
	maxWaiting, maxWaitingBytes = 1 << 15, 16 << 20
	// maxWait is how long a request may wait for its turn. It is less than the time for which
	// another process bears silence.
	maxWait = 2 * time.Second
)

// The refusals are encoded once, since a flood must be refused as fast as it arrives.
var (
	overloaded = []byte(`{"error":{"code":"unavailable","message":"too many requests are waiting: try again later"}}`)
	stopping   = []byte(`{"error":{"code":"unavailable","message":"the server is stopping: try again later"}}`)
)

// A Queue holds the requests on one subject until they are served or refused.
type Queue struct {
	waiting chan request
	// bytes is the size of those that wait.
	bytes atomic.Int64
}

type request struct {
	*nats.Msg
	arrived time.Time
}

// Listen queues the wanted requests on a subject until done closes.
func Listen(conn *nats.Conn, world events.World, subject string, done <-chan struct{}, wanted func(*nats.Msg) bool) (*Queue, error) {
	q, own := &Queue{waiting: make(chan request, maxWaiting)}, string(world)+"."
	return q, streams.Subscribe(conn, subject, done, func(msg *nats.Msg) {
		// Such a reply subject would have the host publish, with its own rights, where the caller may not.
		if msg.Reply == "" || strings.HasPrefix(msg.Reply, "$") || strings.HasPrefix(msg.Reply, own) || !wanted(msg) {
			return
		}
		// Only this callback adds to the queue, so the room that it sees is still there when it sends.
		if len(q.waiting) == maxWaiting || q.bytes.Load() >= maxWaitingBytes {
			refuse(msg, overloaded)
			return
		}
		q.bytes.Add(int64(msg.Size()))
		q.waiting <- request{msg, time.Now()}
	})
}

// Serve answers requests until ctx ends. It then refuses those that wait, and returns once the
// handlers of the others have.
func (q *Queue) Serve(ctx context.Context, handle Handler) {
	var running sync.WaitGroup
	defer running.Wait()
	turns := semaphore.NewWeighted(maxRunning)
	for {
		select {
		case <-ctx.Done():
			for range len(q.waiting) {
				refuse((<-q.waiting).Msg, stopping)
			}
			return
		case r := <-q.waiting:
			q.bytes.Add(-int64(r.Size()))
			limited, cancel := context.WithDeadline(ctx, r.arrived.Add(maxWait))
			err := turns.Acquire(limited, 1)
			switch cancel(); {
			case err == nil:
				running.Go(func() {
					defer turns.Release(1)
					respond(ctx, r.Msg, handle)
				})
			case ctx.Err() != nil:
				refuse(r.Msg, stopping)
			default:
				refuse(r.Msg, overloaded)
			}
		}
	}
}

func refuse(msg *nats.Msg, refusal []byte) {
	_ = msg.Respond(refusal) // A caller that cannot be reached times out.
}
