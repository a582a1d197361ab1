package patch

import (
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
	return &Patcher{History: history, catalog: c, keys: keys, logger: logger, shapes: map[revision]*catalog.Shape{}}, err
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
func (p *Patcher) Rebuild(name events.Owner, saved *record.Owner, report func(Result)) (o *state.Owner, plans []Plan, changed bool, err error) {
	o = state.NewOwner(name, saved)
	changed = followRenames(p.catalog, o)
	if o.Migrated, err = p.versionsOf(saved.Migrated); err != nil {
		return nil, nil, false, err
	}
	changed = p.migrateOwner(o, saved.Trees, report) || changed
	for i := range saved.Trees {
		t := &saved.Trees[i]
		if in := state.RestoreUnchanged(p.catalog, t); in != nil && !saved.IsAside(i) {
			o.Add(in)
			continue
		}
		name := p.catalog.Successor(t.Name)
		taken := name != t.Name && slices.ContainsFunc(saved.Trees, func(u record.Tree) bool { return u.Name == name })
		plan, err := p.Plan(o, t, name, taken)
		if err != nil {
			return nil, nil, false, err
		}
		plan.WasAside = saved.IsAside(i)
		plans = append(plans, plan)
	}
	p.noteMigrated(o)
	return o, plans, changed, nil
}
