package nodes

// Invert succeeds when its child fails, and fails when it succeeds.
func Invert(child Node) Node {
	return invert{described{&Spec{Kind: "invert", Children: []Node{child}, Source: Caller()}}}
}

type invert struct{ described }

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
