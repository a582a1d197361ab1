package host

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// statusWait is how long another process has to answer, before its partition is not ready.
const statusWait = time.Second

var statusVerb = newVerb("status", func(p *partition, _ context.Context, _ order, _ Progress) (PartitionStatus, error) {
	return p.status(), nil
})

// Status reports how far the whole world has got.
func (h *Host) Status(ctx context.Context) Status {
	parts := make([]PartitionStatus, len(h.held))
	var asks sync.WaitGroup
	for i := range parts {
		asks.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, statusWait)
			defer cancel()
			parts[i], _ = statusVerb.ask(ctx, h, i, order{}, nil) // silence is the zero status
		})
	}
	asks.Wait()
	status := h.sum(ctx, parts)
	if h.member != nil {
		status.Partitions = parts
	}
	return status
}

// sum looks at the stream after the partitions, so that no lag and no outbox means that all
// is done, even what they sent each other meanwhile.
func (h *Host) sum(ctx context.Context, parts []PartitionStatus) Status {
	status := Status{Ready: true, Cursor: math.MaxUint64}
	for _, p := range parts {
		status.Ready, status.Outbox = status.Ready && p.Ready, status.Outbox+p.Outbox
		if p.Process != "" || h.member == nil {
			status.Cursor = min(status.Cursor, p.Cursor)
		}
	}
	if h.measureStream(ctx) != nil {
		status.Ready = false
	}
	if status.Cursor == math.MaxUint64 {
		status.Cursor = 0
	} else {
		status.Lag = max(h.lastEvent.Load(), status.Cursor) - status.Cursor
	}
	return status
}

func (h *Host) measureStream(ctx context.Context) error {
	js, err := jetstream.New(h.conn)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, h.cfg.World.EventStream())
	if err == nil {
		h.lastEvent.Store(stream.CachedInfo().State.LastSeq)
	}
	return err
}

func (p *partition) status() PartitionStatus {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	// One head for both, so that no lag and no outbox means that all is sent.
	head := p.store.Head()
	status := PartitionStatus{Ready: p.bus.Load() != nil, Cursor: head.Cursor.Sequence, Outbox: head.Issued - e.head.Published}
	if p.seat != nil {
		read, written := e.inv.MessageNumbers()
		status.Process, status.Outbox = p.seat.id, status.Outbox+written-read
		if !e.pending && e.durable == e.flushed {
			status.Cursor = e.head.Cursor.Sequence // it has passed others' events, which need no commit
		}
	}
	return status
}

// here returns the partitions that this process holds.
func (h *Host) here() (held []*partition) {
	for i := range h.held {
		if p := h.held[i].Load(); p != nil {
			held = append(held, p)
		}
	}
	return held
}

// reading reports that the process is connected, and reads events for all that it holds.
func (h *Host) reading() bool {
	for _, p := range h.here() {
		if p.bus.Load() == nil {
			return false
		}
	}
	return h.conn.IsConnected()
}
