package record

import "strconv"

// A Shape is the structure of one edition of a tree. The world keeps that of every
// edition that has run in it, so a later one can tell exactly what was edited.
type Shape struct {
	Tree        string `json:"tree"`
	Version     uint64 `json:"version"`
	Fingerprint uint64 `json:"fingerprint,string"`
	// Nodes are in preorder, the root first.
	Nodes []ShapeNode `json:"nodes"`
}

// A ShapeNode is one node of a [Shape], with the flags of its Spec.
type ShapeNode struct {
	ID   string `json:"id,omitempty"`
	Kind string `json:"kind"`
	// Depth is 0 for the root. A node's parent is the last before it that is less deep.
	Depth      int  `json:"depth"`
	Waits      bool `json:"waits,omitempty"`
	Effect     bool `json:"effect,omitempty"`
	Concurrent bool `json:"concurrent,omitempty"`
	Exclusive  bool `json:"exclusive,omitempty"`
	Scope      bool `json:"scope,omitempty"`
}

// ShapeKey returns the key of a [Shape].
func ShapeKey(tree string, fingerprint uint64) string {
	return ShapePrefix + tree + "\x00" + strconv.FormatUint(fingerprint, 16)
}

// EncodeShape returns the value of a shape's key.
func EncodeShape(s *Shape) []byte {
	return encode(func(w *writer) {
		w.array(4)
		w.string(s.Tree)
		w.uint(s.Version)
		w.uint(s.Fingerprint)
		writeList(w, s.Nodes, (*writer).shapeNode)
	})
}

// DecodeShape reverses [EncodeShape].
func DecodeShape(data []byte) (Shape, error) {
	return decode("shape", data, func(r *reader) Shape {
		defer r.skip(r.fields(4))
		return Shape{Tree: r.string(), Version: r.uint(), Fingerprint: r.uint(), Nodes: readList(r, (*reader).shapeNode)}
	})
}

func (w *writer) shapeNode(n *ShapeNode) {
	w.array(8)
	w.string(n.ID)
	w.string(n.Kind)
	w.int(int64(n.Depth))
	for _, flag := range []bool{n.Waits, n.Effect, n.Concurrent, n.Exclusive, n.Scope} {
		w.bool(flag)
	}
}

func (r *reader) shapeNode() ShapeNode {
	defer r.skip(r.fields(8))
	return ShapeNode{
		ID: r.string(), Kind: r.string(), Depth: int(r.int()),
		Waits: r.bool(), Effect: r.bool(), Concurrent: r.bool(), Exclusive: r.bool(), Scope: r.bool(),
	}
}
