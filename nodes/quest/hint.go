package quest

import (
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file tells the check command how to play quests.

// Start implements [nodes.Starter]. The quest's prerequisites are in its
// [nodes.TreeSpec], and a tool meets those first.
func (d Def) Start(tree string) []nodes.Hint {
	switch tree {
	case d.name:
		return []nodes.Hint{{Name: acceptEvent, Data: events.Data{"quest": d.name}}}
	case pendingTree:
		return []nodes.Hint{{Name: claimEvent}}
	}
	return nil
}

// hintsFor completes data to make an event that passes the filters. It returns none if one of
// them is a lambda, which only the author's sample can satisfy.
func hintsFor(on nodes.Subscription, data events.Data) []nodes.Hint {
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
		hints = append(hints, hintsFor(on, events.Data{})...)
	}
	return hints
}

// Hints implements [nodes.Hinter].
func (c *Counter) Hints(nodes.Frame) []nodes.Hint {
	if c.amount == "" {
		return hintsFor(c.on, events.Data{})
	}
	return hintsFor(c.on, events.Data{c.amount: c.target})
}

func (d *distinct) Hints(f nodes.Frame) []nodes.Hint {
	// It may have counted a value that was made up for another objective.
	seen := slices.Collect(f.State().Items())
	for n := len(seen) + 1; ; n++ {
		if value := d.field + strconv.Itoa(n); !slices.ContainsFunc(seen, events.String(value).Equal) {
			return hintsFor(d.on, events.Data{d.field: value})
		}
	}
}

func (c *contribution) Hints(nodes.Frame) []nodes.Hint { return hintsFor(c.on, events.Data{}) }
