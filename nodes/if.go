package nodes

// If runs then if test is true when it starts, and ends as that does. Otherwise
// it succeeds, so a sequence goes on.
func If(test func(Context) bool, then Node) Node {
	return branch{test: test, children: []Node{then}, source: Caller()}
}

// IfElse runs then if test is true when it starts, or else otherwise, and ends
// as that one does.
func IfElse(test func(Context) bool, then, otherwise Node) Node {
	return branch{test: test, children: []Node{then, otherwise}, source: Caller()}
}

type branch struct {
	relay
	test     func(Context) bool
	children []Node
	source   Source
}

func (b branch) Spec() Spec {
	return Spec{Kind: "if", Children: b.children, Exclusive: true, Err: needFunc(b.test == nil), Source: b.source}
}

func (b branch) Init(f Frame) Status {
	switch child, jumping := f.Entry(); {
	case jumping:
		return f.Start(child)
	case b.test(f):
		return f.Start(0)
	case len(b.children) > 1:
		return f.Start(1)
	}
	return Success
}
