package patch

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Plan is what is to become of a save that cannot simply be restored. If none of its last
// three fields is set, the tree is retired.
type Plan struct {
	Saved    *record.Tree
	WasAside bool
	// Restored is the instance of a save that was set aside, and whose definition has come back.
	Restored *state.Instance
	// Placement is where the save goes on in an edited definition.
	Placement *Placement
	// Incompatible is why the save is set aside.
	Incompatible error
}

// Plan decides on one save, and adds it to the owner, as an instance or as set aside. name is
// the tree's current name, and taken says that the owner has another save under it.
func (p *Patcher) Plan(o *state.Owner, saved *record.Tree, name string, taken bool) (Plan, error) {
	plan := Plan{Saved: saved, Restored: state.RestoreUnchanged(p.catalog, saved)}
	if plan.Restored != nil {
		o.Add(plan.Restored)
		return plan, nil
	}
	was, err := p.ShapeOf(saved)
	if err != nil {
		return plan, err
	}
	// A save that joined the runs of another tree could pay what they have paid.
	if taken || name != saved.Name && name != "" && o.LastRun(name).Run != saved.Run-1 {
		plan.Incompatible = fmt.Errorf("it is renamed to %s, which has runs of its own", name)
	} else if plan.Placement, plan.Incompatible = migrateAndPlace(p.catalog, o, saved, name, was); plan.Placement != nil {
		o.Vars = plan.Placement.vars
		o.Add(plan.Placement.Instance)
	}
	if plan.Incompatible != nil {
		o.EnsureRare().Aside = append(o.Aside(), *saved)
	}
	return plan, nil
}

// migrateAndPlace returns neither a placement nor an error for a tree that is retired.
func migrateAndPlace(c *catalog.Catalog, o *state.Owner, saved *record.Tree, name string, was *catalog.Shape) (*Placement, error) {
	t := c.ByName[name]
	switch {
	case name == "":
		return nil, nil
	case t == nil:
		return nil, errors.New("no tree has this name")
	case saved.Version > t.Version:
		return nil, fmt.Errorf("saved by version %d, and this is version %d", saved.Version, t.Version)
	case was == nil:
		return nil, errors.New("the definition that saved it is not known here")
	case o.Instance(name) != nil:
		return nil, fmt.Errorf("%s is running already", name)
	}
	d := newDraft(o, saved, was)
	if err := d.migrate(t); err != nil {
		return nil, err
	}
	return place(d, t)
}

// Result says what came of a plan, once it has been carried out.
func (p Plan) Result() Result {
	r := Result{Tree: p.Saved.Name, Node: WaitsAt(p.Saved), Outcome: Unchanged}
	switch placed := p.Placement; {
	case p.Incompatible != nil:
		r.Outcome, r.Reason = Stuck, p.Incompatible.Error()
	case p.Restored != nil:
	case placed == nil || placed.Retires:
		r.Outcome = Migrated
	case placed.movedOn():
		r.Outcome = Completing
	case placed.differs(p.Saved):
		r.Outcome = Migrated
	}
	return r
}

// WaitsAt returns the id of the innermost node that a save waits at, on its first
// running branch.
func WaitsAt(saved *record.Tree) string { return saved.Nodes[min(saved.Leaf, len(saved.Nodes)-1)].ID }

// ReportParts calls report for each part that the owner's resident loaded, if it has one.
func ReportParts(o *state.Owner, report func(Result)) {
	if o.Resident() == nil {
		return
	}
	for fit, parts := range o.Resident().Fits {
		r := Result{Tree: fit.Definition, Outcome: Unchanged, Reason: fit.Reason}
		if fit.Stuck {
			r.Outcome = Stuck
		} else if fit.Migrated {
			r.Outcome = Migrated
		}
		for range parts {
			report(r)
		}
	}
}

// An Outcome is what the current definitions make of a save.
type Outcome string

// The outcomes, which the host's reports describe and pass on.
const (
	Unchanged  Outcome = "unchanged"
	Migrated   Outcome = "migrated"
	Completing Outcome = "completing"
	Stuck      Outcome = "stuck"
)

// A Result is the outcome for the saves at one place. It is comparable, so it can key
// a count.
type Result struct {
	// Tree and Node are as saved.
	Tree, Node string
	Outcome    Outcome
	// Reason is why it is stuck.
	Reason string
	// Skipped says that what is stuck is a migration step, and that no save is set aside for it.
	Skipped bool
}
