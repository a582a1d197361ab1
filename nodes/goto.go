package nodes

// Goto moves the tree to the node with the id target, in the same tree or
// subtree. Nodes that contain both ends stay as they are. Those around the Goto
// alone are interrupted, and those around the target alone are entered, on the
// branch that leads to it. The tree then goes on from the target.
//
// A [Guard] or [Cooldown] on the way in still makes its test. A Goto cannot cross
// from one branch of a parallel node into another. One that leaves a parallel node
// as it starts keeps the later branches from starting.
func Goto(target string) Node {
	spec := &Spec{Kind: "goto", Targets: []string{target}, Source: Caller()}
	describe := func() Description { return Description{Title: "Go to " + target} }
	return action{described{spec}, describe, func(f Frame) Status {
		f.Jump(target)
		return Running
	}}
}

// Named gives an id to a node that has none, such as a [Sequence], so that a
// [Goto] can reach it. It ends as that node does.
func Named(id string, node Node) Node {
	return wrap(&Spec{Kind: "named", ID: id, Children: []Node{node}, Keeps: true, Wraps: true, Source: Caller()})
}
