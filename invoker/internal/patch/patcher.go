package patch

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Patcher brings the saves of one world up to date with one catalog.
type Patcher struct {
	History *History
	// Renames identifies the catalog's renames of trees and variables, and is zero if it has none.
	// A split owner saves it, so that its pages are searched for former names only once.
	Renames uint64
	// Indexed says that the world keeps an index, for which each owner must note its changed results.
	Indexed bool
	catalog *catalog.Catalog
	keys    *keyspace.Keyspace
	logger  *slog.Logger
	// shapes are those that have been saved or read since the world was opened.
	shapes map[revision]*catalog.Shape
}

// A revision identifies one state of a tree's definition.
type revision struct {
	tree        string
	fingerprint uint64
}

// Open refuses definitions that would lose what the world's owners remember. A history may be
// given for keys that were written under this very catalog, which spares the comparison.
func Open(c *catalog.Catalog, keys *keyspace.Keyspace, history *History, logger *slog.Logger) (*Patcher, error) {
	err := noteRenames(c, keys)
	if err == nil && history == nil {
		history, err = openHistory(c, keys)
	}
	return &Patcher{
		History: history, Renames: renamesID(c), catalog: c, keys: keys, logger: logger, shapes: map[revision]*catalog.Shape{},
	}, err
}

// NoteShape saves a tree's shape before the first instance that carries its
// fingerprint.
func (p *Patcher) NoteShape(t *catalog.Tree) {
	if key := (revision{t.Name, t.Shape.Fingerprint}); p.shapes[key] != t.Shape {
		if p.History.unplayed {
			p.History.unplayed = false
			noteDefined(p.catalog, p.keys, notes{})
		}
		p.shapes[key] = t.Shape
		p.keys.Set(record.ShapeKey(t.Name, t.Shape.Fingerprint), record.EncodeShape(&t.Shape.Shape))
	}
}

// ShapeOf returns the shape that a tree was saved under, or nil if it is unknown.
func (p *Patcher) ShapeOf(saved *record.Tree) (*catalog.Shape, error) {
	key := revision{saved.Name, saved.Fingerprint}
	if s := p.shapes[key]; s != nil {
		return s, nil
	}
	data, err := p.keys.Get(record.ShapeKey(saved.Name, saved.Fingerprint))
	if err != nil || data == nil {
		return nil, err
	}
	decoded, err := record.DecodeShape(data)
	if err == nil {
		p.shapes[key], err = catalog.NewShape(decoded)
	}
	return p.shapes[key], err
}

