package nodes

// Invert succeeds when its child fails, and fails when it succeeds.
func Invert(child Node) Node {
	return invert{child: child, source: Caller()}
}

type invert struct {
	child  Node
	source Source
}

func (n invert) Spec() Spec {
	return Spec{Kind: "invert", Children: []Node{n.child}, Source: n.source}
}

func (n invert) Init(f Frame) Status { return n.ChildDone(f, 0, f.Start(0)) }

func (invert) ChildDone(_ Frame, _ int, result Status) Status {
	switch result {
	case Success:
		return Failure
	case Failure:
		return Success
	default:
		return result
	}
}
