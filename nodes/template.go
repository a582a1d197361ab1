package nodes

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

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
	err      error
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
			t.computed[name] = x.read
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
