package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An owner has one run of a tree, so a dialog that enters itself must put the earlier run away.
// Package dialog reaches these methods by type assertion.

// SuspendTree takes a run from the owner without any node exiting, and returns its save. It
// returns nil if the tree is not running.
func (s *scope) SuspendTree(name string) []byte {
	s.needNoTree()
	in := s.owner.Instance(name)
	if in == nil {
		return nil
	}
	s.touch()
	saved := in.Record()
	s.owner.Relisten(s.env.Keys, &saved, nil)
	s.owner.NoteFinished(record.Finished{Tree: name, Run: in.Run, Result: nodes.Interrupted.String()})
	in.Frames = nil
	s.noteChange(name)
	s.waiter.retimed = true
	// The run is numbered and seeded anew when it resumes. Without these, equal positions have equal saves.
	forgetWhen(&saved)
	saved.Random = nil
	return record.EncodeOwner(&record.Owner{Trees: []record.Tree{saved}})
}

// forgetWhen clears a run's number, and the times at which it entered its nodes.
func forgetWhen(saved *record.Tree) {
	saved.Run, saved.Since = 0, 0
	for i := range saved.Nodes {
		saved.Nodes[i].Age = 0
	}
}

// ResumeTree gives back a run that SuspendTree took, and patches it if its definition has changed.
func (s *scope) ResumeTree(save []byte) error {
	s.needNoTree()
	decoded, err := record.DecodeOwner(save)
	if err != nil || len(decoded.Trees) != 1 {
		return cmp.Or(err, errors.New("the save does not hold one run"))
	}
	o, saved := s.owner, &decoded.Trees[0]
	name := s.env.Catalog.Successor(saved.Name)
	if o.Runs(s.env.Catalog, name) {
		return fmt.Errorf("%s has another run", name)
	}
	if s.walker.erasing {
		return nil
	}
	// Reward keys hold the number, so it must follow those of the runs that came in between.
	saved.Run, saved.Since = o.LastRun(name).Run+1, s.now
	plan, err := s.env.Patcher.Plan(o, saved, name, false)
	switch {
	case err != nil:
		return err
	case plan.Incompatible != nil: // set aside, it would keep the owner from the tree
		o.Rare.Aside = o.Rare.Aside[:len(o.Rare.Aside)-1]
		return plan.Incompatible
	case plan.Restored != nil:
		o.Relisten(s.env.Keys, saved, plan.Restored)
	}
	defer s.dispatcher.keepListeners()()
	s.noteChange(name)
	s.waiter.retimed = true
	s.carryOut(plan)
	return nil
}

// keepListeners lends the list of listeners and their marks to a migration in the middle of an
// event, which must still reach the rest of them afterwards.
func (d *dispatcher) keepListeners() (restore func()) {
	all := d.listeners
	unreached := slices.DeleteFunc(slices.Clone(all), func(at state.Position) bool { return !unmark(at, listening) })
	d.listeners = nil
	return func() {
		d.listeners = all
		for _, at := range unreached {
			at.Frame().Marks |= listening
		}
	}
}
