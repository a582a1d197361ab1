package state

import (
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Instance is one owner's run of a tree.
type Instance struct {
	Tree *catalog.Tree
	// Frames are the active nodes in preorder, which is also the order in which they hear an
	// event. Entering or leaving a node moves them, so a *Frame must not be kept across a call
	// into content.
	Frames []Frame
	// shallow backs Frames until they outgrow it, which spares most steps a cache miss.
	shallow [2]Frame
	// Run counts the owner's runs of the tree, from 1.
	Run uint64
	// Since is when it last entered a node.
	Since int64
	// Attempt is its part in the tree's funnel.
	Attempt Attempt
	// Rare is nil until the run draws a number or pays.
	Rare *InstanceRare

	// In a split owner, number is that of the run's key, or zero if it has none yet. savedSize is
	// its memory when it was last read or written, or zero if it has changed since.
	number    uint64
	savedSize int
	// unmoved says that it has entered and left no node since [Owner.TakeMoved].
	unmoved bool
}

// InstanceRare holds the fields that most runs use only at their end, or never.
type InstanceRare struct {
	// Random is nil until the first draw.
	Random *rand.PCG
	// Rewards counts payments by node id, so that a node that pays again uses a new key.
	Rewards Vars
	// moreReached is as in [record.Attempt].
	moreReached []byte
	// Paused is not saved, since it follows from the [Shared] state.
	Paused bool
	// Kept are the events that came while it was paused or set aside. KeptFull says that one found no room.
	Kept     []record.KeptEvent
	KeptFull bool
}

func (in *Instance) EnsureRare() *InstanceRare {
	if in.Rare == nil {
		in.Rare = &InstanceRare{}
	}
	return in.Rare
}

func (in *Instance) Rewards() Vars {
	if in.Rare == nil {
		return nil
	}
	return in.Rare.Rewards
}

// A Frame is an active node.
type Frame struct {
	Node int32
	// Marks has a bit for each listener list that has yet to reach the node. It is not saved.
	Marks uint8
	// Exiting says that Exit has been called, so that one that panics is not called again.
	Exiting bool
	// Since is when the node was entered.
	Since int64
	State events.Value
	// Rare is nil for the many nodes that need none of it.
	Rare *FrameRare
}

// FrameRare holds the fields that most frames never use.
type FrameRare struct {
	Timer   record.Timer
	Request string
	Board   Vars
}

func (f *Frame) EnsureRare() *FrameRare {
	if f.Rare == nil {
		f.Rare = &FrameRare{}
	}
	return f.Rare
}

// Request returns the id of the command whose reply the node awaits, or "".
func (f *Frame) Request() string {
	if f.Rare == nil {
		return ""
	}
	return f.Rare.Request
}

// A Position is a node of an instance.
type Position struct {
	Instance *Instance
	Node     int32
}

func (p Position) Def() *catalog.Node { return &p.Instance.Tree.Nodes[p.Node] }
func (p Position) Frame() *Frame      { return p.Instance.Frame(p.Node) }

// NewInstance returns a run that has no active node yet.
func NewInstance(t *catalog.Tree, run uint64) *Instance {
	in := &Instance{Tree: t, Run: run}
	in.Frames = in.shallow[:0]
	return in
}

func (in *Instance) At(node int32) Position { return Position{in, node} }
func (in *Instance) Ended() bool            { return len(in.Frames) == 0 }

// search returns the index of the first frame at or after node.
func (in *Instance) search(node int32) int {
	low, high := 0, len(in.Frames)
	for low < high {
		if mid := (low + high) / 2; in.Frames[mid].Node < node {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// Frame returns nil if the node is not active.
func (in *Instance) Frame(node int32) *Frame {
	if i := in.search(node); i < len(in.Frames) && in.Frames[i].Node == node {
		return &in.Frames[i]
	}
	return nil
}

// Push makes a node active, as of the run's Since.
func (in *Instance) Push(node int32) *Frame {
	in.unmoved = false
	i, outgrown := in.search(node), cap(in.Frames) == len(in.Frames)
	if in.Frames = slices.Insert(in.Frames, i, Frame{Node: node, Since: in.Since}); outgrown {
		clear(in.shallow[:])
	}
	return &in.Frames[i]
}

// Pop makes an active node inactive.
func (in *Instance) Pop(node int32) {
	i := in.search(node)
	in.Frames, in.unmoved = slices.Delete(in.Frames, i, i+1), false
}

// Deepest returns the last active node at or below an active one.
func (in *Instance) Deepest(node int32) int32 {
	return in.Frames[in.search(in.Tree.Nodes[node].End)-1].Node
}

// LowestActive returns the nearest active node above another, or the root.
func (in *Instance) LowestActive(node int32) int32 {
	for node = in.Tree.Nodes[node].Parent; node != catalog.Root && in.Frame(node) == nil; {
		node = in.Tree.Nodes[node].Parent
	}
	return node
}

// RestoreUnchanged returns the instance of a save that the current definition wrote, or else nil.
func RestoreUnchanged(c *catalog.Catalog, saved *record.Tree) *Instance {
	t := c.Current(saved)
	if t == nil {
		return nil
	}
	in, err := RestoreEmpty(t, saved)
	if err != nil {
		return nil
	}
	for i := range saved.Nodes {
		at, known := t.ByID[saved.Nodes[i].ID]
		if !known || t.Nodes[at].CheckSaved(&saved.Nodes[i]) != nil {
			return nil
		}
		for up := t.Nodes[at].Parent; up != catalog.NoParent && in.Frame(up) == nil; up = t.Nodes[up].Parent {
			in.Push(up)
		}
		in.Restore(at, &saved.Nodes[i])
	}
	return in
}

// RestoreEmpty returns a saved run with no active node yet.
func RestoreEmpty(t *catalog.Tree, saved *record.Tree) (*Instance, error) {
	in := NewInstance(t, saved.Run)
	in.restoreAttempt(&saved.Attempt)
	if in.Since = saved.Since; len(saved.Rewards) > 0 {
		in.EnsureRare().Rewards = saved.Rewards
	}
	if len(saved.Kept) > 0 || saved.KeptFull {
		run := in.EnsureRare()
		run.Kept, run.KeptFull = slices.Clone(saved.Kept), saved.KeptFull
	}
	if len(saved.Random) == 0 {
		return in, nil
	}
	in.EnsureRare().Random = &rand.PCG{}
	return in, in.Rare.Random.UnmarshalBinary(saved.Random)
}

// Restore makes a node active with its saved state.
func (in *Instance) Restore(at int32, saved *record.Node) {
	f := in.Push(at)
	f.State, f.Since = saved.State, in.Since-saved.Age
	if saved.Timer.Due != 0 || saved.Request != "" || len(saved.Board) > 0 {
		f.Rare = &FrameRare{Timer: saved.Timer, Request: saved.Request, Board: saved.Board}
	}
}

// Record returns the run as it would be saved. It shares memory with the run.
func (in *Instance) Record() (saved record.Tree) {
	in.save(&saved)
	return saved
}

func (in *Instance) save(saved *record.Tree) {
	t := in.Tree
	*saved = record.Tree{
		Name: t.Name, Version: t.Version, Fingerprint: t.Shape.Fingerprint,
		Run: in.Run, Since: in.Since, Rewards: in.Rewards(), Attempt: in.savedAttempt(), Nodes: saved.Nodes[:0],
	}
	if in.Rare != nil {
		saved.Kept, saved.KeptFull = in.Rare.Kept, in.Rare.KeptFull
	}
	if in.Rare != nil && in.Rare.Random != nil {
		saved.Random, _ = in.Rare.Random.MarshalBinary() // a PCG always marshals
	}
	leaf := catalog.Root
	for i := range in.Frames {
		f := &in.Frames[i]
		n := &t.Nodes[f.Node]
		if n.FullID == "" && f.Node != catalog.Root {
			continue
		}
		if t.Contains(leaf, f.Node) && saved.Leaf >= len(saved.Nodes)-1 {
			leaf, saved.Leaf = f.Node, len(saved.Nodes)
		}
		node := record.Node{ID: n.FullID, State: f.State, Broadcast: n.Listed, Age: in.Since - f.Since}
		if f.Node != catalog.Root {
			node.Kind = n.Kind
		}
		if f.Rare != nil {
			node.Board, node.Request, node.Timer = f.Rare.Board, f.Rare.Request, f.Rare.Timer
		}
		saved.Nodes = append(saved.Nodes, node)
	}
}
