package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	// maxTreeDepth bounds recursion, and catches a node that contains itself.
	maxTreeDepth = 200
	// maxTreeNodes counts a subtree once for each use.
	maxTreeNodes = 100_000
)

type compiler struct {
	*Tree
	errs []error
	// tooLarge stops the walk of a tree that is past a limit.
	tooLarge bool
}

// compile flattens and checks a definition. The tree may be run only if the error is nil.
func compile(spec nodes.TreeSpec) (*Tree, error) {
	c := compiler{Tree: &Tree{TreeSpec: spec, ByID: map[string]int32{"": Root}}}
	if err := events.ValidateName(spec.Name); err != nil {
		return c.Tree, spec.Source.Wrap(fmt.Errorf("tree %w", err))
	}
	c.add(nodes.Sequence(spec.Steps...), NoParent, 0, 0)
	if spec.Version == 0 {
		c.refuse(Root, errors.New("has version 0: want 1 or more"))
	}
	for _, p := range spec.Params {
		if p.Place == nodes.OwnerState || p.Place == nodes.WorldState {
			c.refuse(Root, fmt.Errorf("needs the param %q, which is not a TreeVar", p.Name))
		}
	}
	c.refuse(Root, c.describe())
	c.numberSteps()
	for i := 0; i < len(c.Nodes) && !c.tooLarge; i++ {
		c.resolveTargets(int32(i))
		c.sign(&c.Nodes[i])
	}
	for result := nodes.Success; result <= nodes.Interrupted; result++ {
		c.Finished[result], _ = events.Data{"tree": spec.Name, "result": result.String()}.Body() // valid names always encode
	}
	return c.Tree, errors.Join(c.errs...)
}

func (c *compiler) refuse(at int32, err error) {
	// Each line of a report is one fault, so each of several gets the place and the path.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, part := range joined.Unwrap() {
			c.refuse(at, part)
		}
	} else if err != nil {
		c.errs = append(c.errs, c.locate(at, err))
	}
}

// SourceOf returns where a node was made, or else the nearest node around it, or the tree.
func (t *Tree) SourceOf(at int32) nodes.Source {
	for ; at != Root; at = t.Nodes[at].Parent {
		if file, _ := t.Nodes[at].Source.Position(); file != "" {
			return t.Nodes[at].Source
		}
	}
	return t.Source
}

func (c *compiler) add(impl nodes.Node, parent int32, place, depth int) {
	switch {
	case c.tooLarge:
		return
	case impl == nil:
		c.refuse(parent, fmt.Errorf("child %d is nil", place+1))
		return
	case depth > maxTreeDepth || len(c.Nodes) == maxTreeNodes:
		c.refuse(Root, fmt.Errorf("is over %d nodes deep or %d in all", maxTreeDepth, maxTreeNodes))
		c.tooLarge = true
		return
	}
	at := int32(len(c.Nodes))
	c.Nodes = append(c.Nodes, c.newNode(impl, parent, place))
	if parent != NoParent {
		c.Nodes[parent].ChildNodes = append(c.Nodes[parent].ChildNodes, at)
	}
	c.check(at)
	for i, child := range c.Nodes[at].Children {
		c.add(child, at, i, depth+1)
	}
	c.Nodes[at].End = int32(len(c.Nodes))
}

