package npcai

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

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
				if e := all[id.Draw(t, "id")]; e != nil {
					g.remove(e)
					delete(all, e.ID)
				}
			},
			"look": func(t *rapid.T) {
				from, radius := point.Draw(t, "from"), coordinate.Draw(t, "radius")*float64(rapid.IntRange(1, 5).Draw(t, "times"))
				var want, got []string
				for e := range maps.Values(all) {
					if gap := e.Pos.Sub(from); radius >= 0 && gap.Dot(gap) <= radius*radius {
						want = append(want, e.ID)
					}
				}
				g.within(from, radius, func(e *Entity) bool { got = append(got, e.ID); return true })
				require.ElementsMatch(t, want, got)
			},
		})
	})
}

func TestTheQueueGivesTurnsInSortedOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q agenda
		var model []int // a time, then one digit of id
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, key := range rapid.SliceOf(rapid.IntRange(0, 299)).Draw(t, "turns") {
					q.add(turn{time.Duration(key/10) * time.Millisecond, &NPC{body: Entity{ID: strconv.Itoa(key % 10)}}})
					model = append(model, key)
				}
			},
			"take": func(t *rapid.T) {
				slices.Sort(model)
				for range rapid.IntRange(0, len(model)).Draw(t, "count") {
					got := q.take()
					require.EqualValues(t, model[0]/10, got.at.Milliseconds())
					require.Equal(t, strconv.Itoa(model[0]%10), got.npc.body.ID)
					model = model[1:]
				}
				_, planned := q.next()
				require.Equal(t, len(model) > 0, planned)
			},
		})
	})
}
