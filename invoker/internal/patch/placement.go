package patch

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Placement is a migrated save laid over the current definition, with the list of what must
// be run to complete the change. Working it out changes nothing and calls no node.
type Placement struct {
	*draft
	Instance *state.Instance
	// Targets are the nodes that migrations move the save to.
	Targets []int
	// Cancelled are the saved nodes that had an open request and no longer exist.
	Cancelled []*record.Node
	// Exits are the nodes to interrupt, Wrappers the new containers around nodes that stay,
	// and Branches the new children of running parallel nodes.
	Exits, Wrappers, Branches []int32

	// now is the current shape. All indexes refer to it, except those in wasAt.
	now *catalog.Shape
	// wasAt are the innermost nodes that the save was at, as indexes into the saved shape, and
	// waits are those of them that it stays at.
	wasAt, waits []int
	// kept are the nodes that carry on from their saved state.
	kept []int
	// unwrapped are the containers that no longer exist, and had state or a timer.
	unwrapped []*record.Node
}

// place lays a draft over t, or says why it cannot go on there.
func place(d *draft, t *catalog.Tree) (*Placement, error) {
	in, err := state.RestoreEmpty(t, &d.Tree)
	if err != nil {
		return nil, err
	}
	p := &Placement{draft: d, Instance: in, now: t.Shape}
	for _, check := range []func() error{p.locate, p.placeNodes, p.checkChildren, p.checkTargets, p.checkRewards, p.checkOrder} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	p.carrySteps()
	return p, nil
}

// locate finds the innermost saved nodes, and the targets of the moves, in both shapes.
func (p *Placement) locate() error {
	for i, n := range p.Nodes {
		was, known := p.was.ByID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which its own version did not have", n.ID)
		}
		if i > 0 && was <= p.was.ByID[p.Nodes[i-1].ID] {
			return fmt.Errorf("its node %q is out of order", n.ID)
		}
		if i+1 < len(p.Nodes) && p.was.Contains(was, p.was.ByID[p.Nodes[i+1].ID]) {
			continue
		}
		if p.wasAt = append(p.wasAt, was); p.leaving(n.ID) {
			continue
		}
		at, known := p.now.ByID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which is no longer a node", n.ID)
		}
		p.waits = append(p.waits, at)
	}
	if p.Restarts || p.Retires {
		return nil
	}
	for _, m := range p.moves {
		at, known := p.now.ByID[m.to]
		if !known || at == 0 {
			return fmt.Errorf("a migration moves it to %q, which is no node", m.to)
		}
		if p.now.ContainsAny(at, p.waits) {
			return fmt.Errorf("a migration moves it to %q, which it is running already", m.to)
		}
		if !slices.Contains(p.Targets, at) { // branches may be moved to one place
			p.Targets = append(p.Targets, at)
		}
	}
	return nil
}

// stays reports whether a node of the current tree is still to be active afterwards.
func (p *Placement) stays(at int) bool {
	shell := p.Restarts && !p.Retires && p.Instance.Tree.Nodes[at].Shell
	return at == 0 || shell || p.now.ContainsAny(at, p.waits) ||
		slices.ContainsFunc(p.Targets, func(target int) bool { return target != at && p.now.Contains(at, target) })
}

// WaitsIn reports whether the save is to go on at a node of the current tree, or inside it.
func (p *Placement) WaitsIn(id string) bool {
	at, known := p.now.ByID[id]
	return known && (p.now.ContainsAny(at, p.waits) || p.now.ContainsAny(at, p.Targets))
}

// Keeps reports whether a node carries on from its saved state.
func (p *Placement) Keeps(at int) bool { return slices.Contains(p.kept, at) }

// sideBySide reports whether two nodes are on different branches of a parallel node that
// is running already, so that entering one does not enter the other.
func (p *Placement) sideBySide(a, b int) bool {
	return p.now.Order(a, b) == catalog.Beside && p.Keeps(p.now.Common(a, b))
}

