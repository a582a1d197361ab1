package partition

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A watched is a harness whose test says how each Task of a session ends.
type watched struct {
	*harness
	readiness Readiness
	sequence  uint64
}

// An idleBus is never called, since no Task of a session is run.
type idleBus struct{ backend.Bus }

type idlePublisher struct{ backend.Publisher }

func (idlePublisher) RenewAt() time.Time { return time.Time{} }

func newWatched(t *testing.T) *watched {
	w := &watched{harness: newHarness(t, record.Partition{}, nodes.Tree("t", nodes.Await("wait", "kill")))}
	w.wants("connecting")
	w.connect()
	w.wants("")
	return w
}

func (w *watched) connect() {
	w.tasks = nil
	w.Post(action(func(p *Partition) {
		s := &session{bus: idleBus{}, ticker: newTicker(p), trimmer: newTrimmer(p), publisher: publisher{to: idlePublisher{}}}
		s.ctx, s.cancel = w.t.Context(), func() {}
		p.connection.session, p.connection.giveUpAt = s, never
	}))
	w.readiness.Observe(w.Partition)
}

// finish ends the latest Task of a name.
func (w *watched) finish(name string, err error) {
	for i := len(w.tasks) - 1; ; i-- {
		if task := w.tasks[i]; task.Name == name {
			task.err = err
			w.Post(task)
			w.readiness.Observe(w.Partition)
			return
		}
	}
}

// play steps events that make one command.
func (w *watched) play() {
	w.sequence += 2
	w.read(0, events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"t"}`, Sequence: w.sequence - 1},
		events.Event{Owner: "player.1", Name: "kill", Sequence: w.sequence})
	w.readiness.Observe(w.Partition)
}

// after lets time pass with no Step, and then requires a cause, or with "" readiness.
func (w *watched) after(d time.Duration, cause string) {
	w.t.Helper()
	w.readiness.Observe(w.Partition)
	w.time = backend.Time{Wall: w.time.Wall.Add(d), Uptime: w.time.Uptime + d}
	if err := w.readiness.Check(w.time.Uptime); cause == "" {
		require.NoError(w.t, err)
	} else {
		require.ErrorContains(w.t, err, cause)
	}
}

func (w *watched) wants(cause string) {
	w.t.Helper()
	w.after(0, cause)
}

func TestAStuckCommitIsNotReady(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.after(time.Minute, "")
	w.play()
	w.after(StallLimit, "")
	w.after(time.Second, "a commit has been stuck for 6s")
	w.commitAll()
	w.wants("")
}

func TestSlowCommitsThatNeverRestAreReady(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.play()
	for range 10 {
		w.play()
		w.after(StallLimit-time.Second, "")
		require.True(t, w.commit())
		if w.outbox.len > 0 {
			w.finish("publish", nil)
		}
	}
}

func TestPublishingThatFailsOrHangsIsNotReady(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.play()
	w.commitAll()
	w.after(StallLimit, "")
	w.after(time.Second, "no command could be published for 6s")
	w.finish("publish", nil)
	w.wants("")

	w = newWatched(t)
	w.play()
	w.commitAll()
	w.finish("publish", errors.New("the stream is full"))
	w.after(failureLimit, "")
	w.after(time.Second, "no command could be published for 2s: the stream is full")
}

func TestSessionsThatOpenButCannotReadAreNeverReady(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	for range 3 {
		w.finish("read", errors.New("pull refused"))
		w.wants("not reading events: pull refused")
		w.connect()
		w.after(time.Second, "not reading events: pull refused")
	}
	w.play()
	w.wants("")

	w.finish("read", backend.ErrBroken)
	w.wants("connection to NATS was lost")
	w.connect()
	w.wants("")
}
