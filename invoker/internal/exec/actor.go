package exec

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An actor is a small owner of its own, such as one NPC's brain. It has the name of the owner
// that holds it, is in no index, and runs on the Runner's inner step.
type actor struct {
	runner  *Runner
	tree    *catalog.Tree
	subject nodes.Subject
	owner   state.Owner
	// position is the encoded state as of the last Changed, without the count of runs.
	position []byte
	// acted says that it has sent something, or been patched, since the last Changed.
	acted bool
	// placement is a patch that waits for the actor's first step. Until then, unpatched is its save.
	placement *patch.Placement
	unpatched []byte
}

func (s *scope) NewActor(name string, subject nodes.Subject, saved []byte) (nodes.Actor, error) {
	t := s.env.Catalog.ByName[name]
	if t == nil || !t.ForActors {
		return nil, fmt.Errorf("no tree for actors is named %.64q", name)
	}
	a := &actor{runner: s.runner, tree: t, subject: subject, owner: state.Owner{Name: s.owner.Name, IsActor: true}}
	if saved != nil {
		if err := a.restore(saved); err != nil {
			return nil, fmt.Errorf("restore %s: %w", name, err)
		}
	}
	a.position = a.encode(false)
	return a, nil
}

func (a *actor) restore(data []byte) error {
	saved, err := record.DecodeOwner(data)
	if err != nil {
		return err
	}
	// An actor has one tree, so whatever it saved is of that, under any former name.
	for _, f := range saved.Finished {
		f.Tree = a.tree.Name
		a.owner.NoteFinished(f)
	}
	if len(saved.Trees) == 0 {
		return nil
	}
	p, err := a.runner.env.Patcher.Plan(&a.owner, &saved.Trees[0], a.tree.Name, false)
	if a.placement = p.Placement; a.placement != nil {
		a.unpatched = data
	}
	return cmp.Or(err, p.Incompatible)
}

func (a *actor) begin(now time.Duration) *step {
	s := a.runner.inner.begin(&a.owner, a.runner.outer.hops, int64(now))
	s.now, s.actor = int64(now), a
	if p := a.placement; p != nil {
		a.placement, a.unpatched, a.acted = nil, nil, true
		migration{s, p}.apply()
	}
	return s
}

func (a *actor) Update(now time.Duration, pulse events.Event) {
	s := a.begin(now)
	defer s.end()
	in := a.owner.Instance(a.tree.Name)
	if in == nil {
		s.walker.start(a.tree, nil)
		return
	}
	// The subject's variables may have changed since the last step.
	s.dispatcher.changed = true
	s.dispatcher.notifyWatchers()

	// Timers and the pulse share one pass, so that a node entered in this Update waits for the next.
	s.cause = pulse
	due := func(f *state.Frame) bool { return f.Rare != nil && f.Rare.Timer.Due != 0 && f.Rare.Timer.Due <= s.now }
	s.dispatcher.listeners.fill(s.owner, listening, func(n *catalog.Node, f *state.Frame) bool { return due(f) || n.Subscribes(&pulse) })
	for _, at := range s.dispatcher.listeners {
		switch s.dispatcher.notifyWatchers(); {
		case !unmark(at, listening):
		case due(at.Frame()):
			s.walker.resume(at, s.waiter.fire)
		default:
			s.walker.resume(at, s.dispatcher.hear)
		}
	}
}

func (a *actor) HandleEvent(now time.Duration, e events.Event) {
	s := a.begin(now)
	defer s.end()
	if s.dispatcher.dispatch(&e); e.Name == events.Reply {
		_ = s.waiter.reply(e) // its owner's handler has checked it
	}
}

func (a *actor) Stop(now time.Duration) {
	if in := a.owner.Instance(a.tree.Name); in != nil {
		s := a.begin(now)
		if !in.Ended() { // the patch that begin applied may have ended it
			s.walker.stop(in)
		}
		s.end()
	}
}

func (a *actor) Active() (node string, running bool) {
	in := a.owner.Instance(a.tree.Name)
	if in == nil {
		return "", false
	}
	return a.tree.Nodes[in.Deepest(catalog.Root)].FullID, true
}

// ActivePath and ActiveSource say where the node of Active is, or the tree if that is not running.
// They are found by type assertion.
func (a *actor) ActivePath() (path string, running bool) {
	if in := a.owner.Instance(a.tree.Name); in != nil {
		return a.tree.Nodes[in.Deepest(catalog.Root)].Path, true
	}
	return a.tree.Name, false
}

func (a *actor) ActiveSource() nodes.Source {
	if in := a.owner.Instance(a.tree.Name); in != nil {
		return a.tree.SourceOf(in.Deepest(catalog.Root))
	}
	return a.tree.Source
}

func (a *actor) Requests() (ids []string) {
	for _, in := range a.owner.Trees {
		for i := range in.Frames {
			if id := in.Frames[i].Request(); id != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (a *actor) Saved() []byte {
	if a.placement != nil {
		return a.unpatched
	}
	return a.encode(true)
}

// Changed does not count a tree that ended and started again without sending anything.
func (a *actor) Changed() bool {
	if !a.owner.Dirty {
		return false
	}
	position := a.encode(false)
	changed := a.acted || !bytes.Equal(position, a.position)
	a.position, a.owner.Dirty, a.acted = position, false, false
	return changed
}

func (a *actor) encode(withRuns bool) []byte {
	var saved record.Owner
	a.owner.Save(&saved)
	if !withRuns {
		saved.Finished = nil
		for i := range saved.Trees {
			forgetWhen(&saved.Trees[i])
		}
	}
	return record.EncodeOwner(&saved)
}
