package quest

import (
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file tells the check command how to play quests.

// maxRehearsal bounds the events offered for one objective of a prerequisite.
const maxRehearsal = 1000

// Start implements [nodes.Starter]. It gets past the quests given to [Def.After] by
// sending what their steps wait for, in order. For any that take more than that, the
// author adds explore.Given.
func (d Def) Start(tree string) []nodes.Hint {
	switch tree {
	case d.name:
		return d.opening(map[string]bool{})
	case purseTree:
		return []nodes.Hint{{Name: claimEvent}}
	}
	return nil
}

func (d Def) opening(played map[string]bool) (hints []nodes.Hint) {
	for _, p := range d.after {
		if p.def != nil && !played[p.name] {
			played[p.name] = true
			hints = slices.Concat(hints, p.def.opening(played), rehearse(p.def.steps, p.outcomes))
		}
	}
	return append(hints, nodes.Hint{Name: acceptEvent, Data: events.Data{"quest": d.name}})
}

// rehearse returns the events that steps wait for, leaving out the branches that fail
// or lead only to outcomes not wanted.
func rehearse(steps []nodes.Node, wanted []string) (hints []nodes.Hint) {
	for _, step := range steps {
		spec := step.Spec()
		switch n := step.(type) {
		case *Counter:
			if n.amount != "" {
				hints = append(hints, n.finish()...)
			} else {
				hints = append(hints, slices.Repeat(n.finish(), int(min(n.target, maxRehearsal)))...)
			}
		case *distinct:
			for i := range n.target {
				hints = append(hints, n.nth(i)...)
			}
		default:
			if slices.ContainsFunc(spec.Children, func(n nodes.Node) bool { return astray(n, wanted) }) {
				continue
			}
			for _, on := range spec.Events {
				hints = append(hints, fit(on, events.Data{})...)
			}
			hints = append(hints, rehearse(spec.Children, wanted)...)
		}
	}
	return hints
}

func astray(n nodes.Node, wanted []string) bool {
	switch n := n.(type) {
	case failure:
		return true
	case outcome:
		return len(wanted) > 0 && !slices.Contains(wanted, n.name)
	}
	return false
}

// fit completes data into an event that passes the filters. It returns none if one of
// them is a lambda, which only the author's sample can satisfy.
func fit(on nodes.Subscription, data events.Data) []nodes.Hint {
	for _, f := range on.Filters {
		if f.Test != nil {
			return nil
		}
		data[f.Field] = f.Want
	}
	return []nodes.Hint{{Name: on.Name, Data: data, Broadcast: on.Broadcast}}
}

func (a attempt) Hints(nodes.Frame) (hints []nodes.Hint) {
	for _, on := range a.failOn {
		hints = append(hints, fit(on, events.Data{})...)
	}
	return hints
}

// Hints implements [nodes.Hinter].
func (c *Counter) Hints(nodes.Frame) []nodes.Hint { return c.finish() }

func (c *Counter) finish() []nodes.Hint {
	if c.amount == "" {
		return fit(c.on, events.Data{})
	}
	return fit(c.on, events.Data{c.amount: c.target})
}

func (d *distinct) Hints(f nodes.Frame) []nodes.Hint { return d.nth(d.count(f)) }

func (d *distinct) nth(i int64) []nodes.Hint {
	return fit(d.on, events.Data{d.field: d.field + strconv.FormatInt(i+1, 10)})
}

func (c *collection) Hints(nodes.Frame) []nodes.Hint {
	return fit(c.goal.on(contributeEvent, false), events.Data{"amount": c.target})
}

func (c *contribution) Hints(nodes.Frame) []nodes.Hint { return fit(c.on, events.Data{}) }
