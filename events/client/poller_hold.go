package client

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// holdEvery is how often a hold is moved forward, at most. In a cluster each move is a replicated write.
const holdEvery = 5 * time.Second

// holds remembers the holds that were written lately.
type holds struct {
	mu      sync.Mutex
	since   time.Time
	written map[string]Position
}

// covers reports whether a recent write keeps everything after a position already.
func (h *holds) covers(name string, at Position) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.since) > holdEvery {
		h.since, h.written = time.Now(), map[string]Position{}
	}
	held, ok := h.written[name]
	return ok && held.stream == at.stream && held.sequence <= at.sequence
}

func (h *holds) note(name string, at Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.written[name] = at
}

// hold keeps the position in the metadata of a consumer that nobody reads. A consumer's own place could
// be moved only by reading up to it, or by deleting it, which would leave a moment with no hold.
func (p *Poller) hold(ctx context.Context, name string, at Position) error {
	if p.holds.covers(name, at) {
		return nil
	}
	c := p.client
	return c.call(ctx, "hold commands", func(ctx context.Context) error {
		_, err := c.js.CreateOrUpdateConsumer(ctx, c.world.CommandStream(), jetstream.ConsumerConfig{
			Durable:       "hold-" + name,
			FilterSubject: string(c.world) + ".command.>",
			AckPolicy:     jetstream.AckExplicitPolicy,
			Metadata:      map[string]string{events.HoldKey: strconv.FormatUint(at.sequence, 10)},
		})
		switch {
		case err == nil:
			p.holds.note(name, at)
		case errors.Is(err, jetstream.ErrInvalidConsumerName):
			return finalError{err}
		}
		return explainCap(err)
	})
}
