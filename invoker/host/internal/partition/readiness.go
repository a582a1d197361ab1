package partition

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const (
	// StallLimit is how long work may wait with no progress and no error. A sync, a fold or the
	// election of a NATS leader takes less.
	StallLimit = 5 * time.Second
	// failureLimit replaces StallLimit once the work has failed. It allows for a few retries.
	failureLimit = time.Second
	// commandAllowance is added to StallLimit for each waiting command, since a server may sync them
	// one by one. A server that has gone silent still turns into a failure, when its ack is overdue.
	commandAllowance = 10 * time.Millisecond
	// probation is long enough for a read that will never work to fail.
	probation = 6 * time.Second
)

// Readiness tells whether a partition is really reading, committing and publishing. It goes by
// progress and not by the length of any queue, so a partition that is only busy stays ready.
//
// It keeps its own copy of what it has seen, so a driver can check it while Step is blocked.
type Readiness struct {
	// down is why there is no session that reads.
	down error
	// The session began at openedAt, with the cursor at openedOn.
	session  *session
	openedAt time.Duration
	openedOn uint64
	// relapse is the error of the last session, if that opened but soon failed with nothing read.
	// The present one then counts only once it has read something or outlasted the probation.
	relapse error
	// full says that the event stream refuses events, and that trimming makes no room.
	full bool

	commit, publish, messages, ticks, pause stall
}

var (
	errNotStarted = errors.New("not reading events: connecting to the streams")
	errStopping   = errors.New("stopping")
)

// Observe is to be called after each Step, before the next.
func (r *Readiness) Observe(p *Partition) {
	now, c := p.now.Uptime, &p.commits
	r.observeSession(p)
	r.commit.observe(now, c.staged > c.durable, c.durable, 0, "")
	r.pause.observe(now, !p.playing(), 0, 0, "")
	s := r.session
	r.full = s != nil && s.trimmer.room.exhausted
	if s == nil {
		r.publish, r.messages, r.ticks = stall{}, stall{}, stall{}
		return
	}
	r.publish.observe(now, p.outbox.len > 0, c.head.Published, time.Duration(p.outbox.len)*commandAllowance, s.publisher.warning.Last())
	readBack, _ := p.world.MessageNumbers()
	sent := max(s.messenger.sent, readBack)
	r.messages.observe(now, sent < c.durableMessage, sent, 0, s.messenger.warning.Last())
	failure := s.ticker.warning.Last()
	r.ticks.observe(now, s.ticker.busy || failure != "" && now < s.ticker.retryAt, p.clocks.ticksRead, 0, failure)
}

func (r *Readiness) observeSession(p *Partition) {
	now, cursor, failure := p.now.Uptime, p.commits.head.Cursor.Sequence, p.connection.failure
	unproven := cursor == r.openedOn && now < r.openedAt+probation
	if r.session != nil && !unproven {
		r.relapse = nil
	}
	s := p.connection.reading(p)
	if p.stopped() {
		s = nil
	}
	if s != r.session {
		if r.session != nil && unproven && !errors.Is(failure, backend.ErrBroken) {
			r.relapse = failure
		}
		r.session, r.openedAt, r.openedOn = s, now, cursor
	}
	switch {
	case p.stopping || p.stopped():
		r.down = errStopping
	case p.halt.begun():
		r.down = ErrHalted
	case s == nil:
		r.down = failure
	default:
		r.down = nil
	}
}

// CommitStuck reports that a commit has gone on for too long.
func (r *Readiness) CommitStuck(now time.Duration) bool { return r.commit.overdue(now) }

// Check returns nil if the partition is ready at an uptime, and otherwise the cause.
func (r *Readiness) Check(now time.Duration) error {
	switch {
	case r.commit.overdue(now):
		return r.commit.describe(now, "a commit has been stuck")
	case r.down != nil:
		return fmt.Errorf("not reading events: %w", r.down)
	case r.session == nil:
		return errNotStarted
	case r.relapse != nil && now < r.openedAt+probation:
		return fmt.Errorf("not reading events: %w", r.relapse)
	case r.full:
		return backend.ErrFull
	case r.publish.overdue(now):
		return r.publish.describe(now, "no command could be published")
	case r.messages.overdue(now):
		return r.messages.describe(now, "no message between owners could be sent")
	case r.ticks.overdue(now):
		return r.ticks.describe(now, "timers have waited for the event stream to take a tick")
	case r.pause.overdue(now):
		return r.pause.describe(now, "play has been paused")
	}
	return nil
}

// A stall times how long some work has waited while its count of progress has stood still.
type stall struct {
	waiting      bool
	progress     uint64
	since, limit time.Duration
	// failure is the error of the last try, or empty if that did not fail.
	failure string
}

// observe takes an allowance, which is how much longer than StallLimit the waiting work may take.
func (s *stall) observe(now time.Duration, waiting bool, progress uint64, allowance time.Duration, failure string) {
	if !s.waiting || progress != s.progress {
		s.since, s.limit = now, StallLimit+allowance
	}
	s.waiting, s.progress, s.failure = waiting, progress, failure
}

func (s *stall) overdue(now time.Duration) bool {
	return s.waiting && (now-s.since > s.limit || s.failure != "" && now-s.since > failureLimit)
}

func (s *stall) describe(now time.Duration, what string) error {
	if what += " for " + (now - s.since).Round(time.Second).String(); s.failure != "" {
		what += ": " + s.failure
	}
	return errors.New(what)
}
