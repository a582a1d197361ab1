package exec

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A View is where an owner stands, and what could move it on.
type View struct {
	// Vars is an object of every variable that is set, "$" names included.
	Vars   events.Value
	Online bool
	// Nodes are the active nodes of all its trees, parents first.
	Nodes []ActiveNode
}

// An ActiveNode is one node of a [View].
type ActiveNode struct {
	Tree string
	// Index is its place in Outline.Nodes.
	Index int
	// State is what it has saved, and Board the blackboard that it holds.
	State, Board events.Value
	// Request is the id of the command whose reply it awaits.
	Request string
	// Timer is how long its timer has left, on play time if Play, or zero for none.
	Timer time.Duration
	Play  bool
	Hints []nodes.Hint
	// Reads is what it would look at if its timer or a change woke it now.
	Reads Reads
}

// Reads is what a node consults beyond its own tree.
type Reads struct {
	// Vars are the owner's variables, and Trees those whose results it asks for.
	Vars, Trees []string
	Time        bool
	// Partial says that the node went on to change something or to draw a random
	// number, and was not followed further.
	Partial bool
}
