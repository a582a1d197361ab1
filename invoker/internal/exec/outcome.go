package exec

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/nodes"
)

// An Outcome is what one node, or the Invoker itself, made of an event.
type Outcome struct {
	Result OutcomeKind `json:"result"`
	Tree   string      `json:"tree,omitempty"`
	Node   string      `json:"node,omitempty"`
	// At is the node at which the tree was, for Early, Late and Elsewhere.
	At string `json:"at,omitempty"`
	// Field and Want are those of the filter that turned the event away. Both are empty
	// if that was a function.
	Field string       `json:"field,omitempty"`
	Want  events.Value `json:"want,omitzero"`
	// Code and Reason are those of a refusal: the word that the game is sent, and a person's clause.
	Code   string `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Checked is set for Handled, unless the record is by a release that did not log refusals.
	Checked bool `json:"checked,omitempty"`
}

// An OutcomeKind sums up an [Outcome].
type OutcomeKind string

// The kinds of outcome.
const (
	// Handled is a built-in event, or an extension's, that was well formed.
	Handled OutcomeKind = "handled"
	// Refused was well formed, but a quest or a dialog would not follow it.
	Refused OutcomeKind = "refused"
	// Rejected was answered with event.rejected.
	Rejected OutcomeKind = "rejected"
	// Filtered did not pass one of the node's filters.
	Filtered OutcomeKind = "filtered"
	// Ignored reached the node and changed nothing.
	Ignored OutcomeKind = "ignored"
	// Counted changed something, and the node waits on.
	Counted OutcomeKind = "counted"
	// Finished ended the node.
	Finished OutcomeKind = "finished"
	// Kept waits for a run that is set aside, and Dropped found no room there.
	Kept    OutcomeKind = "kept"
	Dropped OutcomeKind = "dropped"
	// Paused waits for a run that is paused, and Missed found no room there.
	Paused OutcomeKind = "paused"
	Missed OutcomeKind = "missed"
	// Held waits in a cluster for messages from other partitions.
	Held OutcomeKind = "held"
	// Skipped is part of a bulk repair that was no longer meant for its owner.
	Skipped OutcomeKind = "skipped"
	// Faulted failed the node's tree.
	Faulted OutcomeKind = "faulted"
	// Repeated has the id of an event that was counted and then lost from the stream.
	Repeated OutcomeKind = "repeated"
)

// The kinds of outcome for a node that wants such an event, and was not active. A log has at most
// one of them, as its last entry.
const (
	// Early, Late and Elsewhere say that the tree was before the node, past it, or on another branch.
	Early     OutcomeKind = "early"
	Late      OutcomeKind = "late"
	Elsewhere OutcomeKind = "elsewhere"
	// Unstarted, Completed and Stopped say that the tree had never run, had succeeded, or had
	// ended in some other way.
	Unstarted OutcomeKind = "unstarted"
	Completed OutcomeKind = "completed"
	Stopped   OutcomeKind = "stopped"
)

// An OutcomeLog gathers what was made of one event. It is filled for every event, so its
// entries only point into the catalog.
type OutcomeLog struct {
	entries []outcomeEntry
	// open is set while that event is being dispatched, and not for what it raises.
	open bool
}

type outcomeEntry struct {
	result OutcomeKind
	tree   *catalog.Tree
	node   *catalog.Node
	at     *catalog.Node
	filter *nodes.Filter
	// rank tells the node's filters apart.
	rank    int
	refusal *refusal
	checked bool
}

type refusal struct{ code, reason string }

// Reset empties the log, and enters any results that concern no node.
func (l *OutcomeLog) Reset(results ...OutcomeKind) {
	l.entries = l.entries[:0]
	for _, result := range results {
		l.entries = append(l.entries, outcomeEntry{result: result})
	}
}

func (l *OutcomeLog) add(n outcomeEntry) {
	if l.open {
		l.entries = append(l.entries, n)
	}
}

func (s *step) noteOutcome(result OutcomeKind) {
	s.runner.Outcomes.add(outcomeEntry{result: result, tree: s.Instance.Tree, node: s.Def()})
}

// NoteRefusal logs that the event being handled is refused. Packages quest and dialog reach it by
// type assertion. Each different reason is saved once, so it must hold nothing of one owner or time.
func (c *context) NoteRefusal(code, reason string) {
	n := outcomeEntry{result: Refused, refusal: &refusal{code, reason}}
	if c.Instance != nil {
		n.tree, n.node = c.Instance.Tree, c.Def()
	}
	c.runner.Outcomes.add(n)
}

const hashPrime = 1099511628211

func hashText(id uint64, text string) uint64 {
	for i := range len(text) {
		id = (id ^ uint64(text[i])) * hashPrime
	}
	return id
}

// ID returns a hash of the log, which is the same in any run of the same definitions.
func (l *OutcomeLog) ID() uint64 {
	id := uint64(1)
	for _, n := range l.entries {
		if n.node != nil {
			id = (id ^ n.node.Signature) * hashPrime
		}
		if n.at != nil {
			id = (id ^ n.at.Signature) * hashPrime
		}
		if n.refusal != nil {
			id = hashText(hashText(id, n.refusal.code), n.refusal.reason)
		}
		if n.checked {
			id = (id ^ 1) * hashPrime
		}
		id = hashText(id, string(n.result))
		id = (id ^ uint64(n.rank)) * hashPrime
	}
	return id
}

// List returns the log in order.
func (l *OutcomeLog) List() []Outcome {
	outcomes := make([]Outcome, len(l.entries))
	for i, n := range l.entries {
		r := &outcomes[i]
		if r.Result = n.result; n.node != nil {
			r.Tree, r.Node = n.tree.Name, n.node.FullID
		}
		if n.at != nil {
			r.At = n.at.FullID
		}
		if r.Checked = n.checked; n.refusal != nil {
			r.Code, r.Reason = n.refusal.code, n.refusal.reason
		}
		if n.filter != nil && n.filter.Test == nil {
			r.Field, r.Want = n.filter.Field, n.filter.Want
		}
	}
	return outcomes
}
