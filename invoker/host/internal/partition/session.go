package partition

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// A connection keeps a session going. It starts afresh after each break, since a server that
// comes back may have lost the ends of its streams.
type connection struct {
	// session is nil between two.
	session *session
	// tasks counts those of any session that are still running. The next session waits for them.
	tasks   int
	retryAt time.Duration
	// giveUpAt ends the tries at a first session. After there has been one, it is never.
	giveUpAt time.Duration
	// failure is what ended the last session.
	failure error
	warning backend.RepeatedWarning
}

// A session is the work done on one unbroken connection to the bus.
type session struct {
	ctx    context.Context
	cancel context.CancelFunc
	// bus is nil until the store has been reconciled with it.
	bus backend.Bus
	// began is the store's cursor at the start.
	began events.Mark

	reader    reader
	publisher publisher
	messenger messenger
	ticker    ticker
	trimmer   trimmer

	clockRefresher clockRefresher
}

// advance reports whether it has stepped any event.
func (c *connection) advance(p *Partition) (stepped bool) {
	s := c.session
	if s == nil && c.tasks == 0 && !p.stopping && p.reached(c.retryAt) {
		c.open(p)
	}
	if s == nil || s.bus == nil {
		return false
	}
	s.publisher.advance(p, s)
	s.messenger.advance(p, s)
	if p.stopping {
		return false
	}
	s.ticker.advance(p, s)
	s.trimmer.advance(p, s)
	return s.reader.advance(p, s)
}

func (c *connection) open(p *Partition) {
	s := &session{began: p.cfg.Store.Head().Cursor}
	s.ctx, s.cancel = context.WithCancel(p.ctx)
	c.session = s
	r := reconciler{acceptLoss: p.cfg.AcceptLoss && c.giveUpAt != never}
	s.start(p, "connect", r.run, func(err error) {
		if err != nil {
			c.fail(p, err)
			return
		}
		c.giveUpAt = never
		s.bus, s.reader.after, s.publisher.to = r.bus, r.cursor.Sequence, r.publisher
		p.effects = append(p.effects, Reading{Bus: s.bus})
		s.ticker, s.trimmer = newTicker(p), newTrimmer(p)
	})
}

// close ends the session, whose Tasks are then ignored as they finish.
func (c *connection) close(p *Partition) {
	if c.session != nil {
		c.session.cancel()
		c.session, p.effects = nil, append(p.effects, Reading{})
	}
}

// fail ends the session, and the partition too if another session would be no use.
func (c *connection) fail(p *Partition, err error) {
	if p.cfg.Store.Head().Cursor != c.session.began {
		c.warning.Clear()
	}
	c.close(p)
	c.failure, c.retryAt = err, p.after(backend.RetryWait)
	switch {
	case backend.Final(err) || p.now.Uptime > c.giveUpAt:
		p.stop(err)
	case c.giveUpAt == never && !p.stopping:
		c.warning.Log(p.cfg.Logger, "cannot use the streams; retrying", err)
	}
}

// reading returns the session if it is reading events, and otherwise nil.
func (c *connection) reading(p *Partition) *session {
	if c.session == nil || c.session.bus == nil || p.stopping {
		return nil
	}
	return c.session
}

// start is [Partition.start] for a Task that matters only while the session lasts.
func (s *session) start(p *Partition, name string, run func(context.Context, Client) error, done func(error)) {
	p.connection.tasks++
	p.start(s.ctx, name, func(ctx context.Context, c Client) error {
		err := run(ctx, c)
		if backend.Final(err) {
			// The streams make no sense to a former holder, which must not report that as a loss.
			return cmp.Or(c.cfg.Log.Check(ctx), err)
		}
		return err
	}, func(err error) {
		p.connection.tasks--
		switch {
		case s.ctx.Err() != nil:
		case errors.Is(err, backend.ErrBroken):
			p.connection.fail(p, err)
		default:
			done(err)
		}
	})
}

// A retrier runs one Task at a time, and waits a moment after each that fails.
type retrier struct {
	busy    bool
	retryAt time.Duration
	warning backend.RepeatedWarning
}

func (r *retrier) free(p *Partition) bool { return !r.busy && p.reached(r.retryAt) }

// finish reports whether the Task succeeded, and otherwise logs the warning.
func (r *retrier) finish(p *Partition, warning string, err error) bool {
	if r.busy = false; err == nil {
		r.warning.Clear()
		return true
	}
	r.backOff(p, warning, err)
	return false
}

func (r *retrier) backOff(p *Partition, warning string, err error) {
	r.retryAt = p.after(backend.RetryWait)
	r.warning.Log(p.cfg.Logger, warning, err)
}
