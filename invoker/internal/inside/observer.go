package inside

import "github.com/throughline-engine/throughline/events"

// An Observer is told of what content does that no trace shows. The tree and the path
// are those of the running node, and are empty for an extension.
type Observer interface {
	// Variable reports a read or a write of one of the owner's variables.
	Variable(tree, path, name string)
	// Result reports that content asked how another tree ended.
	Result(tree, path, other string)
	// Event reports an event that content raised or sent.
	Event(tree, path string, e events.Event)
}
