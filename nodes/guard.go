package nodes

// Guard runs its child while test holds, and ends as the child does. It fails if
// test is false when it starts; and if a change of a variable makes it false, it
// interrupts the child and fails. The test comes once the node that made the
// change has run on to its next wait, and before any other node hears an event.
func Guard(id string, test func(Context) bool, child Node) Node {
	spec := &Spec{Kind: "guard", ID: id, Children: []Node{child}, Wraps: true, Err: needFunc(test == nil), Source: Caller()}
	return guard{wrap(spec), test}
}

type guard struct {
	wrapper
	test func(Context) bool
}

func (g guard) Init(f Frame) Status {
	if !g.test(f) {
		return Failure
	}
	return f.Start(0)
}

func (g guard) Changed(f Frame) Status { return either(g.test(f), Running, Failure) }
