package invoker

import (
	"hash/fnv"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Ruling is what one node, or the Invoker itself, made of an event.
type Ruling struct {
	Result RulingResult `json:"result"`
	Tree   string       `json:"tree,omitempty"`
	Node   string       `json:"node,omitempty"`
	// Field and Want are those of the filter that turned the event away. Both are empty
	// if that was a function.
	Field string       `json:"field,omitempty"`
	Want  events.Value `json:"want,omitzero"`
}

// A RulingResult is the gist of a [Ruling].
type RulingResult string

// The results.
const (
	// Handled is a built-in event, or an extension's, that was accepted.
	Handled RulingResult = "handled"
	// Rejected was answered with event.rejected.
	Rejected RulingResult = "rejected"
	// Filtered did not pass one of the node's filters.
	Filtered RulingResult = "filtered"
	// Ignored reached the node and changed nothing.
	Ignored RulingResult = "ignored"
	// Counted changed something, and the node waits on.
	Counted RulingResult = "counted"
	// Finished ended the node.
	Finished RulingResult = "finished"
	// Faulted failed the node's tree.
	Faulted RulingResult = "faulted"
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
	result RulingResult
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

func (s *step) rule(result RulingResult) {
	s.inv.verdict.add(note{result: result, tree: s.in.tree, node: s.def()})
}

// VerdictID returns a number for [Invoker.Verdict] that is the same whenever that is,
// in any run of the same definitions. It costs next to nothing, so a host can keep it
// for every event, and the rulings only for a number that is new.
func (inv *Invoker) VerdictID() uint64 {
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
func (inv *Invoker) Verdict() []Ruling {
	rulings := make([]Ruling, len(inv.verdict.notes))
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
