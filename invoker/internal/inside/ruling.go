package inside

import "github.com/throughline-engine/throughline/events"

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
	// Kept waits for a run that is set aside, and Dropped found no room there.
	Kept    RulingResult = "kept"
	Dropped RulingResult = "dropped"
	// Faulted failed the node's tree.
	Faulted RulingResult = "faulted"
)
