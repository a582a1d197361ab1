package world

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// yielded is the timer of a loop that waits for an actor's next Update. It is the
// same each time, so an idle brain has nothing new to save.
var yielded = record.Timer{Due: 1}

// An actor is a small owner of its own, under its host's name but in no index.
// It runs on the Invoker's inner step, inside a step of its host.
type actor struct {
	inv     *World
	tree    *tree
	subject nodes.Subject
	owner   owner
	// position is the encoded state as of the last Changed, less the count of runs,
	// and spoke says that a command has gone out since.
	position []byte
	spoke    bool
	// patch waits for the actor's first step. Until then its save is still unpatched.
	plan      *fitting
	unpatched []byte
}

func (s *step) NewActor(name string, subject nodes.Subject, saved []byte) (nodes.Actor, error) {
	t := s.inv.catalog.byName[name]
	if t == nil || !t.ForActors {
		return nil, fmt.Errorf("no tree for actors is named %.64q", name)
	}
	a := &actor{inv: s.inv, tree: t, subject: subject, owner: owner{name: s.owner.name, acting: true}}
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
		a.owner.noteFinished(f)
	}
	if len(saved.Trees) == 0 {
		return nil
	}
	p, err := a.inv.prepare(&a.owner, &saved.Trees[0], a.tree.Name, false)
	if a.plan = p.fitting; a.plan != nil {
		a.unpatched = data
	}
	return cmp.Or(err, p.misfit)
}

func (a *actor) begin(now time.Duration) *step {
	s := &a.inv.inner
	s.begin(&a.owner, a.inv.step.hops, int64(now))
	s.now, s.actor = int64(now), a
	if f := a.plan; f != nil {
		a.plan, a.unpatched, a.spoke = nil, nil, true
		s.mend(f)
	}
	return s
}

func (a *actor) Update(now time.Duration, pulse events.Event) {
	s := a.begin(now)
	defer s.end()
	in := a.owner.instance(a.tree.Name)
	if in == nil {
		s.start(a.tree, nil)
		return
	}
	// The subject's variables may have changed behind the tree's back.
	s.changed = true
	s.notifyWatchers()

	// One pass for both, so that a node entered in this Update waits for the next.
	s.cause = pulse
	due := func(f *frame) bool { return f.rare != nil && f.rare.timer.Due != 0 && f.rare.timer.Due <= s.now }
	s.listeners.call(s.owner, listening, func(n *node, f *frame) bool { return due(f) || n.subscribes(&pulse) })
	for _, at := range s.listeners {
		switch s.notifyWatchers(); {
		case !at.answer(listening):
		case due(at.in.frame(at.node)):
			s.resume(at, (*step).fire)
		default:
			s.resume(at, (*step).hear)
		}
	}
}

func (a *actor) HandleEvent(now time.Duration, e events.Event) {
	s := a.begin(now)
	defer s.end()
	if s.dispatch(&e); e.Name == events.Reply {
		_ = s.reply(e) // the host's own handler has checked it
	}
}

func (a *actor) Stop(now time.Duration) {
	if in := a.owner.instance(a.tree.Name); in != nil {
		s := a.begin(now)
		if !in.ended() { // by its patch
			s.stop(in)
		}
		s.end()
	}
}

func (a *actor) Active() (node string, running bool) {
	in := a.owner.instance(a.tree.Name)
	if in == nil {
		return "", false
	}
	return a.tree.nodes[in.deepest(root)].id, true
}

func (a *actor) Requests() (ids []string) {
	for _, in := range a.owner.trees {
		for i := range in.frames {
			if f := &in.frames[i]; f.rare != nil && f.rare.request != "" {
				ids = append(ids, f.rare.request)
			}
		}
	}
	return ids
}

func (a *actor) Saved() []byte {
	if a.plan != nil {
		return a.unpatched
	}
	return a.encode(true)
}

// Changed overlooks a tree that ended and started again in silence.
func (a *actor) Changed() bool {
	if !a.owner.dirty {
		return false
	}
	position := a.encode(false)
	changed := a.spoke || !bytes.Equal(position, a.position)
	a.position, a.owner.dirty, a.spoke = position, false, false
	return changed
}

func (a *actor) encode(runs bool) []byte {
	var saved record.Owner
	a.owner.save(&saved)
	if !runs {
		saved.Finished = nil
		for i := range saved.Trees {
			saved.Trees[i].Run, saved.Trees[i].Since = 0, 0
		}
	}
	return record.EncodeOwner(&saved)
}

func (s *step) Subject() nodes.Subject {
	if s.actor == nil {
		return nil
	}
	return s.actor.subject
}

func (s *step) Yield() bool {
	if s.actor == nil {
		return false
	}
	s.After(0)
	s.saved().rare.timer = yielded
	return true
}
