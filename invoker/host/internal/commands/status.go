package commands

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	// CheckMember says why a process of a cluster cannot take a partition. Set it before any use.
	CheckMember func() error

	router *route.Router
	status route.Call[struct{}, report]
	// lastEvent is the end of the event stream, as last seen.
	lastEvent atomic.Uint64
}

// A report is a holder's answer for one partition.
type report struct {
	admin.PartitionStatus
	ReloadError string `json:"reload_error,omitzero"`
}

func newMonitor(r *route.Router, reloadFailure func() string) *Monitor {
	m := &Monitor{router: r, CheckMember: func() error { return nil }}
	m.status = route.Register(r, "status", func(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) (report, error) {
		return report{m.describe(run.Status(ctx)), reloadFailure()}, nil
	})
	return m
}

func (m *Monitor) describe(s partition.Status, cause error) admin.PartitionStatus {
	status := admin.PartitionStatus{Process: m.router.Process, Ready: s.Ready, Halted: s.Halted, Cursor: s.Cursor, Outbox: s.Outbox, Content: s.Digest}
	if cause != nil {
		status.Ready, status.Cause = false, cause.Error()
	}
	return status
}

// World returns the status of all partitions, wherever they are.
func (m *Monitor) World(ctx context.Context) admin.Status {
	parts := make([]admin.PartitionStatus, m.router.Partitions)
	var reloadError string
	var calls sync.WaitGroup
	for i := range parts {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, statusWait)
			defer cancel()
			answer, err := m.status.On(ctx, i, struct{}{}, nil)
			if parts[i] = answer.PartitionStatus; err != nil {
				parts[i].Cause = fmt.Sprintf("no process answers for partition %d", i)
			}
			if i == backend.Coordinator { // It leads the reloads.
				reloadError = answer.ReloadError
			}
		})
	}
	calls.Wait()
	status := m.sum(ctx, parts)
	status.ReloadError = reloadError
	if !slices.ContainsFunc(parts, func(p admin.PartitionStatus) bool { return p.Content != parts[0].Content }) {
		status.Content = parts[0].Content
	}
	if m.router.Process != "" {
		status.Partitions = parts
	}
	return status
}

// Local returns the status of the partitions in this process.
func (m *Monitor) Local(ctx context.Context) (local metrics.Reading) {
	var parts []admin.PartitionStatus
	for _, run := range m.router.Runners() {
		s, cause := run.Status(ctx)
		parts = append(parts, m.describe(s, cause))
		local.OwnersInMemory += s.OwnersInMemory
		local.OwnerBytes += s.OwnerBytes
		local.OutboxAge = max(local.OutboxAge, s.OutboxAge)
	}
	local.Status, local.Held, local.Coordinator = m.sum(ctx, parts), len(parts), m.router.Holds(backend.Coordinator)
	local.Ready = local.Ready && m.CheckReady() == nil
	return local
}

// CheckReady returns nil while this process is connected, and reads, commits and publishes for every
// partition that it holds or should hold. Otherwise it returns the cause. It waits for nothing.
func (m *Monitor) CheckReady() error {
	if !m.router.Conn.IsConnected() {
		return backend.ErrBroken
	}
	for _, run := range m.router.Runners() {
		switch err := run.CheckReady(); {
		case err != nil && m.router.Process != "":
			return fmt.Errorf("partition %d: %w", run.Share().Index, err)
		case err != nil:
			return err
		}
	}
	return m.CheckMember()
}

// sum looks at the stream after the partitions, so that a status with no lag and no outbox means
// that all work is done, including the messages that partitions sent each other meanwhile.
func (m *Monitor) sum(ctx context.Context, parts []admin.PartitionStatus) admin.Status {
	status := admin.Status{Ready: true, Cursor: math.MaxUint64}
	for _, p := range parts {
		status.Ready, status.Outbox = status.Ready && p.Ready, status.Outbox+p.Outbox
		status.Halted, status.Cause = status.Halted || p.Halted, cmp.Or(status.Cause, p.Cause)
		if p.Process != "" || m.router.Process == "" { // In a cluster, one that has not answered names no process.
			status.Cursor = min(status.Cursor, p.Cursor)
		}
	}
	if err := m.measureStream(ctx); err != nil {
		status.Ready, status.Cause = false, cmp.Or(status.Cause, "inspect event stream: "+err.Error())
	}
	if status.Cursor == math.MaxUint64 {
		status.Cursor = 0
	} else {
		status.Lag = max(m.lastEvent.Load(), status.Cursor) - status.Cursor
	}
	return status
}

func (m *Monitor) measureStream(ctx context.Context) error {
	stream, err := m.router.JetStream.Stream(ctx, m.router.World.EventStream())
	if err == nil {
		m.lastEvent.Store(stream.CachedInfo().State.LastSeq)
	}
	return err
}
