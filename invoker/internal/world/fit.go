package world

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// A fitting is a draft placed on today's definition, with what must be run to make it
// whole. Working it out changes nothing and calls no node.
type fitting struct {
	*draft
	in  *instance
	now *shape
	// waits are the nodes that the save stays at, and targets those that it moves to,
	// by their places in now. wasAt are all that it was at, by their places in was.
	waits, targets, wasAt []int

	// kept are the nodes that carry on from their saved state, by their places in now.
	kept []int
	// unwrapped are the containers that no longer exist, and had state or a timer.
	unwrapped []*record.Node
	// cancel are the nodes with open requests that no longer exist.
	cancel []*record.Node
	// exits are the nodes to interrupt, wrappers the new ones around those that stay,
	// and branches the new children of running parallel nodes.
	exits, wrappers, branches []int32
}

// fit says why a draft cannot go on under t, if it cannot.
func fit(d *draft, t *tree) (*fitting, error) {
	in, err := newInstance(t, &d.Tree)
	if err != nil {
		return nil, err
	}
	f := &fitting{draft: d, in: in, now: t.shape}
	for _, check := range []func() error{f.locate, f.placeNodes, f.checkChildren, f.checkTargets, f.checkRewards, f.checkOrder} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// locate finds the ends of the saved position, and of the moves, in both shapes.
func (f *fitting) locate() error {
	for i, n := range f.Nodes {
		was, known := f.was.byID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which its own version did not have", n.ID)
		}
		if i > 0 && was <= f.was.byID[f.Nodes[i-1].ID] {
			return fmt.Errorf("its node %q is out of order", n.ID)
		}
		if i+1 < len(f.Nodes) && f.was.contains(was, f.was.byID[f.Nodes[i+1].ID]) {
			continue
		}
		if f.wasAt = append(f.wasAt, was); f.leaving(n.ID) {
			continue
		}
		at, known := f.now.byID[n.ID]
		if !known {
			return fmt.Errorf("it waits at %q, which is no longer a node", n.ID)
		}
		f.waits = append(f.waits, at)
	}
	if f.restart || f.retire {
		return nil
	}
	for _, m := range f.moves {
		at, known := f.now.byID[m.to]
		if !known || at == 0 {
			return fmt.Errorf("a migration moves it to %q, which is no node", m.to)
		}
		if f.now.containsAny(at, f.waits) {
			return fmt.Errorf("a migration moves it to %q, which it is running already", m.to)
		}
		if !slices.Contains(f.targets, at) { // branches may be moved to one place
			f.targets = append(f.targets, at)
		}
	}
	return nil
}

// stays reports whether a node of today's tree is still to be active afterwards.
func (f *fitting) stays(at int) bool {
	shell := f.restart && !f.retire && f.in.tree.nodes[at].Shell
	return at == 0 || shell || f.now.containsAny(at, f.waits) ||
		slices.ContainsFunc(f.targets, func(target int) bool { return target != at && f.now.contains(at, target) })
}

func (f *fitting) keeps(at int) bool { return slices.Contains(f.kept, at) }

// sideBySide reports whether two nodes are on different branches of a parallel node that
// is running already, so that entering one does not enter the other.
func (f *fitting) sideBySide(a, b int) bool {
	return f.now.order(a, b) == beside && f.keeps(f.now.common(a, b))
}

func (f *fitting) placeNodes() error {
	t := f.in.tree
	for i := range f.Nodes {
		saved := &f.Nodes[i]
		was := f.was.byID[saved.ID]
		at, known := f.now.byID[saved.ID]
		// A container is left if everything that it was running is.
		left := !slices.ContainsFunc(f.wasAt, func(w int) bool { return f.was.contains(was, w) && !f.leaving(f.was.Nodes[w].ID) })
		switch err := t.nodes[at].takes(saved); {
		case known && err == nil && (f.stays(at) || left):
			f.in.restore(int32(at), saved)
			if f.stays(at) {
				f.kept = append(f.kept, at)
			} else {
				f.exits = append(f.exits, int32(at))
			}
		case known && err == nil:
			return fmt.Errorf("%s no longer holds the node that it was running", t.nodes[at].path)
		case known && !left:
			return err
		case !left && f.was.Nodes[was].Scope:
			return fmt.Errorf("it is inside the subtree %q, which is no longer a node", saved.ID)
		case saved.Request != "":
			f.cancel = append(f.cancel, saved)
		case !left && (!saved.State.IsNil() || saved.Timer.Due != 0):
			f.unwrapped = append(f.unwrapped, saved)
		}
	}
	for _, placed := range slices.Clone(f.in.frames) {
		for up := t.nodes[placed.node].parent; up != nobody && f.in.frame(up) == nil; up = t.nodes[up].parent {
			if err := f.placeAbove(up); err != nil {
				return err
			}
		}
	}
	slices.Sort(f.wrappers)
	return nil
}

// placeAbove activates an ancestor for which nothing was saved.
func (f *fitting) placeAbove(up int32) error {
	n, frame := &f.in.tree.nodes[up], f.in.push(up)
	frame.exiting = n.id != "" // it gets no Exit unless it has had its Init
	twin := slices.IndexFunc(f.unwrapped, func(saved *record.Node) bool { return saved.Kind == n.Kind })
	// One that holds only nodes being left is no wrapper: a move into it enters it.
	switch {
	case !f.now.containsAny(int(up), f.kept):
		f.exits = append(f.exits, up)
	case n.id == "":
	case twin >= 0 && !f.trusted:
		return fmt.Errorf("%s looks like %q under another id, and would start again from nothing", n.path, f.unwrapped[twin].ID)
	case n.Wraps:
		f.wrappers = append(f.wrappers, up)
	default:
		return fmt.Errorf("it is now inside %s, which cannot be put around a running node", n.path)
	}
	return nil
}

