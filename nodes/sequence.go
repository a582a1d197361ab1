package nodes

import "slices"

// Sequence runs its children in order. It fails with the first that fails, and
// succeeds after the last.
func Sequence(children ...Node) Node { return newSeries("sequence", Success, children) }

// Selector tries its children in order. It succeeds with the first that
// succeeds, and fails after the last.
func Selector(children ...Node) Node { return newSeries("selector", Failure, children) }

// A series saves nothing: its position is whichever child is active, so steps
// can be inserted around a saved one.
type series struct {
	described
	goOn   Status
	length int
}

func newSeries(kind string, goOn Status, children []Node) Node {
	spec := &Spec{Kind: kind, Children: slices.Clone(children), Err: needChildren(children), Source: Caller()}
	return series{described{spec}, goOn, len(children)}
}

func (s series) Init(f Frame) Status {
	first, _ := f.Entry()
	return s.from(f, first)
}

func (s series) ChildDone(f Frame, child int, result Status) Status {
	if result != s.goOn {
		return result
	}
	return s.from(f, child+1)
}

func (s series) from(f Frame, first int) Status {
	for i := first; i < s.length; i++ {
		if result := f.Start(i); result != s.goOn {
			return result
		}
	}
	return s.goOn
}
