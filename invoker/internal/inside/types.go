package inside

import "github.com/throughline-engine/throughline/nodes"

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