func (c *compiler) newNode(impl nodes.Node, parent int32, place int) Node {
	n := Node{Spec: impl.Spec(), Parent: parent, Place: place, Path: c.Name}
	if l, ok := impl.(interface{ Located() nodes.Node }); ok { // from [nodes.Source.Locate]
		impl = l.Located()
	}
	n.Impl = impl
	n.Container, _ = impl.(nodes.Container)
	n.Listener, _ = impl.(nodes.Listener)
	n.Updater, _ = impl.(nodes.Updater)
	n.Watcher, _ = impl.(nodes.Watcher)
	n.Exiter, _ = impl.(nodes.Exiter)
	n.Patcher, _ = impl.(nodes.Patcher)
	n.Listed = n.hearsBroadcasts()
	if parent == NoParent {
		return n
	}
	if _, ok := impl.(nodes.Refresher); ok && !c.ForActors {
		c.Nodes[Root].Listed = true
	}
	up := &c.Nodes[parent]
	n.Path = up.Path + "/" + cmp.Or(n.ID, fmt.Sprintf("%s[%d]", n.Kind, place))
	if n.Board = up.Board; up.Scope {
		n.Board = parent
	}
	if n.ID != "" {
		n.FullID = c.scoped(n.Board, n.ID)
	}
	return n
}

func (c *compiler) scoped(board int32, id string) string {
	if board == Root {
		return id
	}
	return c.Nodes[board].FullID + "/" + id
}

func (c *compiler) check(at int32) {
	n := &c.Nodes[at]
	c.refuse(at, n.Err)
	c.refuse(at, c.claimID(at))
	if n.Kind == "" {
		c.refuse(at, errors.New("has no kind"))
	}
	if len(n.Children) > 0 && n.Container == nil {
		c.refuse(at, errors.New("has children but no ChildDone method"))
	}
	if len(n.Events) > 0 && n.Listener == nil {
		c.refuse(at, errors.New("subscribes to events but has no HandleEvent method"))
	}
	if c.ForActors && n.hearsBroadcasts() {
		c.refuse(at, errors.New("awaits a broadcast, which only an owner's tree can"))
	}
	for _, sub := range n.Events {
		c.refuse(at, events.ValidateName(sub.Name))
		for _, f := range sub.Filters {
			c.refuse(at, f.Err)
		}
	}
}

func (c *compiler) claimID(at int32) error {
	n := &c.Nodes[at]
	if n.ID == "" {
		leaf := n.Container == nil && len(n.Targets) == 0
		if leaf || n.Keeps || n.Effect || n.Scope || n.Concurrent || n.Listener != nil || n.Updater != nil || n.Watcher != nil {
			return errors.New("needs an id")
		}
		return nil
	}
	if err := events.ValidateName(n.ID); err != nil {
		return fmt.Errorf("bad id: %w", err)
	}
	if strings.Contains(n.ID, "/") {
		return errors.New(`bad id: "/" is kept for subtrees`)
	}
	if earlier, taken := c.ByID[n.FullID]; taken {
		return fmt.Errorf("duplicate id %q, first used at %s", n.ID, c.Nodes[earlier].Path)
	}
	c.ByID[n.FullID] = at
	return nil
}

func (c *compiler) resolveTargets(at int32) {
	n := &c.Nodes[at]
	for _, id := range n.Targets {
		target, known := c.ByID[c.scoped(n.Board, id)]
		if !known || target == Root || c.Nodes[target].Board != n.Board {
			c.refuse(at, fmt.Errorf("jumps to %q, which is no node of this tree or subtree", id))
			continue
		}
		pivot := c.Pivot(at, target)
		if c.Nodes[pivot].Concurrent && !c.Contains(c.Branch(pivot, target), at) {
			c.refuse(at, fmt.Errorf("jumps to %q, in another branch of %s", id, c.Nodes[pivot].Path))
		}
		if n.TargetNodes == nil {
			n.TargetNodes = map[string]int32{}
		}
		n.TargetNodes[id] = target
	}
}

// sign sets a node's Signature.
func (t *Tree) sign(n *Node) {
	text := t.Name + "\x00" + n.FullID
	for _, sub := range n.Events {
		text += "\x00"
		for _, f := range sub.Filters {
			text += strconv.Quote(f.Field) + f.Want.String() + strconv.FormatBool(f.Test == nil)
		}
	}
	sum := fnv.New64a()
	sum.Write([]byte(text))
	n.Signature = sum.Sum64()
}