// Rebuild makes an owner from its record. Saves that the current definitions wrote are simply
// restored, and each of the others gets a plan. The owner is changed if renames or migrations
// touched its variables, and report is told of those migrations.
func (p *Patcher) Rebuild(name events.Owner, saved *record.StoredOwner, report func(Result)) (o *state.Owner, plans []Plan, changed bool, err error) {
	o = state.RestoreOwner(name, saved)
	o.Listing.Kept = p.Indexed
	if p.Renames != 0 && saved.Renames != p.Renames {
		changed = followRenames(p.catalog, o)
	}
	if o.Migrated, err = p.versionsOf(saved.Migrated); err != nil {
		return nil, nil, false, err
	}
	migrated := p.migrateOwner(o, saved.Trees, report)
	for i := range saved.Trees {
		t := &saved.Trees[i]
		if in := state.RestoreUnchanged(p.catalog, t); in != nil && !saved.IsAside(i) {
			o.AddUnchanged(in, saved, i)
			continue
		}
		name := p.catalog.Successor(t.Name)
		taken := name != t.Name && slices.ContainsFunc(saved.Trees, func(u record.Tree) bool { return u.Name == name })
		plan, err := p.Plan(o, t, name, taken)
		if err != nil {
			return nil, nil, false, err
		}
		plan.WasAside = saved.IsAside(i)
		plans, migrated = append(plans, plan), migrated || plan.Placement != nil
	}
	if migrated { // a migration that is older than the rename of a tree may store under that tree's former name
		followRenames(p.catalog, o)
	}
	p.noteMigrated(o)
	return o, plans, changed || migrated, nil
}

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
		o.ReplaceVars(plan.Placement.vars)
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
	case name == "", t == nil && was != nil && was.Restartable:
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
	d := newDraft(o, saved, was, c.RenamedVars)
	if err := d.migrate(t); err != nil {
		return nil, err
	}
	d.followRevisions(t)
	placed, err := place(d, t)
	if err == nil || !d.mayStartAgain(t) {
		return placed, err
	}
	if t.Notes.Resumes { // Its ids may have been paired wrongly, so begin afresh.
		d = newDraft(o, saved, was, c.RenamedVars)
		if err := d.migrate(t); err != nil {
			return nil, err
		}
		d.followNeighbours(t)
		d.followRevisions(t)
		if placed, err := place(d, t); err == nil {
			return placed, nil
		}
	}
	return placeAgain(d, t)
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
	for fit, parts := range o.Resident().Loaded {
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

// A run that is set aside keeps at most this many events, with this much data in all.
const maxKeptEvents, maxKeptBytes = 1000, 256 << 10

// Wants reports whether a run that is set aside could have a use for an event. Any node of its
// revision counts, not only the active ones, since earlier events may take it to a later step.
func (p *Patcher) Wants(saved *record.Tree, e *events.Event) bool {
	if e.Name == events.Reply && !e.Broadcast {
		to := e.Data.Get("to").Text()
		if slices.ContainsFunc(saved.Nodes, func(n record.Node) bool { return n.Request != "" && n.Request == to }) {
			return true
		}
	}
	was := p.shapes[revision{saved.Name, saved.Fingerprint}]
	if was == nil || was.Listens == nil { // the world does not know what it listens for
		return e.Name != events.Reply
	}
	return slices.ContainsFunc(was.Listens, func(l record.Listen) bool { return l.Event == e.Name && l.Broadcast == e.Broadcast })
}

// Keep stores an event in a run that is set aside, which takes it when it can run again. It
// reports whether there was room.
func (p *Patcher) Keep(owner events.Owner, saved *record.Tree, e *events.Event, at int64) bool {
	size := len(e.Data)
	for _, kept := range saved.Kept {
		size += len(kept.Data)
	}
	if len(saved.Kept) >= maxKeptEvents || size > maxKeptBytes {
		// Nothing later is kept either, so that the run never takes events with a gap in them.
		saved.KeptFull = true
		p.logger.Warn("a run that is set aside can keep no more events, and misses the rest",
			"owner", string(owner), "tree", saved.Name, "events", len(saved.Kept))
		return false
	}
	saved.Kept = append(saved.Kept, record.KeptEvent{Name: e.Name, Data: e.Data, From: e.From, Broadcast: e.Broadcast, At: at})
	return true
}

// Breaks returns, by the id of the node, why a save of an earlier shape that waits there would
// be set aside.
func Breaks(c *catalog.Catalog, earlier record.Shape) (map[string]error, error) {
	was, err := catalog.NewShape(earlier)
	if err != nil {
		return nil, err
	}
	// A container that can hold a count or a deadline is tried with one.
	states := map[string]events.Value{}
	if t := c.ByName[c.Successor(was.Tree)]; t != nil {
		for i := range t.Nodes {
			if n := &t.Nodes[i]; n.Keeps || n.Updater != nil {
				states[n.Kind] = events.Int(1)
			}
		}
	}
	breaks := map[string]error{}
	for at, n := range was.Nodes {
		if !n.Waits || n.ID == "" {
			continue
		}
		saved := record.Tree{Name: was.Tree, Version: was.Version, Fingerprint: was.Fingerprint}
		for up := at; up != 0; up = was.Parent[up] {
			if above := was.Nodes[up]; above.ID != "" {
				saved.Nodes = append(saved.Nodes, record.Node{ID: above.ID, Kind: above.Kind, State: states[above.Kind]})
			}
		}
		saved.Nodes = append(saved.Nodes, record.Node{Board: []record.Var{{Name: state.AttemptVar, Value: events.Int(1)}}})
		slices.Reverse(saved.Nodes)
		if _, err := migrateAndPlace(c, &state.Owner{Name: events.MainWorld}, &saved, c.Successor(was.Tree), was); err != nil {
			breaks[n.ID] = err
		}
	}
	return breaks, nil
}

// CheckSaved says why a save that claims to be of the current revision of its tree could not
// have been written by it. Loading takes that claim on trust, so an import must check it.
func CheckSaved(c *catalog.Catalog, saved *record.Tree) (err error) {
	if t := c.ByName[saved.Name]; t != nil && t.Shape.Fingerprint == saved.Fingerprint {
		_, err = place(newDraft(&state.Owner{}, saved, t.Shape, nil), t)
	}
	return err
}
