package nodes

import "github.com/throughline-engine/throughline/events"

// A Hint is an event that the game could really send, offered to tools that play
// a tree by themselves. A reply leaves out "to", which the tool fills in.
type Hint struct {
	Name      string
	Data      events.Data
	Broadcast bool
	// Owner is whom the event is for, if not the tree's own owner.
	Owner events.Owner
}

// A Hinter is a node that needs events which its [Spec] does not spell out, such
// as one that must carry a token from an earlier command.
type Hinter interface {
	Node
	// Hints returns an event for each way in which the node could move on now. If
	// there are any, tools make up none of their own for it. It may only read f.
	Hints(f Frame) []Hint
}

// A Starter is a definition whose trees are not started by tree.start.
type Starter interface {
	Definition
	// Start returns the events that start a tree for a new owner, in order, or
	// nil if the tree is not one of its own. If the tree needs params, tools put them
	// in the last event, as "params".
	Start(tree string) []Hint
}
