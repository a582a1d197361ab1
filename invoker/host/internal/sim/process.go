package sim

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// maxLateness is how long after its sender has given up a write can still land.
const maxLateness = time.Second

var (
	errTimeout = errors.New("timeout")
	errDisk    = errors.New("the disk failed")

	// firstDay is the calendar's time at the start of every run.
	firstDay = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// An environment is what all processes share: time, chance, and the faults that strike single operations.
type environment struct {
	scheduler
	// clockError is how far the machines' calendar clocks are from the true time.
	clockError time.Duration
	// odds holds, for each kind of fault, the one in how many operations that it strikes. Zero is none.
	odds   map[Fault]int
	counts Counts
	// operations counts the I/O so far, and busy is the process that did the last.
	operations int
	busy       *process
	// network carries the writes that land late.
	network *process
	ids     int
}

func (e *environment) wall() time.Time { return firstDay.Add(e.now + e.clockError) }

func (e *environment) newID() string {
	e.ids++
	return "id" + strconv.Itoa(e.ids)
}

// draws reports whether a kind of fault is to strike the present operation.
func (e *environment) draws(f Fault) bool {
	odds := e.odds[f]
	return odds > 0 && e.oneIn(odds)
}

// count records that a fault has taken effect.
func (e *environment) count(f Fault) {
	e.counts[f]++
	e.tracef("FAULT %s", f)
}

// strikes is draws for a fault that always takes effect.
func (e *environment) strikes(f Fault) bool {
	drawn := e.draws(f)
	if drawn {
		e.count(f)
	}
	return drawn
}

// A process is a group of threads that stop together. It is their [backend.Clock].
type process struct {
	*environment
	name         string
	started      time.Duration
	paused, dead bool
	machine
}

func (e *environment) newProcess(name string) *process {
	return &process{environment: e, name: name, started: e.now}
}

func (p *process) Now() backend.Time {
	return backend.Time{Wall: p.wall().Add(p.skew), Uptime: time.Second + p.now - p.started}
}

func (p *process) Sleep(ctx context.Context, d time.Duration) bool {
	p.wait(d, func() bool { return ctx.Err() != nil })
	return ctx.Err() == nil
}

// latency returns how long one half of an operation takes.
func (p *process) latency() time.Duration {
	p.operations, p.busy = p.operations+1, p
	if p.strikes(delay) {
		return 20*time.Millisecond + p.upTo(time.Second)
	}
	return p.upTo(2 * time.Millisecond)
}

// read asks NATS something. Other threads run both before and after op.
func (p *process) read(ctx context.Context, name string, op func() error) error {
	if !p.Sleep(ctx, p.latency()) {
		return ctx.Err()
	}
	if !p.crosses(ctx, &p.mute) || p.strikes(lostRequest) {
		return errTimeout
	}
	err := p.perform(name, op)
	if !p.crosses(ctx, &p.deaf) {
		return errTimeout
	}
	if !p.Sleep(ctx, p.latency()) {
		return ctx.Err()
	}
	return err
}

// write is read for an op that changes something, which it may do even though write fails.
func (p *process) write(ctx context.Context, name string, op func() error) error {
	if ctx.Err() == nil && !p.mute && p.draws(lateWrite) {
		p.spawn(p.network, p.name, func() {
			p.sleep(2*time.Millisecond + p.upTo(maxLateness/2))
			if p.perform(name, op) == nil {
				p.count(lateWrite)
			}
		})
		p.sleep(time.Millisecond)
		return errTimeout
	}
	err := p.read(ctx, name, op)
	if err == nil && p.strikes(lostAck) {
		return errTimeout
	}
	return err
}

// onDisk is read for the process's own disk, which cannot be interrupted.
func (p *process) onDisk(name string, op func() error) error {
	p.sleep(p.latency())
	if p.diskHung {
		p.await(func() bool { return !p.diskHung })
	}
	err := p.perform(name, op)
	p.sleep(p.latency())
	return err
}

func (p *process) perform(name string, op func() error) error {
	err := op()
	switch {
	case p.trace == nil:
	case err != nil:
		p.tracef("%s: %v", name, err)
	default:
		p.tracef("%s", name)
	}
	return err
}

// logger returns one that writes warnings to the trace, and fails the run on an error.
func (e *environment) logger() *slog.Logger { return slog.New(logHandler{e}) }

type logHandler struct{ *environment }

func (h logHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h logHandler) WithGroup(string) slog.Handler      { return h }

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError || level >= slog.LevelWarn && h.trace != nil
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	r.Attrs(func(a slog.Attr) bool { text += " " + a.String(); return true })
	if h.tracef("%s %s", r.Level, text); r.Level >= slog.LevelError {
		h.failf("an error was logged: %s", text)
	}
	return nil
}