func (p *Placement) placeNodes() error {
	t := p.Instance.Tree
	for i := range p.Nodes {
		saved := &p.Nodes[i]
		was := p.was.ByID[saved.ID]
		at, known := p.now.ByID[saved.ID]
		// A container is left if everything that it was running is.
		left := !slices.ContainsFunc(p.wasAt, func(w int) bool { return p.was.Contains(was, w) && !p.leaving(p.was.Nodes[w].ID) })
		switch err := t.Nodes[at].CheckSaved(saved); {
		case known && err == nil && (p.stays(at) || left):
			p.Instance.Restore(int32(at), saved)
			if p.stays(at) {
				p.kept = append(p.kept, at)
			} else {
				p.Exits = append(p.Exits, int32(at))
			}
		case known && err == nil:
			return fmt.Errorf("%s no longer holds the node that it was running", t.Nodes[at].Path)
		case known && !left:
			return err
		case !left && p.was.Nodes[was].Scope:
			return fmt.Errorf("it is inside the subtree %q, which is no longer a node", saved.ID)
		case saved.Request != "":
			p.Cancelled = append(p.Cancelled, saved)
		case !left && (!saved.State.IsNil() || saved.Timer.Due != 0):
			p.unwrapped = append(p.unwrapped, saved)
		}
	}
	for _, placed := range slices.Clone(p.Instance.Frames) {
		for up := t.Nodes[placed.Node].Parent; up != catalog.NoParent && p.Instance.Frame(up) == nil; up = t.Nodes[up].Parent {
			if err := p.placeAbove(up); err != nil {
				return err
			}
		}
	}
	slices.Sort(p.Wrappers)
	return nil
}

// placeAbove activates an ancestor for which nothing was saved.
func (p *Placement) placeAbove(up int32) error {
	n, frame := &p.Instance.Tree.Nodes[up], p.Instance.Push(up)
	frame.Exiting = n.FullID != "" // it gets no Exit unless it has had its Init
	sameKind := slices.IndexFunc(p.unwrapped, func(saved *record.Node) bool { return saved.Kind == n.Kind })
	// An ancestor of nothing but nodes that are left is left too. A move may enter it afresh.
	switch {
	case !p.now.ContainsAny(int(up), p.kept):
		p.Exits = append(p.Exits, up)
	case n.FullID == "":
	case sameKind >= 0 && !p.trusted:
		return fmt.Errorf("%s looks like %q under another id, and would start again from nothing", n.Path, p.unwrapped[sameKind].ID)
	case n.Wraps:
		p.Wrappers = append(p.Wrappers, up)
	default:
		return fmt.Errorf("it is now inside %s, which cannot be put around a running node", n.Path)
	}
	return nil
}

// checkChildren refuses a position that the current tree could never be in.
func (p *Placement) checkChildren() error {
	for _, frame := range p.Instance.Frames {
		at := int(frame.Node)
		if !p.stays(at) {
			continue
		}
		var idle []int
		children := p.now.Branches(at)
		for _, child := range children {
			if !p.now.ContainsAny(child, p.waits) && !p.now.ContainsAny(child, p.Targets) {
				idle = append(idle, child)
			}
		}
		if p.now.Nodes[at].Concurrent {
			if err := p.checkBranches(at, idle); err != nil {
				return err
			}
		} else if running := len(children) - len(idle); running > 1 {
			return fmt.Errorf("%s would have %d children running", p.Instance.Tree.Nodes[at].Path, running)
		}
	}
	return nil
}

// checkBranches sorts the idle children of a parallel node into those that have ended and those
// still to start. The node saves only a count of results, so no ended branch may be removed.
func (p *Placement) checkBranches(at int, idle []int) error {
	path, id := p.Instance.Tree.Nodes[at].Path, p.now.Nodes[at].ID
	var ended []int
	if p.Keeps(at) {
		ended = slices.DeleteFunc(p.was.Branches(p.was.ByID[id]), func(b int) bool { return p.was.ContainsAny(b, p.wasAt) })
	}
	for _, child := range idle {
		var old []int
		for _, n := range p.now.Nodes[child:p.now.End[child]] {
			if was, known := p.was.ByID[n.ID]; known && n.ID != "" {
				old = append(old, was)
			}
		}
		if i := slices.IndexFunc(ended, func(b int) bool { return p.was.ContainsAny(b, old) }); i >= 0 {
			ended = slices.Delete(ended, i, i+1)
			continue
		}
		for _, was := range old {
			if slices.ContainsFunc(p.wasAt, func(w int) bool { return p.was.Order(was, w) != catalog.After }) && !p.trusted {
				return fmt.Errorf("%s would start %q, which may have run already", path, p.was.Nodes[was].ID)
			}
		}
		if p.Keeps(at) { // otherwise its Init starts them
			p.Branches = append(p.Branches, int32(child))
		}
	}
	if len(ended) > 0 {
		return fmt.Errorf("%s has lost a branch that had ended", path)
	}
	return nil
}

