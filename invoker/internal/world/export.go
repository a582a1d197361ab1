package world

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// An export is one owner as JSON.
type export struct {
	Format int          `json:"format"`
	Owner  events.Owner `json:"owner"`
	// At is the calendar time of the export, and Clock the same instant on the clock
	// that the times below are on.
	At    time.Time               `json:"at"`
	Clock int64                   `json:"clock"`
	State record.Owner            `json:"state"`
	Parts map[string]events.Value `json:"parts,omitempty"`
	// Shapes are those of its trees, so that another edition can patch them.
	Shapes []record.Shape `json:"shapes,omitempty"`
	// Migrated are the versions that its variables have been migrated to.
	Migrated []record.TreeVersion `json:"migrated,omitempty"`
}

// Export returns all that is saved for an owner, as readable JSON.
func (inv *World) Export(name events.Owner) ([]byte, error) {
	if err := name.Validate(); err != nil {
		return nil, &QueryError{Code: "bad_owner", Message: err.Error()}
	}
	o, err := inv.peek(name, passing)
	if err != nil {
		return nil, err
	}
	x := export{Format: record.FormatVersion, Owner: name, At: inv.Now(), Clock: inv.world.Clock, Parts: map[string]events.Value{}}
	o.save(&x.State)
	x.State.Presence = inv.portablePresence(o)
	x.Migrated = o.migrated.list()
	for i := range x.State.Trees {
		was, err := inv.shapeOf(&x.State.Trees[i])
		if err != nil {
			return nil, err
		}
		if was != nil {
			x.Shapes = append(x.Shapes, was.Shape)
		}
	}
	inv.saveParts(o, false)
	prefix := record.PartKey(name, "")
	err = inv.keys.each(prefix, func(key string, data []byte) (err error) {
		x.Parts[key[len(prefix):]], err = record.DecodePart(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(x, "", "  ")
}

// Import adds an exported owner to the world, under another name if as is not empty.
// Each timer gets the time that it had left. It refuses, with a [*QueryError], an export
// that is malformed or an owner that has anything saved.
func (inv *World) Import(exported []byte, as events.Owner) (events.Owner, error) {
	x, err := inv.parseExport(exported, as)
	if err != nil {
		return "", &QueryError{Code: "bad_export", Message: "import: " + err.Error()}
	}
	o, err := inv.peek(x.Owner, passing)
	if err != nil {
		return "", err
	}
	if len(o.vars)+len(o.trees)+len(o.finished)+len(o.aside()) > 0 || o.pinned() {
		return "", &QueryError{Code: "exists", Message: fmt.Sprintf("import: %s exists: erase it first, or give another name", x.Owner)}
	}
	if err := inv.Erase(x.Owner); err != nil {
		return "", err
	}
	for i, s := range x.Shapes {
		known, err := inv.shapeOf(&record.Tree{Name: s.Tree, Fingerprint: s.Fingerprint})
		if err != nil {
			return "", err
		}
		if known == nil {
			inv.keys.set(record.ShapeKey(s.Tree, s.Fingerprint), record.EncodeShape(&x.Shapes[i]))
		}
	}
	for part, v := range x.Parts {
		inv.keys.set(record.PartKey(x.Owner, part), record.EncodePart(v))
		inv.keys.set(record.ResidentKey(x.Owner), nil)
	}
	x.State.Shift(inv.world.Clock - x.Clock)
	inv.adoptPresence(&x.State.Presence)
	x.State.Broadcast, x.State.Due, x.State.Aside = inv.world.Broadcasts, 0, 0
	x.State.Migrated = inv.history.note(&inv.keys, inv.catalog.versionsByName(x.Migrated)).savedID()
	inv.keys.set(record.OwnerKey(x.Owner), record.EncodeOwner(&x.State))

	if o, err = inv.load(x.Owner, staying); err != nil {
		return "", err
	}
	inv.markDirty(o)
	inv.listPlayer(o)
	inv.indexTimers(o)
	inv.step.begin(o, 0, inv.world.Clock)
	for _, in := range o.trees {
		inv.noteShape(in.tree)
		inv.step.relisten(&record.Tree{}, in)
	}
	return x.Owner, inv.wake(x.Owner)
}

// parseExport trusts nothing, since people edit exports.
func (inv *World) parseExport(exported []byte, as events.Owner) (*export, error) {
	var x export
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(exported, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&x)
	switch {
	case x.Format > record.FormatVersion:
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d", x.Format, record.FormatVersion)
	case err != nil:
		return nil, err
	case x.Format < 1 || decoder.More():
		return nil, errors.New("it is not one exported owner")
	}
	if x.Owner = cmp.Or(as, x.Owner); !inv.post.Holds(x.Owner) {
		return nil, errors.New("it names more than one owner") // since a host reads the name to route it
	}
	errs := []error{x.Owner.Validate(), tidy(x.State.Vars), inClock(x.Clock, abs(x.State.Presence.Since), x.State.Presence.Played)}
	errs = append(errs, checkPresence(x.State.Presence))
	slices.SortFunc(x.State.Finished, func(a, b record.Finished) int { return cmp.Compare(a.Tree, b.Tree) })
	for _, s := range x.Shapes {
		_, err := newShape(s)
		errs = append(errs, err, events.ValidateName(s.Tree))
	}
	for part := range x.Parts {
		if len(part) > events.MaxNameBytes || x.Parts[part].IsNil() {
			errs = append(errs, fmt.Errorf("part %.64q is null, or has too long a name", part))
		}
	}
	seen := map[string]bool{}
	for i := range x.State.Trees {
		t := &x.State.Trees[i]
		if err := inv.checkImported(t); err != nil || seen[t.Name] {
			errs = append(errs, fmt.Errorf("tree %.64q: %w", t.Name, cmp.Or(err, errors.New("is there twice"))))
		}
		seen[t.Name] = true
	}
	return &x, errors.Join(errs...)
}

func (inv *World) checkImported(saved *record.Tree) error {
	if len(saved.Nodes) < 2 || saved.Nodes[0].ID != "" || saved.Leaf < 0 || saved.Leaf >= len(saved.Nodes) {
		return errors.New("wants the root, whose id is empty, and the nodes that it waits at")
	}
	errs := []error{events.ValidateName(saved.Name), tidy(saved.Rewards), inClock(abs(saved.Since))}
	for _, n := range saved.Nodes {
		errs = append(errs, tidy(n.Board), n.State.Validate(), inClock(n.Timer.Due, n.Timer.Every, abs(n.Timer.Since)))
	}
	for _, e := range saved.Kept {
		errs = append(errs, events.ValidateName(e.Name), e.Data.Validate(), inClock(abs(e.At)))
	}
	// Loading takes a save of today's definition on trust, so it is checked here.
	if t := inv.catalog.byName[saved.Name]; errors.Join(errs...) == nil && t != nil && t.shape.Fingerprint == saved.Fingerprint {
		_, err := fit(newDraft(&owner{}, saved, t.shape), t)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// tidy sorts variables, and refuses those that could not have been stored.
func tidy(vs []record.Var) error {
	slices.SortFunc(vs, func(a, b record.Var) int { return cmp.Compare(a.Name, b.Name) })
	for i, v := range vs {
		if err := v.Value.Validate(); err != nil {
			return fmt.Errorf("variable %.64q: %w", v.Name, err)
		}
		if v.Value.IsNil() || i > 0 && v.Name == vs[i-1].Name {
			return fmt.Errorf("variable %.64q is null, or is there twice", v.Name)
		}
	}
	return nil
}

// abs is for a time in the past, which an earlier import may have put before the clock's start.
func abs(t int64) int64 { return max(t, -t) }

func inClock(times ...int64) error {
	for _, t := range times {
		if t < 0 || t > lastClock {
			return fmt.Errorf("the time %d is out of range", t)
		}
	}
	return nil
}
