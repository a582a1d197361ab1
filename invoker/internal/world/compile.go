package world

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

type compiler struct {
	*tree
	errs []error
	// overgrown stops the walk of a tree that is past a limit.
	overgrown bool
}

// compile flattens and checks a definition. The tree is only fit to run if the
// error is nil.
func compile(spec nodes.TreeSpec) (*tree, error) {
	c := compiler{tree: &tree{TreeSpec: spec, byID: map[string]int32{"": root}}}
	if err := events.ValidateName(spec.Name); err != nil {
		return c.tree, spec.Source.Wrap(fmt.Errorf("tree %w", err))
	}
	c.add(nodes.Sequence(spec.Steps...), nobody, 0, 0)
	if spec.Version == 0 {
		c.refuse(root, errors.New("has version 0: want 1 or more"))
	}
	for _, p := range spec.Params {
		if p.Place == nodes.OwnerState {
			c.refuse(root, fmt.Errorf("needs the param %q, which is not a TreeVar", p.Name))
		}
	}
	for i := 0; i < len(c.nodes) && !c.overgrown; i++ {
		c.resolveTargets(int32(i))
		c.sign(&c.nodes[i])
	}
	c.refuse(root, c.describe())
	for result := nodes.Success; result <= nodes.Interrupted; result++ {
		c.finished[result] = mustBody(events.Data{"tree": spec.Name, "result": result.String()})
	}
	return c.tree, errors.Join(c.errs...)
}

func (c *compiler) refuse(at int32, err error) {
	// Each line of a report is one fault, so each of several gets the place and the path.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, part := range joined.Unwrap() {
			c.refuse(at, part)
		}
	} else if err != nil {
		c.errs = append(c.errs, c.source(at).Wrap(fmt.Errorf("%s: %w", c.nodes[at].path, err)))
	}
}

// source returns where a node was made, or else the nearest node around it, or the tree.
func (t *tree) source(at int32) nodes.Source {
	for ; at != root; at = t.nodes[at].parent {
		if file, _ := t.nodes[at].Source.Position(); file != "" {
			return t.nodes[at].Source
		}
	}
	return t.Source
}

func (c *compiler) add(impl nodes.Node, parent int32, place, depth int) {
	switch {
	case c.overgrown:
		return
	case impl == nil:
		c.refuse(parent, fmt.Errorf("child %d is nil", place+1))
		return
	case depth > maxTreeDepth || len(c.nodes) == maxTreeNodes:
		c.refuse(root, fmt.Errorf("is over %d nodes deep or %d in all", maxTreeDepth, maxTreeNodes))
		c.overgrown = true
		return
	}
	at := int32(len(c.nodes))
	c.nodes = append(c.nodes, c.newNode(impl, parent, place))
	if parent != nobody {
		c.nodes[parent].children = append(c.nodes[parent].children, at)
	}
	c.check(at)
	for i, child := range c.nodes[at].Children {
		c.add(child, at, i, depth+1)
	}
	c.nodes[at].end = int32(len(c.nodes))
}

func (c *compiler) newNode(impl nodes.Node, parent int32, place int) node {
	n := node{Spec: impl.Spec(), impl: impl, parent: parent, place: place, path: c.Name}
	n.container, _ = impl.(nodes.Container)
	n.listener, _ = impl.(nodes.Listener)
	n.updater, _ = impl.(nodes.Updater)
	n.watcher, _ = impl.(nodes.Watcher)
	n.exiter, _ = impl.(nodes.Exiter)
	n.patcher, _ = impl.(nodes.Patcher)
	if parent == nobody {
		return n
	}
	up := &c.nodes[parent]
	n.path = up.path + "/" + cmp.Or(n.ID, fmt.Sprintf("%s[%d]", n.Kind, place))
	if n.board = up.board; up.Scope {
		n.board = parent
	}
	if n.ID != "" {
		n.id = c.scoped(n.board, n.ID)
	}
	return n
}

func (c *compiler) scoped(board int32, id string) string {
	if board == root {
		return id
	}
	return c.nodes[board].id + "/" + id
}

func (c *compiler) check(at int32) {
	n := &c.nodes[at]
	c.refuse(at, n.Err)
	c.refuse(at, c.claimID(at))
	if n.Kind == "" {
		c.refuse(at, errors.New("has no kind"))
	}
	if len(n.Children) > 0 && n.container == nil {
		c.refuse(at, errors.New("has children but no ChildDone method"))
	}
	if len(n.Events) > 0 && n.listener == nil {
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
	n := &c.nodes[at]
	if n.ID == "" {
		leaf := n.container == nil && len(n.Targets) == 0
		if leaf || n.Keeps || n.Effect || n.Scope || n.Concurrent || n.listener != nil || n.updater != nil || n.watcher != nil {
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
	if earlier, taken := c.byID[n.id]; taken {
		return fmt.Errorf("duplicate id %q, first used at %s", n.ID, c.nodes[earlier].path)
	}
	c.byID[n.id] = at
	return nil
}

func (c *compiler) resolveTargets(at int32) {
	n := &c.nodes[at]
	for _, id := range n.Targets {
		target, known := c.byID[c.scoped(n.board, id)]
		if !known || target == root || c.nodes[target].board != n.board {
			c.refuse(at, fmt.Errorf("jumps to %q, which is no node of this tree or subtree", id))
			continue
		}
		pivot := c.pivot(at, target)
		if c.nodes[pivot].Concurrent && !c.contains(c.branch(pivot, target), at) {
			c.refuse(at, fmt.Errorf("jumps to %q, in another branch of %s", id, c.nodes[pivot].path))
		}
		if n.targets == nil {
			n.targets = map[string]int32{}
		}
		n.targets[id] = target
	}
}
