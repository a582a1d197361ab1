package world

import (
	"hash/fnv"
	"strconv"

	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// A verdict gathers the rulings on the event that HandleEvent was last given. It is
// kept for every event, so it only points at what the definitions hold.
type verdict struct {
	notes []note
	// next says that the next step is that event's, and open that it is being dispatched,
	// as opposed to what comes before it or of it.
	next, open bool
}

type note struct {
	result exec.OutcomeKind
	tree   *tree
	node   *node
	filter *nodes.Filter
	// rank tells the node's filters apart.
	rank int
}

func (v *verdict) add(n note) {
	if v.open {
		v.notes = append(v.notes, n)
	}
}

func (s *step) rule(result exec.OutcomeKind) {
	s.inv.verdict.add(note{result: result, tree: s.in.tree, node: s.def()})
}

// OutcomeID returns a number for Verdict that is the same whenever that is,
// in any run of the same definitions. It costs next to nothing, so a host can keep it
// for every event, and the rulings only for a number that is new.
func (inv *World) OutcomeID() uint64 {
	const prime = 1099511628211
	id := uint64(1)
	for _, n := range inv.verdict.notes {
		if n.node != nil {
			id = (id ^ n.node.signature) * prime
		}
		for i := range len(n.result) {
			id = (id ^ uint64(n.result[i])) * prime
		}
		id = (id ^ uint64(n.rank)) * prime
	}
	return id
}

// sign sums up all that a ruling can say of a node.
func (t *tree) sign(n *node) {
	text := t.Name + "\x00" + n.id
	for _, sub := range n.Events {
		text += "\x00"
		for _, f := range sub.Filters {
			text += strconv.Quote(f.Field) + f.Want.String() + strconv.FormatBool(f.Test == nil)
		}
	}
	sum := fnv.New64a()
	sum.Write([]byte(text))
	n.signature = sum.Sum64()
}

// Verdict returns the rulings on the last event that HandleEvent or HandleRepair was
// given, in order. There are none if nobody was listening.
func (inv *World) Outcomes() []exec.Outcome {
	rulings := make([]exec.Outcome, len(inv.verdict.notes))
	for i, n := range inv.verdict.notes {
		r := &rulings[i]
		if r.Result = n.result; n.node != nil {
			r.Tree, r.Node = n.tree.Name, n.node.id
		}
		if n.filter != nil && n.filter.Test == nil {
			r.Field, r.Want = n.filter.Field, n.filter.Want
		}
	}
	return rulings
}
