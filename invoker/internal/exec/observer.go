package exec

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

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

// A TypeUse is one reading or writing of a variable, or one writing of a node's state.
type TypeUse struct {
	// Tree and Path are the node that was running.
	Tree, Path string
	// Variable has no name for a node's state.
	Variable nodes.VarSpec
	// Listed is the type of the owner's variable of that name among the definitions, if any.
	Listed string
	Value  any
}
