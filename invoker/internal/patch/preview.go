package patch

import (
	"log/slog"
	"maps"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// Preview returns what renames and migrations would make of an exported owner. It calls no node,
// and leaves the world and the export as they are.
func (p *Patcher) Preview(name events.Owner, exported *record.Owner, shapes []record.Shape, migrated []record.TreeVersion) (*state.Owner, error) {
	history := *p.History
	history.lists = maps.Clone(history.lists)
	scratch := Patcher{
		History: &history, Renames: p.Renames, catalog: p.catalog,
		keys: &keyspace.Keyspace{}, logger: slog.New(slog.DiscardHandler), shapes: map[revision]*catalog.Shape{},
	}
	for i, s := range shapes {
		scratch.keys.Set(record.ShapeKey(s.Tree, s.Fingerprint), record.EncodeShape(&shapes[i]))
	}
	for i, t := range exported.Trees {
		known, err := p.ShapeOf(&exported.Trees[i])
		if err != nil {
			return nil, err
		}
		scratch.shapes[revision{t.Name, t.Fingerprint}] = known
	}
	copied := *exported
	copied.Aside, copied.Migrated = 0, scratch.ImportVersions(migrated).SavedID()
	copied, err := record.DecodeOwner(record.EncodeOwner(&copied)) // Rebuild edits its slices
	if err != nil {
		return nil, err
	}
	o, _, _, err := scratch.Rebuild(name, &record.StoredOwner{Owner: copied}, func(Result) {})
	return o, err
}
