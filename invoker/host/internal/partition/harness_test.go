package partition

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A harness drives a Partition by hand, on a real store. It never runs the Task that would connect,
// so events come from the test.
type harness struct {
	*Partition
	t          testing.TB
	time       backend.Time
	tasks      []*Task
	alarm      time.Duration
	replies    map[*Request]error
	log        bytes.Buffer
	clockSteps int
	memory     int
}

func newHarness(t testing.TB, share record.Partition, definitions ...nodes.Definition) *harness {
	store, err := persist.Open(t.TempDir(), persist.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	h := &harness{t: t, memory: 512 << 20, replies: map[*Request]error{}}
	h.time = backend.Time{Wall: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Uptime: time.Second}
	logger := slog.New(slog.NewTextHandler(&h.log, nil))
	h.Partition, err = New(Config{
		Content: Content{Definitions: definitions}, World: events.DefaultWorld, Share: share, Store: store, Log: backend.NoLog{}, NewID: rand.Text,
		MaxMemory: func() int { return h.memory },
		IdleAfter: time.Hour, Logger: logger, InvokerLogger: logger,
		Committing:   func(*record.Entry) func() { return func() {} },
		ClockStepped: func() { h.clockSteps++ },
	}, h.time)
	require.NoError(t, err)
	h.Post(Wake{})
	h.commitAll()
	return h
}

func (h *harness) Post(in Input) {
	for _, effect := range h.Step(h.time, in) {
		switch e := effect.(type) {
		case *Task:
			h.tasks = append(h.tasks, e)
		case Reply:
			h.replies[e.Request] = e.Err
		case Alarm:
			h.alarm = e.At
		case Stop:
			require.NoError(h.t, e.Err)
		}
	}
}

func (h *harness) Call(_ context.Context, r *Request) error {
	h.Post(r)
	h.commitAll()
	require.Contains(h.t, h.replies, r)
	return h.replies[r]
}

// commit runs the commit that has been asked for, and reports whether there was one.
func (h *harness) commit() bool {
	i := slices.IndexFunc(h.tasks, func(t *Task) bool { return t.Name == "commit" })
	if i < 0 {
		return false
	}
	task := h.tasks[i]
	h.tasks = slices.Delete(h.tasks, i, i+1)
	task.Run(h.Client(h))
	h.Post(task)
	return true
}

func (h *harness) commitAll() {
	for h.commit() {
	}
}

// read delivers a batch of events, each with this many behind it in the stream.
func (h *harness) read(waiting uint64, batch ...events.Event) {
	h.Post(action(func(p *Partition) {
		for i := range batch {
			p.deliver(&batch[i], waiting)
		}
	}))
}

func (h *harness) pass(d time.Duration) {
	h.time = backend.Time{Wall: h.time.Wall.Add(d), Uptime: h.time.Uptime + d}
	h.Post(Wake{})
}
