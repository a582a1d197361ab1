package nodes

// Guard runs its child while test holds, and ends as the child does. It fails if
// test is false when it starts; and if a change of a variable makes it false, it
// interrupts the child and fails. The test comes once the node that made the
// change has run on to its next wait, and before any other node hears an event.
func Guard(id string, test func(Context) bool, child Node) Node {
	return guard{id: id, test: test, child: child, source: Caller()}
}

type guard struct {
	relay
	id     string
	test   func(Context) bool
	child  Node
	source Source
}

func (g guard) Spec() Spec {
	return Spec{Kind: "guard", ID: g.id, Children: []Node{g.child}, Wraps: true, Err: needFunc(g.test == nil), Source: g.source}
}

func (g guard) Init(f Frame) Status {
	if !g.test(f) {
		return Failure
	}
	return f.Start(0)
}

func (g guard) Changed(f Frame) Status { return either(g.test(f), Running, Failure) }
