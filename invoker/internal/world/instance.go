package world

import (
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// An instance is one owner's run of a tree.
type instance struct {
	tree *tree
	// frames are the active nodes in preorder, which is also the order in which
	// they hear an event. Entering or leaving a node moves them, so a *frame
	// must not be kept across a call into content.
	frames []frame
	// shallow backs frames until they outgrow it, which spares most steps a cache miss.
	shallow [2]frame
	run     uint64
	// since is when it last entered a node.
	since int64
	// random is nil until the first draw.
	random *rand.PCG
	// rewards counts by node id, to keep keys apart when a node pays again.
	rewards vars
}

// A frame is an active node.
type frame struct {
	node int32
	// called marks the node as one that a roll has yet to reach. A node entered
	// meanwhile is not marked, and so does not hear that event or change.
	called mark
	// exiting says that Exit has been called, should it panic.
	exiting bool
	state   events.Value
	// rare is nil for the many nodes that need none of it.
	rare *frameRare
}

type frameRare struct {
	timer   record.Timer
	request string
	board   vars
}

func (f *frame) more() *frameRare {
	if f.rare == nil {
		f.rare = &frameRare{}
	}
	return f.rare
}

func newRun(t *tree, run uint64) *instance {
	in := &instance{tree: t, run: run}
	in.frames = in.shallow[:0]
	return in
}

func (in *instance) ended() bool { return len(in.frames) == 0 }

// search returns the index of the first frame at or after node.
func (in *instance) search(node int32) int {
	low, high := 0, len(in.frames)
	for low < high {
		if mid := (low + high) / 2; in.frames[mid].node < node {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// frame returns nil if the node is not active.
func (in *instance) frame(node int32) *frame {
	if i := in.search(node); i < len(in.frames) && in.frames[i].node == node {
		return &in.frames[i]
	}
	return nil
}

func (in *instance) push(node int32) *frame {
	i, outgrown := in.search(node), cap(in.frames) == len(in.frames)
	if in.frames = slices.Insert(in.frames, i, frame{node: node}); outgrown {
		clear(in.shallow[:])
	}
	return &in.frames[i]
}

func (in *instance) pop(node int32) {
	i := in.search(node)
	in.frames = slices.Delete(in.frames, i, i+1)
}

// deepest returns the last active node at or below an active one.
func (in *instance) deepest(node int32) int32 {
	return in.frames[in.search(in.tree.nodes[node].end)-1].node
}
