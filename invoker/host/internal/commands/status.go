package commands

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// statusWait is how long another process has to answer, before its partition counts as not ready.
const statusWait = time.Second

// A Monitor tells how far the world has got.
type Monitor struct {
	router *route.Router
	status route.Call[struct{}, admin.PartitionStatus]
	// lastEvent is the end of the event stream, as last seen.
	lastEvent atomic.Uint64
}

func newMonitor(r *route.Router) *Monitor {
	m := &Monitor{router: r}
	m.status = route.Register(r, "status", func(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) (admin.PartitionStatus, error) {
		s, err := run.Status(ctx)
		return m.describe(s), err
	})
	return m
}

func (m *Monitor) describe(s partition.Status) admin.PartitionStatus {
	return admin.PartitionStatus{Process: m.router.Process, Ready: s.Ready, Halted: s.Halted, Cursor: s.Cursor, Outbox: s.Outbox}
}

// World returns the status of all partitions, wherever they are.
func (m *Monitor) World(ctx context.Context) admin.Status {
	parts := make([]admin.PartitionStatus, m.router.Partitions)
	var calls sync.WaitGroup
	for i := range parts {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, statusWait)
			defer cancel()
			parts[i], _ = m.status.On(ctx, i, struct{}{}, nil) // A partition that fails to answer is not ready.
		})
	}
	calls.Wait()
	status := m.sum(ctx, parts)
	if m.router.Process != "" {
		status.Partitions = parts
	}
	return status
}

// Local returns the status of the partitions in this process.
func (m *Monitor) Local(ctx context.Context) (local metrics.Reading) {
	var parts []admin.PartitionStatus
	for _, run := range m.router.Runners() {
		s, _ := run.Status(ctx) // A partition that fails to answer is not ready.
		parts = append(parts, m.describe(s))
		local.OwnersInMemory += s.OwnersInMemory
		local.OutboxAge = max(local.OutboxAge, s.OutboxAge)
	}
	local.Status, local.Held, local.Coordinator = m.sum(ctx, parts), len(parts), m.router.Holds(backend.Coordinator)
	return local
}

// Ready reports that this process is connected, and reads events for every partition that it holds.
func (m *Monitor) Ready() bool {
	return m.router.Conn.IsConnected() && !slices.ContainsFunc(m.router.Runners(), func(run *runner.Runner) bool { return run.Bus() == nil })
}

// sum looks at the stream after the partitions, so that a status with no lag and no outbox means
// that all work is done, including the messages that partitions sent each other meanwhile.
func (m *Monitor) sum(ctx context.Context, parts []admin.PartitionStatus) admin.Status {
	status := admin.Status{Ready: true, Cursor: math.MaxUint64}
	for _, p := range parts {
		status.Ready, status.Outbox = status.Ready && p.Ready, status.Outbox+p.Outbox
		status.Halted = status.Halted || p.Halted
		if p.Process != "" || m.router.Process == "" { // In a cluster, one that has not answered names no process.
			status.Cursor = min(status.Cursor, p.Cursor)
		}
	}
	if m.measureStream(ctx) != nil {
		status.Ready = false
	}
	if status.Cursor == math.MaxUint64 {
		status.Cursor = 0
	} else {
		status.Lag = max(m.lastEvent.Load(), status.Cursor) - status.Cursor
	}
	return status
}

func (m *Monitor) measureStream(ctx context.Context) error {
	js, err := jetstream.New(m.router.Conn)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, m.router.World.EventStream())
	if err == nil {
		m.lastEvent.Store(stream.CachedInfo().State.LastSeq)
	}
	return err
}
