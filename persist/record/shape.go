package record

import (
	"strconv"
	"strings"
)

// A Shape is the structure of one edition of a tree. The world keeps that of every
// edition that has run in it, so a later one can tell exactly what was edited.
type Shape struct {
	Tree        string `json:"tree"`
	Version     uint64 `json:"version"`
	Fingerprint uint64 `json:"fingerprint,string"`
	// Nodes are in preorder, the root first.
	Nodes []ShapeNode `json:"nodes"`
	// Memories says that the nodes' Remembers and Marks are known.
	Memories bool `json:"memories,omitempty"`
	// Listens is nil if it is not known, as in a manifest or an export.
	Listens []Listen `json:"-"`
}

// A Listen is an event that a node of a [Shape] subscribes to.
type Listen struct {
	Node, Event string
	Broadcast   bool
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
	// Remembers says that its id keys something that outlives its run. Marks are the ids
	// of the parts of its memory, one a line.
	Remembers bool   `json:"remembers,omitempty"`
	Marks     string `json:"marks,omitempty"`
}

// ShapeKey returns the key of a [Shape].
func ShapeKey(tree string, fingerprint uint64) string {
	return ShapePrefix + tree + "\x00" + strconv.FormatUint(fingerprint, 16)
}

// ShapeTree returns the name of the tree in a [ShapeKey].
func ShapeTree(key string) string {
	tree, _, _ := strings.Cut(key[len(ShapePrefix):], "\x00")
	return tree
}

// EncodeShape returns the value of a shape's key.
func EncodeShape(s *Shape) []byte {
	return encode(func(w *writer) {
		w.array(7)
		w.string(s.Tree)
		w.uint(s.Version)
		w.uint(s.Fingerprint)
		writeList(w, s.Nodes, (*writer).shapeNode)
		w.bool(s.Listens != nil)
		writeList(w, s.Listens, (*writer).listen)
		w.bool(s.Memories)
	})
}

// DecodeShape reverses [EncodeShape].
func DecodeShape(data []byte) (Shape, error) {
	return decode("shape", data, func(r *reader) Shape {
		extra := r.fields(4)
		s := Shape{Tree: r.string(), Version: r.uint(), Fingerprint: r.uint(), Nodes: readList(r, (*reader).shapeNode)}
		if extra >= 2 {
			if known, listens := r.bool(), readList(r, (*reader).listen); known {
				s.Listens = append([]Listen{}, listens...)
			}
			extra -= 2
			if extra > 0 {
				s.Memories, extra = r.bool(), extra-1
			}
		}
		r.skip(extra)
		return s
	})
}

func (w *writer) listen(l *Listen) {
	w.array(3)
	w.string(l.Node)
	w.string(l.Event)
	w.bool(l.Broadcast)
}

func (r *reader) listen() Listen {
	defer r.skip(r.fields(3))
	return Listen{Node: r.string(), Event: r.string(), Broadcast: r.bool()}
}

func (w *writer) shapeNode(n *ShapeNode) {
	w.array(10)
	w.string(n.ID)
	w.string(n.Kind)
	w.int(int64(n.Depth))
	for _, flag := range []bool{n.Waits, n.Effect, n.Concurrent, n.Exclusive, n.Scope, n.Remembers} {
		w.bool(flag)
	}
	w.string(n.Marks)
}

func (r *reader) shapeNode() ShapeNode {
	extra := r.fields(8)
	n := ShapeNode{
		ID: r.string(), Kind: r.string(), Depth: int(r.int()),
		Waits: r.bool(), Effect: r.bool(), Concurrent: r.bool(), Exclusive: r.bool(), Scope: r.bool(),
	}
	if extra >= 2 {
		n.Remembers, n.Marks, extra = r.bool(), r.string(), extra-2
	}
	r.skip(extra)
	return n
}
