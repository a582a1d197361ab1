package partition

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestACommitWaitsToFillOnlyBehindABacklog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		events  int
		waiting uint64
		wait    time.Duration
	}{
		"no backlog":             {events: 1, waiting: fillEvents - 1},
		"a backlog that stalls":  {events: 1, waiting: fillEvents, wait: fillWait},
		"a backlog that arrives": {events: fillEvents + 1, waiting: 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, record.Partition{})
			for i := range uint64(c.events) {
				h.read(c.waiting, events.Event{Owner: "player.1", Name: "kill", Sequence: i + 1})
			}
			if c.wait > 0 {
				require.Equal(t, h.time.Uptime+c.wait, h.alarm)
				h.pass(c.wait - 1)
				require.False(t, h.commit())
				h.pass(1)
			}
			require.True(t, h.commit())
			require.GreaterOrEqual(t, h.cfg.Store.Head().Cursor.Sequence, uint64(min(c.events, fillEvents)))
		})
	}
}

func TestTheIndexIsMergedOnlyAfterAWholeBacklog(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, nodes.Tree("t", nodes.Await("wait", "kill")))
	sequence := uint64(0)
	start := func(waiting uint64) {
		sequence++
		h.read(waiting, events.Event{Owner: events.Owner(fmt.Sprint("player.", sequence)), Name: events.TreeStart, Data: `{"tree":"t"}`, Sequence: sequence})
	}
	start(fillEvents)
	// So many commits make the index's log long enough to merge.
	for left := uint64(1100); left > 0; left-- {
		start(left)
		require.True(t, h.commit())
		require.False(t, h.commit(), "nothing is merged with %d events left", left)
	}
	start(0)
	require.True(t, h.commit(), "the last event")
	assert.True(t, h.commit(), "the merge")
}

func TestCommandsAndAnswersWaitForTheirCommit(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, nodes.Tree("t", nodes.Await("wait", "kill")))
	h.read(0, events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"t"}`, Sequence: 1})
	h.read(0, events.Event{Owner: "player.1", Name: "kill", Sequence: 2})
	entry := h.commits.latest()
	synced := &Request{ctx: t.Context(), ready: func(p *Partition) bool { return p.commits.durable >= entry }}
	h.Post(synced)

	require.True(t, h.commit(), "the start")
	assert.Zero(t, h.outbox.len)
	assert.NotContains(t, h.replies, synced)
	require.True(t, h.commit(), "the kill, which was stepped meanwhile")
	assert.Equal(t, events.TreeFinished, h.outbox.front()[0].Name)
	assert.Contains(t, h.replies, synced)
}

func TestARequestThatWaitsEndsWithoutRunning(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{})
	ask := func(ctx context.Context, timeout time.Duration) *Request {
		r := &Request{ctx: ctx, timeout: timeout, ready: func(*Partition) bool { return false }, run: func(*Partition) error {
			t.Error("it ran")
			return nil
		}}
		h.Post(r)
		return r
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, timed, patient := ask(ctx, 0), ask(t.Context(), time.Second), ask(t.Context(), 0)
	cancel()
	h.pass(time.Second)
	assert.Equal(t, map[*Request]error{cancelled: context.Canceled, timed: context.DeadlineExceeded}, h.replies)

	h.Post(Abort{})
	assert.Equal(t, ErrStopped, h.replies[patient])
	assert.Equal(t, ErrStopped, h.replies[ask(t.Context(), 0)])
}
