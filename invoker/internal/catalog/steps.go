package catalog

import "slices"

// NoStep is the Step of a node that no funnel lists.
const NoStep int32 = -1

// MaxSteps is how many of a tree's steps its funnel lists. Each takes a bit in the runs that reach it.
const MaxSteps = 1024

// Steps returns the nodes that a funnel lists: those with an id and no children, in preorder.
func (s *Shape) Steps() (steps []int) {
	for i := 0; i < len(s.Nodes) && len(steps) < MaxSteps; i++ {
		if s.End[i] == i+1 && s.Nodes[i].ID != "" {
			steps = append(steps, i)
		}
	}
	return steps
}

// An attemptCounter is a node that tells the funnel when its Managed tree's attempt starts.
type attemptCounter interface{ CountsAttempts() }

// numberSteps decides whether the tree has a funnel, and if so lists its steps.
func (t *Tree) numberSteps() {
	t.HasFunnel = !t.ForActors && (!t.Managed || slices.ContainsFunc(t.Nodes, func(n Node) bool {
		_, counts := n.Impl.(attemptCounter)
		return counts
	}))
	if t.HasFunnel && t.Shape != nil {
		t.Steps = t.Shape.Steps()
	}
	for i := range t.Nodes {
		t.Nodes[i].Step = NoStep
	}
	for step, node := range t.Steps {
		t.Nodes[node].Step = int32(step)
	}
}
