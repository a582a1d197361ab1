package host

import (
	"context"

	"github.com/throughline-engine/throughline/events/natsbus"
)

// Status is the answer to the admin request "status".
type Status struct {
	// Ready says that the host is connected and reading events.
	Ready bool `json:"ready"`
	// Cursor is the sequence of the last committed event.
	Cursor uint64 `json:"cursor"`
	// Lag is how many events follow it. When not ready, it is as last seen.
	Lag uint64 `json:"lag"`
	// Outbox is how many committed commands are not yet published.
	Outbox uint64 `json:"outbox"`
}

// Status reports how far the host has got.
func (h *Host) Status(ctx context.Context) Status {
	var status Status
	if bus := h.bus.Load(); bus != nil {
		status.Ready = h.measureStream(ctx, bus) == nil
	}
	e := h.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	// One head for both, so that no lag and no outbox means that all is sent.
	head := h.store.Head()
	status.Cursor, status.Outbox = head.Cursor.Sequence, head.Issued-e.head.Published
	status.Lag = max(h.lastEvent.Load(), status.Cursor) - status.Cursor
	return status
}

func (h *Host) measureStream(ctx context.Context, bus *natsbus.Bus) error {
	_, last, err := bus.Bounds(ctx)
	if err == nil {
		h.lastEvent.Store(last)
	}
	return err
}
