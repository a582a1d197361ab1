package world

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// rebuild makes an owner from its record and today's definitions. Trees that have not
// been edited call no node. The others are patched, in one step, or else set aside.
func (inv *World) rebuild(name events.Owner, saved *record.Owner) (*owner, error) {
	o := &owner{name: name, vars: saved.Vars, finished: saved.Finished, broadcast: saved.Broadcast, due: saved.Due}
	if saved.Presence != (record.Presence{}) {
		o.more().presence = saved.Presence
	}
	if inv.catalog.followRenames(o) {
		inv.markDirty(o)
	}
	var err error
	if o.migrated, err = inv.versionsOf(saved.Migrated); err != nil {
		return nil, err
	}
	inv.migrateOwner(o, saved.Trees)
	var patches []plan
	for i := range saved.Trees {
		t := &saved.Trees[i]
		if in := inv.catalog.unchanged(t); in != nil && !saved.IsAside(i) {
			o.add(in)
			continue
		}
		name := inv.catalog.successor(t.Name)
		taken := name != t.Name && slices.ContainsFunc(saved.Trees, func(u record.Tree) bool { return u.Name == name })
		p, err := inv.prepare(o, t, name, taken)
		if err != nil {
			return nil, err
		}
		p.wasAside = saved.IsAside(i)
		patches = append(patches, p)
	}
	inv.noteMigrated(o)
	if len(patches) > 0 {
		inv.step.begin(o, 0, inv.world.Clock)
		for _, p := range patches {
			inv.step.apply(p)
		}
		inv.step.retimed = true
		inv.step.end()
	}
	if slices.ContainsFunc(saved.Trees, func(t record.Tree) bool { return len(t.Kept) > 0 }) {
		inv.takeKept(o, saved.Trees)
	}
	return o, nil
}

// unchanged returns the instance of a save that today's definition wrote, or else nil.
func (c *catalog) unchanged(saved *record.Tree) *instance {
	t := c.byName[saved.Name]
	if t == nil || saved.Version != t.Version || saved.Fingerprint != t.shape.Fingerprint {
		return nil
	}
	in, err := newInstance(t, saved)
	if err != nil {
		return nil
	}
	for i := range saved.Nodes {
		at, known := t.byID[saved.Nodes[i].ID]
		if !known || t.nodes[at].takes(&saved.Nodes[i]) != nil {
			return nil
		}
		for up := t.nodes[at].parent; up != nobody && in.frame(up) == nil; up = t.nodes[up].parent {
			in.push(up)
		}
		in.restore(at, &saved.Nodes[i])
	}
	return in
}

func newInstance(t *tree, saved *record.Tree) (*instance, error) {
	in := newRun(t, saved.Run)
	in.since, in.rewards = saved.Since, saved.Rewards
	if len(saved.Random) == 0 {
		return in, nil
	}
	in.random = &rand.PCG{}
	return in, in.random.UnmarshalBinary(saved.Random)
}

func (in *instance) restore(at int32, saved *record.Node) {
	f := in.push(at)
	f.state = saved.State
	if saved.Timer.Due != 0 || saved.Request != "" || len(saved.Board) > 0 {
		f.rare = &frameRare{timer: saved.Timer, request: saved.Request, board: saved.Board}
	}
}

// A patch is what is to become of a save that is not simply today's. With none of its
// last three fields set, its tree is retired.
type plan struct {
	saved    *record.Tree
	wasAside bool
	// back is the instance of a save that was set aside, and is today's again.
	back    *instance
	fitting *fitting
	misfit  error
}

// prepare works out a patch, and puts any instance that comes of it among o's trees.
// name is the tree's today, and taken says that o has another save under it.
func (inv *World) prepare(o *owner, saved *record.Tree, name string, taken bool) (plan, error) {
	p := plan{saved: saved, back: inv.catalog.unchanged(saved)}
	if p.back != nil {
		o.add(p.back)
		return p, nil
	}
	was, err := inv.shapeOf(saved)
	if err != nil {
		return p, err
	}
	// A save that joined the runs of another tree could pay what they have paid.
	if taken || name != saved.Name && name != "" && o.lastRun(name).Run != saved.Run-1 {
		p.misfit = fmt.Errorf("it is renamed to %s, which has runs of its own", name)
	} else if p.fitting, p.misfit = inv.catalog.refit(o, saved, name, was); p.fitting != nil {
		o.vars = p.fitting.vars
		o.add(p.fitting.in)
	}
	if p.misfit != nil {
		o.more().aside = append(o.aside(), *saved)
	}
	return p, nil
}

