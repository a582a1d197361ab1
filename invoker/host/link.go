package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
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
func (h *Host) link(ctx, stop context.Context) error {
	var trouble complaint
	for began := time.Now(); ; {
		cursor := h.store.Head().Cursor
		err := h.join(ctx, stop)
		if h.store.Head().Cursor != cursor {
			trouble.clear()
		}
		switch {
		case final(err):
			return err
		case ctx.Err() != nil:
			return nil
		case stop.Err() != nil:
			return h.engine.sync(ctx)
		case !h.started() && time.Since(began) > startWait:
			return err
		case errors.Is(err, context.Canceled): // by a load
			continue
		case h.started():
			trouble.log(h.cfg.Logger, "cannot use the streams; retrying", err)
		}
		pause(ctx, retryWait)
	}
}

// final reports whether trying again is no use.
func final(err error) bool {
	_, lost := errors.AsType[*lossError](err)
	return lost || errors.Is(err, natsbus.ErrUnusable)
}

func (h *Host) started() bool {
	select {
	case <-h.ready:
		return true
	default:
		return false
	}
}

// join serves one unbroken connection.
func (h *Host) join(ctx, stop context.Context) error {
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	parts, connected := errgroup.WithContext(connected)
	reading, stopReading := context.WithCancel(connected)
	defer stopReading()
	defer context.AfterFunc(stop, stopReading)()
	h.rejoin.Store(&stopReading)

	bus, err := natsbus.Open(reading, h.conn, h.cfg.Streams)
	if err != nil {
		return err
	}
	pub, cursor, err := h.reconcile(reading, bus)
	if err != nil {
		return err
	}
	if err := h.measureStream(reading, bus); err != nil {
		return err
	}
	h.bus.Store(bus)
	if !h.started() {
		close(h.ready)
	}

	parts.Go(func() error { return h.publishLoop(connected, bus, pub) })
	parts.Go(func() error { return h.tickLoop(reading, bus) })
	parts.Go(func() error { return h.trimLoop(reading, bus) })
	parts.Go(func() error {
		err := h.read(reading, bus, cursor)
		h.bus.Store(nil)
		if stop.Err() == nil {
			return err
		}
		defer hangUp()
		return h.engine.drain(connected)
	})
	return parts.Wait()
}

func (h *Host) read(ctx context.Context, bus *natsbus.Bus, after uint64) error {
	for {
		err := bus.Read(ctx, after, func(e events.Event, waiting uint64) { h.engine.deliver(ctx, e, waiting) })
		gap, found := errors.AsType[*natsbus.GapError](err)
		if !found {
			return err
		}
		if !h.cfg.AcceptLoss {
			return &lossError{cause: gap}
		}
		h.cfg.Logger.Warn("accepted a loss", "cause", gap)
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
