package catalog

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Wanted holds the steps that wait for events of one name. It is indexed so that finding the step
// which an event was meant for costs the same however many trees there are.
type Wanted struct {
	// all are in order of registration, and so of Tree.Index.
	all []Want
	// A Want is in byField under its first Where filter, or else in unfiltered.
	byField    []wantsByValue
	unfiltered []Want
}

// A Want is one subscription of a step.
type Want struct {
	Tree    *Tree
	Node    int32
	Filters []nodes.Filter
}

type wantsByValue struct {
	field string
	wants map[string][]Want
}

// valueKey may be the same for a string and a number. That only has a Want tried needlessly.
func valueKey(v events.Value) string {
	if v.Kind() == events.KindString {
		return v.Text()
	}
	return v.String()
}

func (r *registry) indexWants(t *Tree) {
	for i := range t.Nodes {
		// What a shell listens for ends its tree, and is no step in it.
		if n := &t.Nodes[i]; !n.Shell && !t.ForActors {
			for _, sub := range n.Events {
				if sub.Broadcast {
					continue
				}
				if r.Wanted[sub.Name] == nil {
					r.Wanted[sub.Name] = &Wanted{}
				}
				r.Wanted[sub.Name].add(Want{t, int32(i), sub.Filters})
			}
		}
	}
}

func (w *Wanted) add(want Want) {
	w.all = append(w.all, want)
	first := slices.IndexFunc(want.Filters, func(f nodes.Filter) bool { return f.Test == nil })
	if first < 0 {
		w.unfiltered = append(w.unfiltered, want)
		return
	}
	filter := want.Filters[first]
	i := slices.IndexFunc(w.byField, func(by wantsByValue) bool { return by.field == filter.Field })
	if i < 0 {
		i, w.byField = len(w.byField), append(w.byField, wantsByValue{filter.Field, map[string][]Want{}})
	}
	key := valueKey(filter.Want)
	w.byField[i].wants[key] = append(w.byField[i].wants[key], want)
}

// In returns the wants of one tree, in preorder.
func (w *Wanted) In(t *Tree) []Want {
	from, _ := slices.BinarySearchFunc(w.all, t.Index, func(want Want, index int) int { return want.Tree.Index - index })
	to := from
	for to < len(w.all) && w.all[to].Tree == t {
		to++
	}
	return w.all[from:to]
}

// Likely appends up to limit wants whose first Where filter the data may pass, and then those with none.
func (w *Wanted) Likely(to []Want, data events.Body, limit int) []Want {
	take := func(wants []Want) {
		wants = wants[:min(len(wants), limit)]
		to, limit = append(to, wants...), limit-len(wants)
	}
	for _, by := range w.byField {
		take(by.wants[valueKey(data.Get(by.field))])
	}
	take(w.unfiltered)
	return to
}
