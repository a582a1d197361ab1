package exec

import (
	"errors"
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Inspection is a [View] with what else an operator wants to know.
type Inspection struct {
	View
	// At is the world's time, as of which the timers were read.
	At time.Time
	// Runs has an entry for each tree that is running or set aside, by its name.
	Runs map[string]RunDetails
}

// RunDetails is the part of an [Inspection] that is about one run.
type RunDetails struct {
	// Expired says that its period or its season is over. It fails before it can take another event.
	Expired bool
	// Paused says that an operator has stopped it and its timers.
	Paused bool
	// Incompatible is why it is set aside, if it is.
	Incompatible string
	// Kept counts the events that it holds while it is paused or set aside, and KeptFull says
	// that it has had to drop later ones.
	Kept     int
	KeptFull bool
	// Counts are those of its active nodes that count to more than one, by their place in the outline.
	Counts map[int]Count
}

// A Count is how far a node has come towards its target.
type Count struct{ Done, Target int64 }

// A counter is a node that counts. Its method only reads.
type counter interface {
	Counted(f nodes.Frame) (count, target int64)
}

// Inspect describes an owner for an operator, and changes nothing. It fails as View does.
func (r *Runner) Inspect(o *state.Owner) (Inspection, error) {
	view, err := r.View(o)
	globals := &r.env.Globals
	inspection := Inspection{View: view, At: globals.Calendar(globals.Clock), Runs: map[string]RunDetails{}}
	s := r.outer.begin(o, 0, globals.Clock)
	for _, in := range o.Trees {
		run := RunDetails{Expired: s.expired(in), Paused: in.Paused(), Counts: map[int]Count{}}
		if run.Paused {
			run.Kept, run.KeptFull = len(in.Kept()), in.Rare.KeptFull
		}
		for _, f := range in.Frames {
			at := in.At(f.Node)
			if node, counts := at.Def().Impl.(counter); counts {
				var c Count
				if s.peek(at, func() { c.Done, c.Target = node.Counted(s.content) }) == nil && c.Target > 1 {
					run.Counts[int(f.Node)] = c
				}
			}
		}
		inspection.Runs[in.Tree.Name] = run
	}
	for _, saved := range o.Aside() {
		reason, unread := r.env.Keys.Get(record.AsideKey(o.Name, saved.Name))
		err = errors.Join(err, unread)
		inspection.Runs[saved.Name] = RunDetails{Incompatible: string(reason), Kept: len(saved.Kept), KeptFull: saved.KeptFull}
	}
	return inspection, err
}

// Expired reports whether an owner's run of a tree has outlasted its period or its season. It reads
// only the owner's variables, so its runs need not have been restored.
func (r *Runner) Expired(o *state.Owner, t *catalog.Tree) bool {
	shell := shellOf(t)
	return shell != nil && shell.Expired(r.outer.begin(o, 0, r.env.Globals.Clock).content)
}

// expired reports whether a run is still saved only because its owner has had no event since it
// expired. A reset touches no save, so whatever describes an owner must ask.
func (s *step) expired(in *state.Instance) bool {
	shell := shellOf(in.Tree)
	return shell != nil && shell.Expired(s.content)
}