// checkTargets refuses a move whose way in would start, or pass by, another of the
// save's positions.
func (p *Placement) checkTargets() error {
	for i, target := range p.Targets {
		for _, other := range slices.Concat(p.waits, p.Targets[:i]) {
			if !p.sideBySide(target, other) {
				return fmt.Errorf("a migration moves it to %q while it is also at %q", p.now.Nodes[target].ID, p.now.Nodes[other].ID)
			}
		}
	}
	return nil
}

// checkOrder refuses an effect, or a step that waits, that an edit has moved from one side of
// the save's position to the other.
func (p *Placement) checkOrder() error {
	for step, n := range p.now.Nodes {
		was, known := p.was.ByID[n.ID]
		if !n.Effect && !n.Waits || !known || p.trusted {
			continue
		}
		for _, wait := range p.waits {
			id := p.now.Nodes[wait].ID
			from, to := p.was.Order(was, p.was.ByID[id]), p.now.Order(step, wait)
			if n.Effect && from != to || from == catalog.Before && to == catalog.After || from == catalog.After && to == catalog.Before {
				return fmt.Errorf("%q was %s %q and is now %s it, so it could run twice or not at all", n.ID, from, id, to)
			}
		}
		for i := 0; n.Effect && !p.Restarts && !p.Retires && i < len(p.moves); i++ {
			if err := p.checkMove(p.moves[i], was, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMove refuses a move that repeats an effect, or skips one that has itself moved. To
// jump over an effect that stands where it stood is what the author asked for.
func (p *Placement) checkMove(m move, was, effect int) error {
	from, to := p.was.Order(was, p.was.ByID[m.from]), p.now.Order(effect, p.now.ByID[m.to])
	target, existed := p.was.ByID[m.to]
	repeats, skips := from == catalog.Before && to == catalog.After, from == catalog.After && to == catalog.Before
	if repeats || skips && (!existed || p.was.Order(was, target) != catalog.Before) {
		return fmt.Errorf("%q was %s %q and is %s %q, so it could run twice or not at all", p.now.Nodes[effect].ID, from, m.from, to, m.to)
	}
	return nil
}

// checkRewards refuses a move or a restart that leads back to a reward that was paid.
func (p *Placement) checkRewards() error {
	if p.trusted || p.Retires {
		return nil
	}
	for _, paid := range p.Rewards {
		at, known := p.now.ByID[paid.Name]
		ahead := func(target int) bool { return p.now.Order(at, target) != catalog.Before && !p.sideBySide(at, target) }
		if known && (p.Restarts || slices.ContainsFunc(p.Targets, ahead)) {
			return fmt.Errorf("a migration takes it back before %q, which has paid", paid.Name)
		}
		// checkOrder misses a reward that an earlier edit removed, since the saved shape lacks it.
		if _, existed := p.was.ByID[paid.Name]; known && !existed && slices.ContainsFunc(p.waits, ahead) {
			return fmt.Errorf("%q has paid, and is back ahead of it", paid.Name)
		}
	}
	return nil
}

// AboveCancelled returns, for each cancelled request, the kept nodes that were above it.
func (p *Placement) AboveCancelled() (above []int32) {
	for _, lost := range p.Cancelled {
		for up := p.was.ByID[lost.ID]; up != 0; up = p.was.Parent[up] {
			if at, known := p.now.ByID[p.was.Nodes[up].ID]; known && p.Keeps(at) {
				above = append(above, int32(at))
			}
		}
	}
	return above
}

// movedOn reports whether the instance has left a node at which it was to stay.
func (p *Placement) movedOn() bool {
	return p.Instance.Ended() || slices.ContainsFunc(p.waits, func(node int) bool { return p.Instance.Frame(int32(node)) == nil })
}

// differs reports whether migrations changed a save.
func (p *Placement) differs(saved *record.Tree) bool {
	same := func(a, b record.Node) bool { return a.ID == b.ID }
	return p.Restarts || p.stored || len(p.moves) > 0 || p.Name != saved.Name || !slices.EqualFunc(p.Nodes, saved.Nodes, same)
}
