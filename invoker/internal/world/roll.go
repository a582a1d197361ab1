package world

// A roll lists the nodes that one event or change is to reach.
type roll []position

// A mark is a frame's note that it is on a roll.
type mark uint8

const (
	listening mark = 1 << iota
	watching
)

// call fills the roll with the owner's active nodes that want something.
func (r *roll) call(o *owner, m mark, wants func(*node, *frame) bool) {
	*r = (*r)[:0]
	for _, in := range o.trees {
		for i := range in.frames {
			if f := &in.frames[i]; wants(&in.tree.nodes[f.node], f) {
				f.called |= m
				*r = append(*r, position{in, f.node})
			}
		}
	}
}

// answer takes the mark that call left, and reports whether the node has stayed
// active since.
func (at position) answer(m mark) bool {
	f := at.in.frame(at.node)
	if f == nil || f.called&m == 0 {
		return false
	}
	f.called &^= m
	return true
}
