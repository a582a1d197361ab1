package threat

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// In returns the brain with all its distances converted to the UnitsPerMetre of the settings. Call it on
// a variant before you change any field, and then give your own distances in the game's units.
func (b Brain) In(settings npcai.Settings) Brain {
	was := b.unitsPerMetre()
	b.units = settings.UnitsPerMetre
	factor := b.unitsPerMetre() / was
	for _, distance := range []*float64{
		&b.Aggro.Range, &b.Aggro.MaxRange, &b.List.FullWithin, &b.List.ThirdEvery, &b.List.Range, &b.Friends.CallRange,
		&b.Walk.NearSpawn, &b.Walk.RoamRadius, &b.Flee.Distance, &b.Flee.Range, &b.Service.FollowDistance, &b.Service.Leash,
		&b.Leash.Distance, &b.Leash.Area, &b.Margins.Within, &b.Retreat.Distance,
	} {
		*distance *= factor
	}
	b.Defensive, b.Offensive = scaleSpells(b.Defensive, factor), scaleSpells(b.Offensive, factor)
	return b
}

func (b Brain) unitsPerMetre() float64 { return cmp.Or(b.units, npcai.DefaultUnitsPerMetre) }

func scaleSpells(spells []Spell, factor float64) []Spell {
	spells = slices.Clone(spells)
	for i := range spells {
		spells[i].Range *= factor
	}
	return spells
}
