package trace

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Kind says what a [Trace] reports.
type Kind string

// The kinds, which package invoker documents.
const (
	Event    Kind = "event"
	Rejected Kind = "rejected"
	Heard    Kind = "heard"
	Filtered Kind = "filtered"
	Timer    Kind = "timer"
	Init     Kind = "init"
	Exit     Kind = "exit"
	Fault    Kind = "fault"
	SetAside Kind = "set aside"
)

// A Trace is one thing that happened inside a step.
type Trace struct {
	Kind  Kind
	Owner events.Owner
	// Tree and Path say where, if it happened at a node.
	Tree, Path string
	// Event is what the step was handling, and has no name for a timer.
	Event  events.Event
	Status nodes.Status
	Filter *nodes.Filter
	Err    error

	stack []byte
}

// A Tracer passes traces on.
type Tracer struct {
	Logger *slog.Logger
	// Verbose says that someone wants more than faults. If not, callers skip the other kinds.
	Verbose  bool
	callback func(Trace)
}

// NewTracer accepts nil for either argument.
func NewTracer(logger *slog.Logger, callback func(Trace)) Tracer {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return Tracer{Logger: logger, callback: callback, Verbose: callback != nil || logger.Enabled(context.Background(), slog.LevelDebug)}
}

// Emit logs faults and saves that are set aside as errors, and the rest for debug.
func (r *Tracer) Emit(t Trace) {
	if r.callback != nil {
		r.callback(t)
	}
	level := slog.LevelDebug
	if t.Kind == Fault || t.Kind == SetAside {
		level = slog.LevelError
	}
	if ctx := context.Background(); r.Logger.Enabled(ctx, level) {
		r.Logger.LogAttrs(ctx, level, string(t.Kind), t.attrs()...)
	}
}

func (t *Trace) attrs() []slog.Attr {
	attrs := []slog.Attr{slog.String("owner", string(t.Owner))}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("tree", t.Tree)
	add("path", t.Path)
	add("event", t.Event.Name)
	if t.Kind == Exit {
		add("result", t.Status.String())
	}
	if t.Err != nil {
		add("error", t.Err.Error())
	}
	add("stack", string(t.stack))
	return attrs
}

// An Abort is the value of a panic that stops content on purpose, so it needs no stack trace.
type Abort struct{ Err error }

// Recovered describes a recovered panic.
func Recovered(p any) Trace {
	if a, ok := p.(Abort); ok {
		return Trace{Kind: Fault, Err: Printable(a.Err)}
	}
	return Trace{Kind: Fault, Err: fmt.Errorf("panic: %v", p), stack: debug.Stack()}
}

// Printable wraps an error that content returned. Its own Error method may panic, as that of a
// nil pointer does, and formatting it catches that.
func Printable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w", err)
}
