package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	retryWait = 200 * time.Millisecond
	// startWait is how long JetStream may take to answer at start-up. Once it
	// has, the host waits for it for ever.
	startWait = 10 * time.Second
	drainWait = 3 * time.Second
)

// link joins the streams, and joins them afresh after each break, since a server
// that comes back may have lost their tails. It returns nil after stop.
func (p *partition) link(ctx, stop context.Context) error {
	var trouble complaint
	for began := time.Now(); ; {
		cursor := p.store.Head().Cursor
		err := p.join(ctx, stop)
		if p.store.Head().Cursor != cursor {
			trouble.clear()
		}
		switch {
		case final(err):
			return p.unlessFenced(ctx, err)
		case ctx.Err() != nil:
			return nil
		case stop.Err() != nil:
			return unlessEnded(ctx, p.engine.sync(ctx))
		case !p.started() && time.Since(began) > startWait:
			return err
		case errors.Is(err, context.Canceled): // by a load
			continue
		case p.started():
			trouble.log(p.cfg.Logger, "cannot use the streams; retrying", err)
		}
		pause(ctx, retryWait)
	}
}

// final reports whether trying again is no use.
func final(err error) bool {
	_, lost := errors.AsType[*lossError](err)
	return lost || errors.Is(err, backend.ErrUnusable) || errors.Is(err, backend.ErrFenced)
}

// unlessFenced keeps a former holder, to whom the streams make no sense, from reporting a loss.
func (p *partition) unlessFenced(ctx context.Context, err error) error {
	if p.seat == nil {
		return err
	}
	return cmp.Or(p.seat.log.Check(ctx), err)
}

func (p *partition) started() bool {
	select {
	case <-p.ready:
		return true
	default:
		return false
	}
}

// join serves one unbroken connection.
func (p *partition) join(ctx, stop context.Context) error {
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	parts, connected := errgroup.WithContext(connected)
	reading, stopReading := context.WithCancel(connected)
	defer stopReading()
	defer context.AfterFunc(stop, stopReading)()
	p.rejoin.Store(&stopReading)

	bus, err := streams.Open(reading, p.conn, p.cfg.streams())
	if err != nil {
		return err
	}
	pub, cursor, err := p.reconcile(reading, bus)
	if err != nil {
		return err
	}
	p.bus.Store(bus)
	if !p.started() {
		close(p.ready)
	}

	parts.Go(func() error { return p.publishLoop(connected, bus, pub) })
	parts.Go(func() error { return p.postLoop(connected, bus) })
	parts.Go(func() error { return p.tickLoop(reading, bus) })
	parts.Go(func() error { return p.trimLoop(reading, bus) })
	parts.Go(func() error {
		err := p.read(reading, bus, cursor)
		p.bus.Store(nil)
		if stop.Err() == nil {
			return err
		}
		defer hangUp()
		return p.engine.drain(connected)
	})
	return parts.Wait()
}

func (p *partition) read(ctx context.Context, bus *streams.Bus, after uint64) error {
	for {
		reader, err := bus.Read(ctx, after)
		for err == nil {
			var batch []events.Event
			var waiting uint64
			batch, waiting, err = reader.Next()
			for i, e := range batch {
				p.engine.deliver(ctx, e, waiting+uint64(len(batch)-1-i))
			}
		}
		gap, found := errors.AsType[*backend.GapError](err)
		if !found {
			return err
		}
		if !p.cfg.AcceptLoss {
			return &lossError{cause: gap}
		}
		if err := p.unlessFenced(ctx, nil); err != nil {
			return err
		}
		p.cfg.Logger.Warn("accepted a loss", "cause", gap)
		after = gap.To
	}
}

// A complaint logs an error that recurs only when it changes.
type complaint struct{ last string }

func (c *complaint) clear() { c.last = "" }

func (c *complaint) log(to *slog.Logger, message string, err error) {
	if text := fmt.Sprint(err); text != c.last {
		c.last = text
		to.Warn(message, "error", text)
	}
}
