package exec

import "github.com/throughline-engine/throughline/events"

// An Outcome is what one node, or the Invoker itself, made of an event.
type Outcome struct {
	Result OutcomeKind `json:"result"`
	Tree   string      `json:"tree,omitempty"`
	Node   string      `json:"node,omitempty"`
	// Field and Want are those of the filter that turned the event away. Both are empty
	// if that was a function.
	Field string       `json:"field,omitempty"`
	Want  events.Value `json:"want,omitzero"`
}

// An OutcomeKind is the gist of a [Outcome].
type OutcomeKind string

// The results.
const (
	// Handled is a built-in event, or an extension's, that was accepted.
	Handled OutcomeKind = "handled"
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
	// Faulted failed the node's tree.
	Faulted OutcomeKind = "faulted"
)
