package world

import (
	"context"
	"log/slog"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A TraceKind says what a [Trace] reports.
type TraceKind string

// The kinds of trace. The last two are logged as errors, the rest for debug.
const (
	// TraceEvent is an event being offered to an owner.
	TraceEvent TraceKind = "event"
	// TraceRejected is an event that could not be used, for the reason in Err.
	TraceRejected TraceKind = "rejected"
	// TraceHeard is a node taking the event.
	TraceHeard TraceKind = "heard"
	// TraceFiltered is a node passing the event over, because of Filter.
	TraceFiltered TraceKind = "filtered"
	// TraceTimer is a node's timer firing.
	TraceTimer TraceKind = "timer"
	// TraceInit is a node starting.
	TraceInit TraceKind = "init"
	// TraceExit is a node ending with Status.
	TraceExit TraceKind = "exit"
	// TraceFault is content going wrong with Err, which fails its tree.
	TraceFault TraceKind = "fault"
	// TraceSetAside is a saved tree that fits no definition, as Err explains.
	TraceSetAside TraceKind = "set aside"
)

// A Trace is one thing that happened inside a step.
type Trace struct {
	Kind  TraceKind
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

func (s *step) trace(t Trace) {
	if s.inv.verbose {
		s.emitTrace(t)
	}
}

func (s *step) emitTrace(t Trace) {
	t.Owner, t.Event = s.owner.name, s.cause
	if s.in != nil {
		t.Tree, t.Path = s.in.tree.Name, s.def().path
	}
	s.inv.emitTrace(t)
}

func (inv *World) emitTrace(t Trace) {
	if inv.tracer != nil {
		inv.tracer(t)
	}
	level := slog.LevelDebug
	if t.Kind == TraceFault || t.Kind == TraceSetAside {
		level = slog.LevelError
	}
	if ctx := context.Background(); inv.logger.Enabled(ctx, level) {
		inv.logger.LogAttrs(ctx, level, string(t.Kind), t.attrs()...)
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
	if t.Kind == TraceExit {
		add("result", t.Status.String())
	}
	if t.Err != nil {
		add("error", t.Err.Error())
	}
	add("stack", string(t.stack))
	return attrs
}
