package exec

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// This file finds the step that an event was most likely meant for. It must be done as the event is
// taken, because only then is it known where the owner stood. No code of the author's is run for it.

// maxIdleWants bounds the steps that are looked at in trees which the owner is not running.
const maxIdleWants = 8

// likelihood lists the kinds of guess, the least likely first.
var likelihood = []OutcomeKind{Completed, Unstarted, Stopped, Elsewhere, Late, Early}

// A guesser keeps the best guess for one event.
type guesser struct {
	event *events.Event
	// least is how many Where filters a step must have, to fit better than the listeners that turned
	// the event away.
	least int
	best  outcomeEntry
	// rank and matched are the place of best in likelihood, from 1, and its count of Where filters.
	rank, matched int
}

// addMeant ends the log with a guess, if there is a step that fits.
func (l *OutcomeLog) addMeant(c *catalog.Catalog, o *state.Owner, e *events.Event) {
	taken := slices.ContainsFunc(l.entries, func(n outcomeEntry) bool { return n.result != Filtered })
	if taken && len(o.Trees) <= 1 {
		return
	}
	wanted := c.Wanted[e.Name]
	if wanted == nil || slices.ContainsFunc(l.entries, func(n outcomeEntry) bool { return n.node == nil }) {
		return // the second is an event of the engine's, or one that a run which is set aside has kept
	}
	g := guesser{event: e}
	for _, n := range l.entries {
		if n.result == Filtered {
			g.least = max(g.least, closeness(n.node.Events[n.rank>>16].Filters, e)+1)
		}
	}
	for _, in := range o.Trees {
		took := func(n outcomeEntry) bool { return n.tree == in.Tree && n.result != Filtered }
		if !in.Ended() && !slices.ContainsFunc(l.entries, took) {
			g.tryRunning(in, wanted.In(in.Tree), taken)
		}
	}
	if g.rank == 0 && !taken {
		g.tryIdle(c, o, wanted)
	}
	if g.rank > 0 {
		l.add(g.best)
	}
}

// closeness counts the filters that an event is not known to fail.
func closeness(filters []nodes.Filter, e *events.Event) (n int) {
	for i := range filters {
		if f := &filters[i]; f.Test != nil || e.Data.Is(f.Field, f.Want) {
			n++
		}
	}
	return n
}

// tryRunning looks at the steps of a run. If another tree has taken the event, it is worth a
// remark only that this one will want it later.
func (g *guesser) tryRunning(in *state.Instance, wants []catalog.Want, taken bool) {
	for _, want := range wants {
		if in.Frame(want.Node) != nil {
			continue
		}
		if kind, at := position(in, want.Node); !taken || kind == Early {
			g.try(want, kind, &in.Tree.Nodes[at])
		}
	}
}

// position says how a run stands to one of its inactive nodes, and at which node it is.
func position(in *state.Instance, node int32) (kind OutcomeKind, at int32) {
	at = in.Deepest(in.LowestActive(node))
	switch in.Tree.Shape.Order(int(at), int(node)) {
	case catalog.Before:
		return Early, at
	case catalog.After, catalog.Beside: // a branch beside a running one has ended
		return Late, at
	default:
		return Elsewhere, at
	}
}

func (g *guesser) tryIdle(c *catalog.Catalog, o *state.Owner, wanted *catalog.Wanted) {
	for _, want := range wanted.Likely(make([]catalog.Want, 0, maxIdleWants), g.event.Data, maxIdleWants) {
		if kind := want.Tree.OwnerKind; kind != "" && kind != o.Name.Kind() {
			continue
		}
		switch result, started := o.Result(c, want.Tree.Name); {
		case !started:
			g.try(want, Unstarted, nil)
		case result == nodes.Success:
			g.try(want, Completed, nil)
		case result != nodes.Running:
			g.try(want, Stopped, nil)
		}
	}
}

// try keeps the step that names more of the event, and of two that name as much, the likelier.
func (g *guesser) try(want catalog.Want, kind OutcomeKind, at *catalog.Node) {
	matched := 0
	for i := range want.Filters {
		if f := &want.Filters[i]; f.Test == nil {
			if !g.event.Data.Is(f.Field, f.Want) {
				return
			}
			matched++
		}
	}
	rank := slices.Index(likelihood, kind) + 1
	if matched >= g.least && (matched > g.matched || matched == g.matched && rank > g.rank) {
		g.best = outcomeEntry{result: kind, tree: want.Tree, node: &want.Tree.Nodes[want.Node], at: at}
		g.rank, g.matched = rank, matched
	}
}
