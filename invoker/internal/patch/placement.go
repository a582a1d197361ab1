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
	f := &Placement{draft: d, Instance: in, now: t.Shape}
	for _, check := range []func() error{f.locate, f.placeNodes, f.checkChildren, f.checkTargets, f.checkRewards, f.checkOrder} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// locate finds the innermost saved nodes, and the targets of the moves, in both shapes.
func (f *Placement) locate() error {
	for i, n := range f.Nodes {
		was, known := f.was.ByID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which its own version did not have", n.ID)
		}
		if i > 0 && was <= f.was.ByID[f.Nodes[i-1].ID] {
			return fmt.Errorf("its node %q is out of order", n.ID)
		}
		if i+1 < len(f.Nodes) && f.was.Contains(was, f.was.ByID[f.Nodes[i+1].ID]) {
			continue
		}
		if f.wasAt = append(f.wasAt, was); f.leaving(n.ID) {
			continue
		}
		at, known := f.now.ByID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which is no longer a node", n.ID)
		}
		f.waits = append(f.waits, at)
	}
	if f.Restarts || f.Retires {
		return nil
	}
	for _, m := range f.moves {
		at, known := f.now.ByID[m.to]
		if !known || at == 0 {
			return fmt.Errorf("a migration moves it to %q, which is no node", m.to)
		}
		if f.now.ContainsAny(at, f.waits) {
			return fmt.Errorf("a migration moves it to %q, which it is running already", m.to)
		}
		if !slices.Contains(f.Targets, at) { // branches may be moved to one place
			f.Targets = append(f.Targets, at)
		}
	}
	return nil
}

// stays reports whether a node of today's tree is still to be active afterwards.
func (f *Placement) stays(at int) bool {
	shell := f.Restarts && !f.Retires && f.Instance.Tree.Nodes[at].Shell
	return at == 0 || shell || f.now.ContainsAny(at, f.waits) ||
		slices.ContainsFunc(f.Targets, func(target int) bool { return target != at && f.now.Contains(at, target) })
}

// Keeps reports whether a node carries on from its saved state.
func (f *Placement) Keeps(at int) bool { return slices.Contains(f.kept, at) }

// sideBySide reports whether two nodes are on different branches of a parallel node that
// is running already, so that entering one does not enter the other.
func (f *Placement) sideBySide(a, b int) bool {
	return f.now.Order(a, b) == catalog.Beside && f.Keeps(f.now.Common(a, b))
}

func (f *Placement) placeNodes() error {
	t := f.Instance.Tree
	for i := range f.Nodes {
		saved := &f.Nodes[i]
		was := f.was.ByID[saved.ID]
		at, known := f.now.ByID[saved.ID]
		// A container is left if everything that it was running is.
		left := !slices.ContainsFunc(f.wasAt, func(w int) bool { return f.was.Contains(was, w) && !f.leaving(f.was.Nodes[w].ID) })
		switch err := t.Nodes[at].CheckSaved(saved); {
		case known && err == nil && (f.stays(at) || left):
			f.Instance.Restore(int32(at), saved)
			if f.stays(at) {
				f.kept = append(f.kept, at)
			} else {
				f.Exits = append(f.Exits, int32(at))
			}
		case known && err == nil:
			return fmt.Errorf("%s no longer holds the node that it was running", t.Nodes[at].Path)
		case known && !left:
			return err
		case !left && f.was.Nodes[was].Scope:
			return fmt.Errorf("it is inside the subtree %q, which is no longer a node", saved.ID)
		case saved.Request != "":
			f.Cancelled = append(f.Cancelled, saved)
		case !left && (!saved.State.IsNil() || saved.Timer.Due != 0):
			f.unwrapped = append(f.unwrapped, saved)
		}
	}
	for _, placed := range slices.Clone(f.Instance.Frames) {
		for up := t.Nodes[placed.Node].Parent; up != catalog.NoParent && f.Instance.Frame(up) == nil; up = t.Nodes[up].Parent {
			if err := f.placeAbove(up); err != nil {
				return err
			}
		}
	}
	slices.Sort(f.Wrappers)
	return nil
}

// placeAbove activates an ancestor for which nothing was saved.
func (f *Placement) placeAbove(up int32) error {
	n, frame := &f.Instance.Tree.Nodes[up], f.Instance.Push(up)
	frame.Exiting = n.FullID != "" // it gets no Exit unless it has had its Init
	twin := slices.IndexFunc(f.unwrapped, func(saved *record.Node) bool { return saved.Kind == n.Kind })
	// One that holds only nodes being left is no wrapper: a move into it enters it.
	switch {
	case !f.now.ContainsAny(int(up), f.kept):
		f.Exits = append(f.Exits, up)
	case n.FullID == "":
	case twin >= 0 && !f.trusted:
		return fmt.Errorf("%s looks like %q under another id, and would start again from nothing", n.Path, f.unwrapped[twin].ID)
	case n.Wraps:
		f.Wrappers = append(f.Wrappers, up)
	default:
		return fmt.Errorf("it is now inside %s, which cannot be put around a running node", n.Path)
	}
	return nil
}

// checkChildren refuses a position that today's tree could never be in.
func (f *Placement) checkChildren() error {
	for _, frame := range f.Instance.Frames {
		at := int(frame.Node)
		if !f.stays(at) {
			continue
		}
		var idle []int
		children := f.now.Branches(at)
		for _, child := range children {
			if !f.now.ContainsAny(child, f.waits) && !f.now.ContainsAny(child, f.Targets) {
				idle = append(idle, child)
			}
		}
		if f.now.Nodes[at].Concurrent {
			if err := f.checkBranches(at, idle); err != nil {
				return err
			}
		} else if running := len(children) - len(idle); running > 1 {
			return fmt.Errorf("%s would have %d children running", f.Instance.Tree.Nodes[at].Path, running)
		}
	}
	return nil
}

