package nodes

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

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
