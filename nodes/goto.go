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
	return jump{target: target, source: Caller()}
}

type jump struct {
	target string
	source Source
}

func (j jump) Spec() Spec {
	return Spec{Kind: "goto", Targets: []string{j.target}, Source: j.source}
}

func (j jump) Init(f Frame) Status {
	f.Jump(j.target)
	return Running
}

// Named gives an id to a node that has none, such as a [Sequence], so that a
// [Goto] can reach it. It ends as that node does.
func Named(id string, node Node) Node {
	return named{id: id, node: node, source: Caller()}
}

type named struct {
	relay
	id     string
	node   Node
	source Source
}

func (n named) Spec() Spec {
	return Spec{Kind: "named", ID: n.id, Children: []Node{n.node}, Keeps: true, Wraps: true, Source: n.source}
}

func (named) Init(f Frame) Status { return f.Start(0) }
