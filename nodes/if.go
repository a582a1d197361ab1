package nodes

// If runs then if test is true when it starts, and ends as that does. Otherwise
// it succeeds, so a sequence goes on.
func If(test func(Context) bool, then Node) Node { return newBranch(test, then) }

// IfElse runs then if test is true when it starts, or else otherwise, and ends
// as that one does.
func IfElse(test func(Context) bool, then, otherwise Node) Node {
	return newBranch(test, then, otherwise)
}

type branch struct {
	relay
	described
	test func(Context) bool
}

func newBranch(test func(Context) bool, children ...Node) Node {
	spec := &Spec{Kind: "if", Children: children, Exclusive: true, Err: needFunc(test == nil), Source: Caller()}
	return branch{described: described{spec}, test: test}
}

func (b branch) Init(f Frame) Status {
	switch child, jumping := f.Entry(); {
	case jumping:
		return f.Start(child)
	case b.test(f):
		return f.Start(0)
	case len(b.spec.Children) > 1:
		return f.Start(1)
	}
	return Success
}