// refit returns neither result for a tree that is retired.
func (c *catalog) refit(o *owner, saved *record.Tree, name string, was *shape) (*fitting, error) {
	t := c.byName[name]
	switch {
	case name == "":
		return nil, nil
	case t == nil:
		return nil, errors.New("no tree has this name")
	case saved.Version > t.Version:
		return nil, fmt.Errorf("saved by version %d, and this is version %d", saved.Version, t.Version)
	case was == nil:
		return nil, errors.New("the definition that saved it is not known here")
	case o.instance(name) != nil:
		return nil, fmt.Errorf("%s is running already", name)
	}
	d := newDraft(o, saved, was)
	if err := d.migrate(t); err != nil {
		return nil, err
	}
	return fit(d, t)
}

func (s *step) apply(p plan) {
	inv, o, saved := s.inv, s.owner, p.saved
	outcome := patch.Result{Tree: saved.Name, Node: waitsAt(saved), Outcome: patch.Unchanged}
	if p.misfit != nil {
		outcome.Outcome, outcome.Reason = patch.Stuck, p.misfit.Error()
		if !p.wasAside {
			s.touch()
			inv.emitTrace(Trace{Kind: TraceSetAside, Owner: o.name, Tree: saved.Name, Err: p.misfit})
		}
		inv.keys.set(record.AsideKey(o.name, saved.Name), []byte(outcome.Reason))
		inv.notePatched(outcome)
		return
	}
	s.touch()
	if p.wasAside {
		inv.keys.delete(record.AsideKey(o.name, saved.Name))
	}
	switch f := p.fitting; {
	case p.back != nil:
		s.changed = true
	case f == nil:
		outcome.Outcome = patch.Migrated
		s.relisten(saved, nil)
		s.retire(saved)
	default:
		s.relisten(saved, f.in)
		s.mend(f)
		switch {
		case f.retire:
			outcome.Outcome = patch.Migrated
		case f.in.ended() || !f.in.waitsAt(f.waits):
			outcome.Outcome = patch.Completing
		case f.differs(saved):
			outcome.Outcome = patch.Migrated
		}
	}
	inv.notePatched(outcome)
}

// differs reports whether migrations made anything else of a save.
func (f *fitting) differs(saved *record.Tree) bool {
	same := func(a, b record.Node) bool { return a.ID == b.ID }
	return f.restart || f.stored || len(f.moves) > 0 || f.Name != saved.Name || !slices.EqualFunc(f.Nodes, saved.Nodes, same)
}

// relisten replaces a save's keys in the listener index with an instance's, if any.
func (s *step) relisten(saved *record.Tree, in *instance) {
	for _, n := range saved.Nodes {
		if n.Broadcast {
			s.inv.keys.delete(record.ListenerKey(saved.Name, n.ID, s.owner.name))
		}
	}
	for i := 0; in != nil && i < len(in.frames); i++ {
		if n := &in.tree.nodes[in.frames[i].node]; n.hearsBroadcasts() {
			s.inv.keys.set(record.ListenerKey(in.tree.Name, n.id, s.owner.name), nil)
		}
	}
}

// retire ends a save that has no definition left to exit by.
func (s *step) retire(saved *record.Tree) {
	for _, n := range saved.Nodes {
		if n.Request != "" {
			s.inv.cancel(s.owner.name, saved.Name, n.Request)
		}
	}
	result := nodes.Interrupted.String()
	s.owner.noteFinished(record.Finished{Tree: saved.Name, Run: saved.Run, Result: result})
	s.changed = true
	data := mustBody(events.Data{"tree": saved.Name, "result": result})
	s.inv.issue(events.Command{Owner: s.owner.name, Name: events.TreeFinished, Tree: saved.Name, Data: data})
}
