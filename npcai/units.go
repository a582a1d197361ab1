package npcai

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// DefaultUnitsPerMetre is the scale that the default distances of zones and threat brains suppose.
const DefaultUnitsPerMetre = 32

const leastUnitsPerMetre, mostUnitsPerMetre = 0.01, 10000.0

// Scale converts a distance from [DefaultUnitsPerMetre] to the game's units.
func (s Settings) Scale(distance float64) float64 {
	return distance * (s.unitsPerMetre() / DefaultUnitsPerMetre)
}

func (s Settings) unitsPerMetre() float64 { return cmp.Or(s.UnitsPerMetre, DefaultUnitsPerMetre) }

// checkUnits refuses a brain that was made for another scale, since nothing else would show the mistake before play.
func (x *extension) checkUnits() (err error) {
	want := x.settings.unitsPerMetre()
	for _, name := range slices.Sorted(maps.Keys(x.brains)) {
		if has := x.brains[name].UnitsPerMetre; has != 0 && has != want {
			err = errors.Join(err, fmt.Errorf("brain %s: its distances are at %g units to a metre, and the zones' at %g: "+
				"list one npcai.Settings among the definitions, and make the brain with In(settings)", name, has, want))
		}
	}
	return err
}
