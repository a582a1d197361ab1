package world

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist/record"
)

// waitsAt returns the id of the innermost node that a save waits at, on its first
// running branch.
func waitsAt(saved *record.Tree) string { return saved.Nodes[min(saved.Leaf, len(saved.Nodes)-1)].ID }

func (inv *World) notePatched(p patch.Result) {
	if inv.onPatched != nil {
		inv.onPatched(p)
	}
}

// Migrate patches up to limit saved owners after the given one, as loading them
// would, and calls each for every running tree. It fires no timer. It returns the
// owner to go on after, or "" at the end, and the commands that it has added to the batch.
func (inv *World) Migrate(after events.Owner, limit int, each func(patch.Result)) (next events.Owner, sent []events.Command, err error) {
	earlier := len(inv.commands)
	found, err := inv.keys.scan(record.OwnerKey(after)+"\x00", record.End(record.OwnerPrefix), limit)
	if err != nil {
		return "", nil, err
	}
	for _, saved := range found {
		next = events.Owner(saved.Key[len(record.OwnerPrefix):])
		if err := inv.migrate(next, saved.Value, each); err != nil {
			return "", nil, fmt.Errorf("migrate %s: %w", next, err)
		}
	}
	if len(found) < limit {
		next = ""
	}
	// Last, so that a message does not load, and so patch, an owner yet to be counted.
	err = inv.deliverMail()
	return next, slices.Clone(inv.commands[earlier:]), err
}

func (inv *World) migrate(name events.Owner, data []byte, each func(patch.Result)) error {
	saved, err := record.DecodeOwner(data)
	if err != nil {
		return err
	}
	o := inv.owners[name]
	for i := range saved.Trees {
		// An owner in memory has been patched already. Loading reports the rest.
		switch t := &saved.Trees[i]; {
		case o != nil && slices.ContainsFunc(o.aside(), func(a record.Tree) bool { return a.Name == t.Name }):
			reason, err := inv.keys.get(record.AsideKey(name, t.Name))
			if err != nil {
				return err
			}
			each(patch.Result{Tree: t.Name, Node: waitsAt(t), Outcome: patch.Stuck, Reason: string(reason)})
		case o != nil || !saved.IsAside(i) && inv.catalog.unchanged(t) != nil:
			each(patch.Result{Tree: t.Name, Node: waitsAt(t), Outcome: patch.Unchanged})
		}
	}
	inv.onPatched = each
	defer func() { inv.onPatched = nil }()
	if o, err = inv.load(name, passing); err != nil || o.lodging() == nil {
		return err
	}
	for p, parts := range o.lodging().fits {
		for range parts {
			each(p)
		}
	}
	return nil
}

// retryAside loads some of the owners that had a save set aside before this start,
// since today's definitions may fit it, and returns how many.
func (inv *World) retryAside(limit int) (int, error) {
	end := record.End(record.AsidePrefix)
	listed, err := inv.keys.scan(inv.asideFrom, end, limit)
	if err != nil || len(listed) == 0 {
		inv.asideFrom = end
		return 0, err
	}
	for _, l := range listed {
		name, _ := record.ParseAsideKey(l.Key)
		if err := inv.wake(name); err != nil {
			return 0, err
		}
	}
	inv.asideFrom = after(listed[len(listed)-1].Key)
	return len(listed), nil
}

// Shapes returns the structure of every tree, for a manifest.
func (inv *World) Shapes() []record.Shape {
	shapes := make([]record.Shape, len(inv.catalog.trees))
	for i, t := range inv.catalog.trees {
		shapes[i] = t.shape.Shape
	}
	slices.SortFunc(shapes, func(a, b record.Shape) int { return strings.Compare(a.Tree, b.Tree) })
	return shapes
}

// Breaks returns, by the id of the node, why a save of an earlier shape that waits
// there would be set aside. It tries each node with the other branches of any parallel
// node ended, with no variable set and no reward paid.
func (inv *World) Breaks(earlier record.Shape) (map[string]error, error) {
	was, err := newShape(earlier)
	if err != nil {
		return nil, err
	}
	// A container that can hold a count or a deadline is tried with one.
	states := map[string]events.Value{}
	if t := inv.catalog.byName[inv.catalog.successor(was.Tree)]; t != nil {
		for i := range t.nodes {
			if n := &t.nodes[i]; n.Keeps || n.updater != nil {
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
		for up := at; up != 0; up = was.parent[up] {
			if above := was.Nodes[up]; above.ID != "" {
				saved.Nodes = append(saved.Nodes, record.Node{ID: above.ID, Kind: above.Kind, State: states[above.Kind]})
			}
		}
		saved.Nodes = append(saved.Nodes, record.Node{})
		slices.Reverse(saved.Nodes)
		if _, err := inv.catalog.refit(&owner{name: events.MainWorld}, &saved, inv.catalog.successor(was.Tree), was); err != nil {
			breaks[n.ID] = err
		}
	}
	return breaks, nil
}
