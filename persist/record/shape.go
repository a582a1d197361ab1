package record

import (
	"strconv"
	"strings"
)

// A Shape is the structure of one revision of a tree. The world keeps that of every
// revision that has run in it, so a later one can tell exactly what was edited.
type Shape struct {
	Tree        string `json:"tree"`
	Version     uint64 `json:"version"`
	Fingerprint uint64 `json:"fingerprint,string"`
	// Nodes are in preorder, the root first.
	Nodes []ShapeNode `json:"nodes"`
	// Memories says that the nodes' Remembers and Marks are known.
	Memories bool `json:"memories,omitempty"`
	// Restartable is as in the tree's spec.
	Restartable bool `json:"restartable,omitempty"`
	// Shared are the things that its nodes have owners remember by name, in all trees.
	Shared []SharedMemory `json:"shared,omitempty"`
	// Listens is nil if it is not known, as in a manifest or an export.
	Listens []Listen `json:"-"`
}

// A SharedMemory is one that a node of a [Shape] lists in its Spec, with its label if it has one.
type SharedMemory struct {
	Node  string   `json:"node"`
	Kind  string   `json:"kind"`
	Names []string `json:"names"`
	Label string   `json:"label,omitempty"`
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
func EncodeShape(s *Shape) []byte { return encode(func(c *codec) { codeShape(c, s) }) }

// DecodeShape reverses [EncodeShape].
func DecodeShape(data []byte) (Shape, error) { return decode("shape", data, codeShape) }

func codeShape(c *codec, s *Shape) {
	extra := c.begin(4, 5)
	c.string(&s.Tree)
	c.uint64(&s.Version)
	c.uint64(&s.Fingerprint)
	codeList(c, &s.Nodes, codeShapeNode)
	if extra.take(2) {
		known := s.Listens != nil
		c.bool(&known)
		codeList(c, &s.Listens, codeListen)
		if known && s.Listens == nil { // it was read, and is empty
			s.Listens = []Listen{}
		}
		if extra.take(1) {
			c.bool(&s.Memories)
		}
		if extra.take(1) {
			c.bool(&s.Restartable)
		}
		if extra.take(1) {
			codeList(c, &s.Shared, codeSharedMemory)
		}
	}
	c.end(extra)
}

func codeSharedMemory(c *codec, m *SharedMemory) {
	defer c.end(c.begin(4, 0))
	c.string(&m.Node)
	c.string(&m.Kind)
	codeList(c, &m.Names, (*codec).string)
	c.string(&m.Label)
}

func codeListen(c *codec, l *Listen) {
	defer c.end(c.begin(3, 0))
	c.string(&l.Node)
	c.string(&l.Event)
	c.bool(&l.Broadcast)
}

func codeShapeNode(c *codec, n *ShapeNode) {
	extra := c.begin(8, 2)
	c.string(&n.ID)
	c.string(&n.Kind)
	c.int(&n.Depth)
	c.bool(&n.Waits)
	c.bool(&n.Effect)
	c.bool(&n.Concurrent)
	c.bool(&n.Exclusive)
	c.bool(&n.Scope)
	if extra.take(2) {
		c.bool(&n.Remembers)
		c.string(&n.Marks)
	}
	c.end(extra)
}

// A TreeVersion is one entry of a list of versions, which is sorted by tree.
type TreeVersion struct {
	Tree    string `json:"tree"`
	Version uint64 `json:"version"`
}

// VersionsKey returns the key of the list that an [Owner]'s Migrated stands for.
func VersionsKey(id uint64) string { return VersionsPrefix + strconv.FormatUint(id, 16) }

// EncodeVersions returns the value of a key under [VersionsPrefix].
func EncodeVersions(list []TreeVersion) []byte {
	return encode(func(c *codec) { codeVersions(c, &list) })
}

// DecodeVersions reverses [EncodeVersions].
func DecodeVersions(data []byte) ([]TreeVersion, error) {
	return decode("versions", data, codeVersions)
}

func codeVersions(c *codec, list *[]TreeVersion) {
	codeList(c, list, func(c *codec, v *TreeVersion) {
		defer c.end(c.begin(2, 0))
		c.string(&v.Tree)
		c.uint64(&v.Version)
	})
}
