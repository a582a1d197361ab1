package nodes

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// This file has the parts that the library's nodes share.

// described is embedded in a node whose constructor makes its Spec.
type described struct{ spec *Spec }

func (d described) Spec() Spec { return *d.spec }

// An action is a node that does all its work when it starts.
type action struct {
	described
	describe func() Description
	run      func(Frame) Status
}

func (a action) Init(f Frame) Status { return a.run(f) }

// relay is embedded in a container that ends as its child does.
type relay struct{}

func (relay) ChildDone(_ Frame, _ int, result Status) Status { return result }

// A wrapper starts its only child, and ends as that does.
type wrapper struct {
	relay
	described
}

func wrap(spec *Spec) wrapper { return wrapper{described: described{spec}} }

func (wrapper) Init(f Frame) Status { return f.Start(0) }

func either(condition bool, then, otherwise Status) Status {
	if condition {
		return then
	}
	return otherwise
}

func needFunc(missing bool) error {
	if missing {
		return errors.New("has a nil function")
	}
	return nil
}

func positive(d time.Duration) error {
	if d <= 0 {
		return fmt.Errorf("has the duration %v: want more than zero", d)
	}
	return nil
}

func needChildren(children []Node) error {
	if len(children) == 0 {
		return errors.New("has no children")
	}
	return nil
}

// Computed lets a node of your own take data as [Emit] does: read returns it with
// each top-level [Var] or func(Context) any replaced by its present value. The
// error belongs in the node's [Spec].
func Computed(data events.Data) (read func(Context) events.Body, err error) {
	t := newTemplate(data)
	return t.body, t.err
}

// A template is data whose top-level members may be read from a context.
type template struct {
	fixed    events.Data
	encoded  events.Body
	computed map[string]func(Context) any
	// variables holds the computed members that are a Var, for descriptions. It may be nil.
	variables events.Data
	err       error
}

// member lets a Var of any type stand in a template.
type member interface{ read(Context) any }

func (v Var[T]) read(c Context) any { return v.Get(c) }

// MarshalJSON refuses a Var where it would not be read, such as inside a list,
// rather than let it go out as an empty object.
func (v Var[T]) MarshalJSON() ([]byte, error) {
	return nil, fmt.Errorf("variable %q stands where it is not read: call its Get", v.spec.Name)
}

func newTemplate(data events.Data) template {
	t := template{fixed: events.Data{}, computed: map[string]func(Context) any{}}
	missing := false
	for name, x := range data {
		switch x := x.(type) {
		case member:
			if t.computed[name] = x.read; t.variables == nil {
				t.variables = events.Data{}
			}
			t.variables[name] = x
		case func(Context) any:
			t.computed[name] = x
			missing = missing || x == nil
		default:
			t.fixed[name] = x
		}
	}
	t.encoded, t.err = t.fixed.Body()
	t.err = errors.Join(t.err, needFunc(missing))
	// Values are immutable, so the author's maps and slices are no longer shared.
	for name, v := range t.encoded.Value().Fields() {
		t.fixed[name] = v
	}
	return t
}

func (t *template) data(c Context) events.Data {
	data := maps.Clone(t.fixed)
	// A function may draw random numbers, so the order must not be a map's.
	for _, name := range slices.Sorted(maps.Keys(t.computed)) {
		data[name] = t.computed[name](c)
	}
	return data
}

func (t *template) body(c Context) events.Body {
	if len(t.computed) == 0 {
		return t.encoded
	}
	body, err := t.data(c).Body()
	if err != nil {
		c.Abort(err)
	}
	return body
}