// checkBranches sorts the idle children of a parallel node into those that have ended and those
// still to start. The node saves only a count of results, so no ended branch may be removed.
func (f *Placement) checkBranches(at int, idle []int) error {
	path, id := f.Instance.Tree.Nodes[at].Path, f.now.Nodes[at].ID
	var ended []int
	if f.Keeps(at) {
		ended = slices.DeleteFunc(f.was.Branches(f.was.ByID[id]), func(b int) bool { return f.was.ContainsAny(b, f.wasAt) })
	}
	for _, child := range idle {
		var old []int
		for _, n := range f.now.Nodes[child:f.now.End[child]] {
			if was, known := f.was.ByID[n.ID]; known && n.ID != "" {
				old = append(old, was)
			}
		}
		if i := slices.IndexFunc(ended, func(b int) bool { return f.was.ContainsAny(b, old) }); i >= 0 {
			ended = slices.Delete(ended, i, i+1)
			continue
		}
		for _, was := range old {
			if slices.ContainsFunc(f.wasAt, func(w int) bool { return f.was.Order(was, w) != catalog.After }) && !f.trusted {
				return fmt.Errorf("%s would start %q, which may have run already", path, f.was.Nodes[was].ID)
			}
		}
		if f.Keeps(at) { // otherwise its Init starts them
			f.Branches = append(f.Branches, int32(child))
		}
	}
	if len(ended) > 0 {
		return fmt.Errorf("%s has lost a branch that had ended", path)
	}
	return nil
}

// checkTargets refuses a move whose way in would start, or pass by, another of the
// save's positions.
func (f *Placement) checkTargets() error {
	for i, target := range f.Targets {
		for _, other := range slices.Concat(f.waits, f.Targets[:i]) {
			if !f.sideBySide(target, other) {
				return fmt.Errorf("a migration moves it to %q while it is also at %q", f.now.Nodes[target].ID, f.now.Nodes[other].ID)
			}
		}
	}
	return nil
}

// checkOrder refuses an effect, or a step that waits, that an edit has moved from one side of
// the save's position to the other.
func (f *Placement) checkOrder() error {
	for step, n := range f.now.Nodes {
		was, known := f.was.ByID[n.ID]
		if !n.Effect && !n.Waits || !known || f.trusted {
			continue
		}
		for _, wait := range f.waits {
			id := f.now.Nodes[wait].ID
			from, to := f.was.Order(was, f.was.ByID[id]), f.now.Order(step, wait)
			if n.Effect && from != to || from == catalog.Before && to == catalog.After || from == catalog.After && to == catalog.Before {
				return fmt.Errorf("%q was %s %q and is now %s it, so it could run twice or not at all", n.ID, from, id, to)
			}
		}
		for i := 0; n.Effect && !f.Restarts && !f.Retires && i < len(f.moves); i++ {
			if err := f.checkMove(f.moves[i], was, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMove refuses a move that repeats an effect, or skips one that has itself moved. To
// jump over an effect that stands where it stood is what the author asked for.
func (f *Placement) checkMove(m move, was, effect int) error {
	from, to := f.was.Order(was, f.was.ByID[m.from]), f.now.Order(effect, f.now.ByID[m.to])
	target, stood := f.was.ByID[m.to]
	if from == catalog.Before && to == catalog.After || from == catalog.After && to == catalog.Before && (!stood || f.was.Order(was, target) != catalog.Before) {
		return fmt.Errorf("%q was %s %q and is %s %q, so it could run twice or not at all", f.now.Nodes[effect].ID, from, m.from, to, m.to)
	}
	return nil
}

// checkRewards refuses a move or a restart that leads back to a reward that was paid.
func (f *Placement) checkRewards() error {
	if f.trusted || f.Retires {
		return nil
	}
	for _, paid := range f.Rewards {
		at, known := f.now.ByID[paid.Name]
		ahead := func(target int) bool { return f.now.Order(at, target) != catalog.Before && !f.sideBySide(at, target) }
		if known && (f.Restarts || slices.ContainsFunc(f.Targets, ahead)) {
			return fmt.Errorf("a migration takes it back before %q, which has paid", paid.Name)
		}
		// One that an earlier edit removed has no place in the saved shape to compare.
		if _, stood := f.was.ByID[paid.Name]; known && !stood && slices.ContainsFunc(f.waits, ahead) {
			return fmt.Errorf("%q has paid, and is back ahead of it", paid.Name)
		}
	}
	return nil
}

// AboveCancelled returns, for each cancelled request, the kept nodes that were above it.
func (f *Placement) AboveCancelled() (above []int32) {
	for _, asker := range f.Cancelled {
		for up := f.was.ByID[asker.ID]; up != 0; up = f.was.Parent[up] {
			if at, known := f.now.ByID[f.was.Nodes[up].ID]; known && f.Keeps(at) {
				above = append(above, int32(at))
			}
		}
	}
	return above
}

// movedOn reports whether the instance has left a node at which it was to stay.
func (f *Placement) movedOn() bool {
	return f.Instance.Ended() || slices.ContainsFunc(f.waits, func(node int) bool { return f.Instance.Frame(int32(node)) == nil })
}

// differs reports whether migrations changed a save.
func (f *Placement) differs(saved *record.Tree) bool {
	same := func(a, b record.Node) bool { return a.ID == b.ID }
	return f.Restarts || f.stored || len(f.moves) > 0 || f.Name != saved.Name || !slices.EqualFunc(f.Nodes, saved.Nodes, same)
}
