package nodes

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// Await succeeds when the owner gets an event of that name which passes every
// filter. It saves how many it has counted.
func Await(id, event string, options ...AwaitOption) Node {
	a := &await{id: id, on: Subscription{Name: event}, times: 1, source: Caller()}
	for _, o := range options {
		o.configure(a)
	}
	return a
}

// An AwaitOption is a [Filter], [Times], [Handle] or [Broadcast].
type AwaitOption interface{ configure(*await) }

type awaitOption func(*await)

func (o awaitOption) configure(a *await) { o(a) }

func (f Filter) configure(a *await) { a.on.Filters = append(a.on.Filters, f) }

// Times makes [Await] count n events.
func Times(n int) AwaitOption { return awaitOption(func(a *await) { a.times = int64(n) }) }

// Handle makes [Await] call handler for each event before counting it. If it
// returns an error the event does not count, and the game is sent
// event.rejected with the reason.
func Handle(handler func(Context, events.Event) error) AwaitOption {
	return awaitOption(func(a *await) { a.handlers = append(a.handlers, handler) })
}

// Broadcast makes [Await] listen for the broadcast of that name, instead of
// the owner's own event.
func Broadcast() AwaitOption { return awaitOption(func(a *await) { a.on.Broadcast = true }) }

type await struct {
	id       string
	on       Subscription
	times    int64
	handlers []func(Context, events.Event) error
	source   Source
}

func (a *await) Spec() Spec {
	s := Spec{Kind: "await", ID: a.id, Events: []Subscription{a.on}, Effect: len(a.handlers) > 0, Source: a.source}
	s.Detail = fmt.Sprint(a.times)
	if a.times < 1 {
		s.Err = fmt.Errorf("counts %d events: want 1 or more", a.times)
	}
	for _, h := range a.handlers {
		if h == nil {
			s.Err = needFunc(true)
		}
	}
	return s
}

func (a *await) Init(Frame) Status { return Running }

func (a *await) HandleEvent(f Frame, e events.Event) Status {
	for _, handle := range a.handlers {
		if err := handle(f, e); err != nil {
			f.Reject(err)
			return Running
		}
	}
	count := f.State().Int() + 1
	if count >= a.times {
		return Success
	}
	f.SetState(events.Int(count))
	return Running
}

func (a *await) Patched(f Frame) Status { return either(f.State().Int() >= a.times, Success, Running) }

// A Filter decides whether an event counts. Make one with [Where] or [When].
type Filter struct {
	// Field must equal Want, unless Test is set. Tools read these two to make
	// up an event that counts, and to say why one did not.
	Field string
	Want  events.Value
	Test  func(Context, events.Event) bool
	Err   error
}

// Where passes events whose data has a top-level field equal to want.
func Where(field string, want any) Filter {
	value, err := events.ValueOf(want)
	if err != nil {
		err = fmt.Errorf("filter on %q: %w", field, err)
	}
	return Filter{Field: field, Want: value, Err: err}
}

// When passes events for which test is true.
func When(test func(Context, events.Event) bool) Filter {
	return Filter{Test: test, Err: needFunc(test == nil)}
}

// Passes reports whether e counts.
func (f *Filter) Passes(c Context, e events.Event) bool {
	if f.Test != nil {
		return f.Test(c, e)
	}
	return e.Data.Is(f.Field, f.Want)
}
