package tree

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Self returns the NPC whose brain c is a part of. Outside a brain it fails the tree.
func Self(c nodes.Context) *npcai.NPC {
	n, ok := c.Subject().(*npcai.NPC)
	if !ok {
		c.Abort(errors.New("only a tree brain has an NPC"))
	}
	return n
}

// Is makes a test of the NPC fit nodes such as [nodes.If] and [nodes.Guard]. Those
// that wait ask again at each think.
func Is(test func(*npcai.NPC) bool) func(nodes.Context) bool {
	if test == nil {
		return nil
	}
	return func(c nodes.Context) bool { return test(Self(c)) }
}

// Leaf is a leaf of your own. It calls think when it starts and at each think after,
// until that returns Success or Failure.
func Leaf(id string, think func(*npcai.NPC) nodes.Status) nodes.Node {
	return leaf{kind: "leaf", id: id, think: think, err: needFunc(think == nil)}
}

// A leaf has no state and states its intent at each think, so it needs no recovery after a pause or a restart.
type leaf struct {
	kind, id string
	think    func(*npcai.NPC) nodes.Status
	// exit, which may be nil, ends its standing intent.
	exit func(*npcai.NPC)
	err  error
}

func (l leaf) Spec() nodes.Spec {
	return nodes.Spec{Kind: "npc_" + l.kind, ID: l.id, Events: []nodes.Subscription{{Name: pulse}}, Effect: true, Err: l.err}
}

func (l leaf) Init(f nodes.Frame) nodes.Status                        { return l.think(Self(f)) }
func (l leaf) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status { return l.Init(f) }

func (l leaf) Exit(f nodes.Frame, _ nodes.Status) {
	if n, ok := f.Subject().(*npcai.NPC); ok && l.exit != nil {
		l.exit(n)
	}
}

// stopping ends the body's intent, unless another leaf has put one of another kind
// in its place.
func stopping(do string) func(*npcai.NPC) {
	return func(n *npcai.NPC) {
		if n.BodyIntent().Do == do {
			n.Stop()
		}
	}
}

func needFunc(missing bool) error {
	if missing {
		return errors.New("its function is nil")
	}
	return nil
}

func checkRange(size float64) error {
	if !(size > 0 && size <= npcai.MaxCoordinate) {
		return fmt.Errorf("a range or speed is %g: want more than 0, up to %g", size, npcai.MaxCoordinate)
	}
	return nil
}