// checkChildren refuses a position that today's tree could never be in.
func (f *fitting) checkChildren() error {
	for _, frame := range f.in.frames {
		at := int(frame.node)
		if !f.stays(at) {
			continue
		}
		var idle []int
		children := f.now.branches(at)
		for _, child := range children {
			if !f.now.containsAny(child, f.waits) && !f.now.containsAny(child, f.targets) {
				idle = append(idle, child)
			}
		}
		if f.now.Nodes[at].Concurrent {
			if err := f.checkBranches(at, idle); err != nil {
				return err
			}
		} else if running := len(children) - len(idle); running > 1 {
			return fmt.Errorf("%s would have %d children running", f.in.tree.nodes[at].path, running)
		}
	}
	return nil
}

// checkBranches sorts the idle children of a parallel node into those that have ended
// and those still to start. Its tally cannot say which ended how, so the ones that have
// ended must all still be there.
func (f *fitting) checkBranches(at int, idle []int) error {
	path, id := f.in.tree.nodes[at].path, f.now.Nodes[at].ID
	var ended []int
	if f.keeps(at) {
		ended = slices.DeleteFunc(f.was.branches(f.was.byID[id]), func(b int) bool { return f.was.containsAny(b, f.wasAt) })
	}
	for _, child := range idle {
		var old []int
		for _, n := range f.now.Nodes[child:f.now.end[child]] {
			if was, known := f.was.byID[n.ID]; known && n.ID != "" {
				old = append(old, was)
			}
		}
		if i := slices.IndexFunc(ended, func(b int) bool { return f.was.containsAny(b, old) }); i >= 0 {
			ended = slices.Delete(ended, i, i+1)
			continue
		}
		for _, was := range old {
			if slices.ContainsFunc(f.wasAt, func(w int) bool { return f.was.order(was, w) != later }) && !f.trusted {
				return fmt.Errorf("%s would start %q, which may have run already", path, f.was.Nodes[was].ID)
			}
		}
		if f.keeps(at) { // otherwise its Init starts them
			f.branches = append(f.branches, int32(child))
		}
	}
	if len(ended) > 0 {
		return fmt.Errorf("%s has lost a branch that had ended", path)
	}
	return nil
}

// checkTargets refuses a move whose way in would start, or pass by, another of the
// save's positions.
func (f *fitting) checkTargets() error {
	for i, target := range f.targets {
		for _, other := range slices.Concat(f.waits, f.targets[:i]) {
			if !f.sideBySide(target, other) {
				return fmt.Errorf("a migration moves it to %q while it is also at %q", f.now.Nodes[target].ID, f.now.Nodes[other].ID)
			}
		}
	}
	return nil
}

// checkOrder refuses an effect, or a step that waits, which has changed sides with the
// save's position.
func (f *fitting) checkOrder() error {
	for step, n := range f.now.Nodes {
		was, known := f.was.byID[n.ID]
		if !n.Effect && !n.Waits || !known || f.trusted {
			continue
		}
		for _, wait := range f.waits {
			id := f.now.Nodes[wait].ID
			from, to := f.was.order(was, f.was.byID[id]), f.now.order(step, wait)
			if n.Effect && from != to || from == before && to == later || from == later && to == before {
				return fmt.Errorf("%q was %s %q and is now %s it, so it could run twice or not at all", n.ID, from, id, to)
			}
		}
		for i := 0; n.Effect && !f.restart && !f.retire && i < len(f.moves); i++ {
			if err := f.checkMove(f.moves[i], was, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMove refuses a move that repeats an effect, or skips one that has itself moved. To
// jump over an effect that stands where it stood is what the author asked for.
func (f *fitting) checkMove(m move, was, effect int) error {
	from, to := f.was.order(was, f.was.byID[m.from]), f.now.order(effect, f.now.byID[m.to])
	target, stood := f.was.byID[m.to]
	if from == before && to == later || from == later && to == before && (!stood || f.was.order(was, target) != before) {
		return fmt.Errorf("%q was %s %q and is %s %q, so it could run twice or not at all", f.now.Nodes[effect].ID, from, m.from, to, m.to)
	}
	return nil
}

// checkRewards refuses a move or a restart that leads back to a reward that was paid.
func (f *fitting) checkRewards() error {
	if f.trusted || f.retire {
		return nil
	}
	for _, paid := range f.Rewards {
		at, known := f.now.byID[paid.Name]
		ahead := func(target int) bool { return f.now.order(at, target) != before && !f.sideBySide(at, target) }
		if known && (f.restart || slices.ContainsFunc(f.targets, ahead)) {
			return fmt.Errorf("a migration takes it back before %q, which has paid", paid.Name)
		}
		// One that an earlier edit removed has no place in the saved shape to compare.
		if _, stood := f.was.byID[paid.Name]; known && !stood && slices.ContainsFunc(f.waits, ahead) {
			return fmt.Errorf("%q has paid, and is back ahead of it", paid.Name)
		}
	}
	return nil
}

// takes says why a node cannot carry on from a save.
func (n *node) takes(saved *record.Node) error {
	switch {
	case saved.ID != "" && n.Kind != saved.Kind:
		return fmt.Errorf("%s was saved as %s, and is now %s", n.path, saved.Kind, n.Kind)
	case saved.Timer.Due != 0 && n.updater == nil, saved.Request != "" && n.listener == nil:
		return fmt.Errorf("%s can no longer take its timer or its reply", n.path)
	}
	return nil
}
