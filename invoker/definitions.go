package invoker

import (
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist/record"
)

// Outlines returns the registered trees in order of registration.
func (inv *Invoker) Outlines() []Outline { return inv.world().Outlines() }

// Warnings returns the flaws that registration found and did not refuse.
func (inv *Invoker) Warnings() []error { return slices.Clone(inv.world().Catalog().Warnings) }

// Shapes returns the structure of every tree, for a manifest.
func (inv *Invoker) Shapes() []record.Shape { return inv.world().Catalog().Shapes() }

// Breaks returns, by the id of the node, why a save of an earlier shape that waits there would
// be set aside. It tries each node with the other branches of any parallel node ended, with no
// variable set and no reward paid.
func (inv *Invoker) Breaks(earlier record.Shape) (map[string]error, error) {
	return patch.Breaks(inv.world().Catalog(), earlier)
}

// CheckMemories refuses the edits since some earlier shapes after which owners would have
// forgotten something, such as a reward that was paid under an id that has changed. New makes
// the same check against the shapes in a saved world.
func (inv *Invoker) CheckMemories(earlier []record.Shape) error {
	return patch.CheckMemories(inv.world().Catalog(), earlier)
}
