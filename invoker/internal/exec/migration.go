package exec

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// Patch carries out the plans for an owner's saves in one step, and reports what came of each.
func (r *Runner) Patch(o *state.Owner, plans []patch.Plan, report func(patch.Result)) {
	s := r.outer.begin(o, 0, r.env.Globals.Clock)
	for _, p := range plans {
		s.carryOut(p)
		report(p.Result())
	}
	returns := func(p patch.Plan) bool { return p.WasAside && p.Incompatible == nil }
	if restore := r.env.Catalog.Alarm.Restore; restore != nil && slices.ContainsFunc(plans, returns) {
		s.runHooks([]func(nodes.Scope){restore})
	}
	s.waiter.retimed = true
	s.end()
}

func (s *step) carryOut(p patch.Plan) {
	o, keys, asideKey := s.owner, s.env.Keys, record.AsideKey(s.owner.Name, p.Saved.Name)
	if p.Incompatible != nil {
		if !p.WasAside {
			s.touch()
			s.env.Tracer.Emit(trace.Trace{Kind: trace.SetAside, Owner: o.Name, Tree: p.Saved.Name, Err: p.Incompatible})
		}
		keys.Set(asideKey, []byte(p.Incompatible.Error()))
		return
	}
	s.touch()
	s.content.SaveCache("") // the plan has changed variables and runs, and logged none of that
	s.dispatcher.changed = true
	if p.WasAside {
		keys.Delete(asideKey)
	}
	switch {
	case p.Placement != nil:
		o.Relisten(keys, p.Saved, p.Placement.Instance)
		migration{s, p.Placement}.apply()
	case p.Restored == nil:
		o.Relisten(keys, p.Saved, nil)
		s.retire(p.Saved)
	}
}

// retire ends a save whose definition is gone, so that no node is left to exit.
func (s *step) retire(saved *record.Tree) {
	for _, n := range saved.Nodes {
		if n.Request != "" {
			s.env.cancel(s.owner.Name, saved.Name, n.Request)
		}
	}
	s.countRetired(saved)
	result := nodes.Interrupted.String()
	s.owner.NoteFinished(record.Finished{Tree: saved.Name, Run: saved.Run, Result: result})
	if !state.Vars(saved.Nodes[0].Board).Get(state.AttemptVar).IsNil() {
		return // Only dialogs are restartable, and the game is told of their end by dialog.ended.
	}
	data := MustBody(events.Data{"tree": saved.Name, "result": result})
	s.env.issue(events.Command{Owner: s.owner.Name, Name: events.TreeFinished, Tree: saved.Name, Data: data})
}

// A migration runs the nodes that a placement leaves, wraps and enters.
type migration struct {
	*step
	placement *patch.Placement
}

// apply makes the change, and tells the tree's nodes of it.
func (m migration) apply() {
	placed, in := m.placement, m.placement.Instance
	m.touch()
	m.dispatcher.changed, m.waiter.retimed = true, true
	m.env.Patcher.NoteShape(in.Tree)
	for _, lost := range placed.Cancelled {
		m.env.cancel(m.owner.Name, in.Tree.Name, lost.Request)
	}
	if placed.Retires {
		m.countFailure(in, reasonRetired)
		m.walker.stop(in)
		return
	}
	// Any call may end the node that a later one concerns, and a loop may enter that node
	// anew. The marks tell the frames that were placed from the new ones.
	m.dispatcher.listeners.fill(m.owner, listening, func(*catalog.Node, *state.Frame) bool { return true })
	at := func(node int32, call func() nodes.Status) {
		if f := in.Frame(node); f != nil && f.Marks&listening != 0 {
			m.walker.resume(in.At(node), call)
		}
	}
	// A shell is the outermost node of a quest or a dialog. Shells are told first, since the
	// steps that a move starts rely on them.
	tell := func(shells bool) {
		for _, p := range m.dispatcher.listeners {
			if n := &p.Instance.Tree.Nodes[p.Node]; p.Instance == in && n.Patcher != nil && n.Shell == shells && placed.Keeps(int(p.Node)) {
				at(p.Node, func() nodes.Status { return n.Patcher.Patched(m.content) })
			}
		}
	}

	tell(true)
	at(catalog.Root, m.relocate)
	from := make([]int32, len(placed.Targets))
	for i, target := range placed.Targets {
		from[i] = in.LowestActive(int32(target))
	}
	for _, wrapper := range placed.Wrappers {
		at(wrapper, m.wrap)
	}
	for i, target := range placed.Targets {
		at(from[i], func() nodes.Status { return m.walker.descend(int32(target)) })
	}
	for _, branch := range placed.Branches {
		at(in.Tree.Nodes[branch].Parent, func() nodes.Status { return m.walker.descend(branch) })
	}
	tell(false)
	for _, p := range m.dispatcher.listeners {
		unmark(p, listening)
	}
}

// relocate leaves the nodes that the save moves out of, and restarts it if a migration asked.
func (m migration) relocate() nodes.Status {
	placed := m.placement
	for _, above := range placed.AboveCancelled() {
		if supervisor, ok := m.Instance.Tree.Nodes[above].Impl.(nodes.Supervisor); ok {
			m.Node = above
			supervisor.RequestEnded(m.content)
		}
	}
	for _, node := range placed.Exits {
		if m.Instance.Frame(node) != nil {
			m.walker.exit(node, nodes.Interrupted)
		}
	}
	if !placed.Restarts {
		// The tree may have a gap until the moves are made, which is no fault.
		m.Node, m.pending = catalog.Root, true
		return nodes.Running
	}
	if !placed.SkipsEffects { // the keys of any rewards paid again are then the same as before
		m.Instance.EnsureRare().Rewards = nil
	}
	m.Node = m.Instance.Deepest(catalog.Root)
	if placed.From.Past {
		m.passing = int32(placed.From.Node)
	}
	return m.walker.descend(max(int32(placed.From.Node), m.Def().ChildNodes[0]))
}

// wrap gives a new container its Init, with the child that is running already.
func (m migration) wrap() nodes.Status {
	m.Frame().Exiting = false
	if m.Def().Listed {
		m.env.Keys.Set(m.walker.listenerKey(), nil)
	}
	m.toward, m.wrapping = m.Instance.Deepest(m.Node), m.Node
	defer func() { m.toward, m.wrapping = catalog.Root, catalog.Root }()
	return m.walker.init()
}
