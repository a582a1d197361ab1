package npcai

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestMain fixes rapid's seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestTheGridFindsWhatAScanWould(t *testing.T) {
	// Whole numbers fall on the edges of cells and ranges.
	coordinate := rapid.OneOf(
		rapid.Map(rapid.IntRange(-20, 20), func(i int) float64 { return float64(i) }),
		rapid.Map(rapid.IntRange(-40000, 40000), func(i int) float64 { return float64(i) / 8 }),
		rapid.SampledFrom([]float64{-MaxCoordinate, MaxCoordinate}))
	point := rapid.Custom(func(t *rapid.T) Vec {
		return Vec{coordinate.Draw(t, "x"), coordinate.Draw(t, "y"), float64(rapid.IntRange(0, 1).Draw(t, "z"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		var g grid
		all, id := map[string]*Entity{}, rapid.StringMatching("[a-p]")
		t.Repeat(map[string]func(*rapid.T){
			"place": func(t *rapid.T) {
				name, to := id.Draw(t, "id"), point.Draw(t, "to")
				if e := all[name]; e != nil {
					from := e.Pos
					e.Pos = to
					g.moved(e, from)
				} else {
					all[name] = &Entity{ID: name, Pos: to}
					g.add(all[name])
				}
			},
			"remove": func(t *rapid.T) {
				if name := id.Draw(t, "id"); all[name] != nil {
					g.remove(all[name])
					delete(all, name)
				}
			},
			"look": func(t *rapid.T) {
				from, radius := point.Draw(t, "from"), coordinate.Draw(t, "radius")*float64(rapid.IntRange(1, 5).Draw(t, "times"))
				var want, got []string
				for name, e := range all {
					if x, y, z := e.Pos.X-from.X, e.Pos.Y-from.Y, e.Pos.Z-from.Z; radius >= 0 && x*x+y*y+z*z <= radius*radius {
						want = append(want, name)
					}
				}
				g.within(from, radius, func(e *Entity) bool { got = append(got, e.ID); return true })
				require.ElementsMatch(t, want, got)
			},
		})
	})
}
