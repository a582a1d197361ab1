package nodes

import (
	"fmt"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// RandomSelector is a [Selector] that tries its options in a random order, each
// at most once. It saves the names of those that have failed.
func RandomSelector(id string, options ...RandomOption) Node {
	r := &random{id: id, source: Caller()}
	for _, o := range options {
		o(r)
	}
	return r
}

// A RandomOption is an [Option] or [NoRepeats].
type RandomOption func(*random)

// Option is one thing that a [RandomSelector] may run, drawn in proportion to
// weight. Saves refer to it by name.
func Option(name string, weight float64, node Node) RandomOption {
	return func(r *random) { r.options = append(r.options, option{name: name, weight: weight, node: node}) }
}

// NoRepeats makes a [RandomSelector] go through its options in rounds: for one owner,
// none comes up again until all have, and none twice running. An option that
// fails falls back on the rest, and has not come up if it failed at once.
func NoRepeats() RandomOption { return func(r *random) { r.noRepeats = true } }

type random struct {
	id        string
	options   []option
	noRepeats bool
	source    Source
}

type option struct {
	name   string
	weight float64
	node   Node
}

func (r *random) Spec() Spec {
	spec := Spec{Kind: "random", ID: r.id, Keeps: true, Exclusive: true, Wraps: true, Source: r.source}
	names := map[string]bool{}
	for _, o := range r.options {
		spec.Children = append(spec.Children, o.node)
		if !(o.weight > 0) || math.IsInf(o.weight, 0) {
			spec.Err = fmt.Errorf("option %q has the weight %v: want more than zero", o.name, o.weight)
		}
		if names[o.name] {
			spec.Err = fmt.Errorf("has two options named %q", o.name)
		}
		names[o.name] = true
	}
	if spec.Err == nil {
		spec.Err = needChildren(spec.Children)
	}
	return spec
}

func (r *random) Init(f Frame) Status {
	if child, jumping := f.Entry(); jumping {
		return r.ChildDone(f, child, f.Start(child))
	}
	return r.tryRest(f)
}

func (r *random) ChildDone(f Frame, child int, result Status) Status {
	if result != Failure {
		return result
	}
	r.noteFailed(f, child)
	return r.tryRest(f)
}

func (r *random) tryRest(f Frame) Status {
	for {
		left := r.without(r.all(), f.State())
		if len(left) == 0 {
			return Failure
		}
		if r.noRepeats {
			left = r.notDrawn(f, left)
		}
		child := r.draw(f, left)
		if result := f.Start(child); result != Failure {
			if r.noRepeats {
				r.noteDrawn(f, child)
			}
			return result
		}
		r.noteFailed(f, child)
	}
}

func (r *random) noteFailed(f Frame, child int) {
	f.SetState(appended(f.State(), events.String(r.options[child].name)))
}

func (r *random) noteDrawn(f Frame, child int) {
	drawn := f.Memory()
	if len(r.without([]int{child}, drawn)) == 0 { // a new round
		drawn = events.Value{}
	}
	f.SetMemory(appended(drawn, events.String(r.options[child].name)))
}

// notDrawn narrows candidates to those not drawn in this round, or else to all but
// the last drawn, for as long as that leaves any.
func (r *random) notDrawn(f Frame, candidates []int) []int {
	drawn := f.Memory()
	for _, avoid := range []events.Value{drawn, events.List(drawn.Index(drawn.Len() - 1))} {
		if left := r.without(candidates, avoid); len(left) > 0 {
			return left
		}
	}
	return candidates
}

func (r *random) draw(c Context, candidates []int) int {
	var total float64
	for _, i := range candidates {
		total += r.options[i].weight
	}
	point := c.Rand().Float64() * total
	for _, i := range candidates {
		if point -= r.options[i].weight; point < 0 {
			return i
		}
	}
	return candidates[len(candidates)-1]
}

func (r *random) all() []int {
	all := make([]int, len(r.options))
	for i := range all {
		all[i] = i
	}
	return all
}

// without returns the candidates whose names are not in a list.
func (r *random) without(candidates []int, names events.Value) []int {
	listed := make(map[string]bool, names.Len())
	for name := range names.Items() {
		listed[name.Text()] = true
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return listed[r.options[i].name] })
}

func appended(list, item events.Value) events.Value {
	return events.List(append(slices.Collect(list.Items()), item)...)
}
