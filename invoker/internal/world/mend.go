package world

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// mend runs what a fitting needs, and then tells the tree's nodes of the patch.
func (s *step) mend(f *fitting) {
	in := f.in
	s.touch()
	s.changed, s.retimed = true, true
	s.inv.noteShape(in.tree)
	for _, asker := range f.cancel {
		s.inv.cancel(s.owner.name, in.tree.Name, asker.Request)
	}
	if f.retire {
		s.stop(in)
		return
	}
	// Any call may end the node that a later one concerns, and a loop may enter that node
	// anew. The roll's mark tells the frames that were placed from those.
	s.listeners.call(s.owner, listening, func(*node, *frame) bool { return true })
	at := func(node int32, call func(*step) nodes.Status) {
		if placed := in.frame(node); placed != nil && placed.called&listening != 0 {
			s.resume(position{in, node}, call)
		}
	}
	// Shells are told first, since the steps that a move starts rely on them.
	tell := func(shells bool) {
		for _, p := range s.listeners {
			if n := &p.in.tree.nodes[p.node]; p.in == in && n.patcher != nil && n.Shell == shells && f.keeps(int(p.node)) {
				at(p.node, func(s *step) nodes.Status { return n.patcher.Patched(s) })
			}
		}
	}

	tell(true)
	at(root, func(s *step) nodes.Status { return s.relocate(f) })
	from := make([]int32, len(f.targets))
	for i, target := range f.targets {
		from[i] = in.lowestActive(int32(target))
	}
	for _, wrapper := range f.wrappers {
		at(wrapper, (*step).wrap)
	}
	for i, target := range f.targets {
		at(from[i], func(s *step) nodes.Status { return s.descend(int32(target)) })
	}
	for _, branch := range f.branches {
		at(in.tree.nodes[branch].parent, func(s *step) nodes.Status { return s.descend(branch) })
	}
	tell(false)
	for _, p := range s.listeners {
		p.answer(listening)
	}
}

// endLostRequests tells supervisors of the requests whose nodes no longer exist.
func (s *step) endLostRequests(f *fitting) {
	for _, asker := range f.cancel {
		for up := f.was.byID[asker.ID]; up != 0; up = f.was.parent[up] {
			at, known := s.in.tree.byID[f.was.Nodes[up].ID]
			if supervisor, ok := s.in.tree.nodes[at].impl.(nodes.Supervisor); known && ok && f.keeps(int(at)) {
				s.node = at
				supervisor.RequestEnded(s)
			}
		}
	}
}

// relocate leaves the nodes that the save moves out of, and restarts it if it is to.
func (s *step) relocate(f *fitting) nodes.Status {
	s.endLostRequests(f)
	for _, node := range f.exits {
		if s.in.frame(node) != nil {
			s.exit(node, nodes.Interrupted)
		}
	}
	if !f.restart {
		// The tree may have a gap until the moves are made, which is no fault.
		s.node, s.pending = root, true
		return nodes.Running
	}
	// The keys of any rewards paid again are then the same as before.
	s.in.rewards = nil
	s.node = s.in.deepest(root)
	return s.descend(s.def().children[0])
}

// wrap gives a new container its Init, with the child that is running already.
func (s *step) wrap() nodes.Status {
	s.in.frame(s.node).exiting = false
	if s.def().hearsBroadcasts() {
		s.inv.keys.set(s.listenerKey(), nil)
	}
	s.toward, s.wrapping = s.in.deepest(s.node), s.node
	defer func() { s.toward, s.wrapping = root, root }()
	return s.init()
}

// descend enters the current node's branch that leads to a target, and returns what
// the node makes of that.
func (s *step) descend(target int32) nodes.Status {
	t := s.in.tree
	way := t.branch(s.node, target)
	s.toward = target
	if result := s.enter(way); result != nodes.Running {
		return s.def().container.ChildDone(s, t.nodes[way].place, result)
	}
	return nodes.Running
}

// lowestActive returns the nearest active node above another, or the root.
func (in *instance) lowestActive(node int32) int32 {
	for node = in.tree.nodes[node].parent; node != root && in.frame(node) == nil; {
		node = in.tree.nodes[node].parent
	}
	return node
}

// waitsAt reports whether the instance is still at all of some nodes.
func (in *instance) waitsAt(nodes []int) bool {
	return !slices.ContainsFunc(nodes, func(node int) bool { return in.frame(int32(node)) == nil })
}

func (inv *World) cancel(o events.Owner, tree, request string) {
	inv.issue(events.Command{Owner: o, Name: events.RequestCancelled, Tree: tree, Data: mustBody(events.Data{"id": request})})
}
