package world

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// Erase interrupts an owner's trees, so that they free what they hold, and then deletes
// all that is saved for it. A later event makes a new owner of that name.
func (inv *World) Erase(name events.Owner) error {
	if err := name.Validate(); err != nil {
		return &QueryError{Code: "bad_owner", Message: err.Error()}
	}
	o, err := inv.load(name, passing)
	if err != nil {
		return err
	}
	s := &inv.step
	s.begin(o, 0, inv.world.Clock)
	s.erasing = true
	for _, in := range o.trees {
		if !in.ended() {
			s.stop(in)
		}
	}
	s.runHooks(inv.catalog.erase)
	for i := range o.aside() {
		s.relisten(&o.rare.aside[i], nil)
		inv.keys.delete(record.AsideKey(name, o.rare.aside[i].Name))
	}
	s.end()
	s.erasing = false
	inv.unlistPlayer(o)

	var parts []string
	err = inv.keys.each(record.PartKey(name, ""), func(key string, _ []byte) error {
		parts = append(parts, key)
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range append(parts, record.ResidentKey(name), record.OwnerKey(name)) {
		inv.keys.delete(key)
	}
	delete(inv.owners, name)
	is := func(other *owner) bool { return other == o }
	inv.dirty, inv.passing = slices.DeleteFunc(inv.dirty, is), slices.DeleteFunc(inv.passing, is)
	inv.dropEvictedLodgers()

	// An answer to its last messages would bring it back.
	inv.erased = name
	defer func() { inv.erased = "" }()
	return inv.deliverMail()
}
