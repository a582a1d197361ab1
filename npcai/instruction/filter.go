package instruction

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/npcai"
)

// Attitude passes an entity whose stance toward the NPC is one of these.
type Attitude struct {
	Attitudes []npcai.Attitude `role:"required"`
}

func (f Attitude) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	attitudes := each("Attitudes", f.Attitudes, c.attitude)
	return func(t *Tick, e *npcai.Entity) bool { return slices.Contains(attitudes, t.Attitude(e)) }
}

// LineOfSight passes an entity that the game says the NPC can see. List it last, so
// that the game is asked only about those that pass the other filters.
type LineOfSight struct{}

func (LineOfSight) CompileFilter(*Compiler) func(*Tick, *npcai.Entity) bool {
	return func(t *Tick, e *npcai.Entity) bool { return t.Sees(e) }
}

// NPCGroup passes an entity by its group. It takes exactly one of its lists.
type NPCGroup struct{ IncludeGroups, ExcludeGroups []string }

func (f NPCGroup) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	include, groups := len(f.IncludeGroups) > 0, slices.Concat(f.IncludeGroups, f.ExcludeGroups)
	if include == (len(f.ExcludeGroups) > 0) {
		c.Refuse("", errors.New("needs exactly one of IncludeGroups and ExcludeGroups"))
	}
	return func(_ *Tick, e *npcai.Entity) bool { return slices.Contains(groups, e.Group) == include }
}

// NotFilter is the filter Not, which passes what its own does not.
type NotFilter struct {
	Filter Filter `role:"required"`
}

func (f NotFilter) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	passes := c.filter("Filter", f.Filter)
	return func(t *Tick, e *npcai.Entity) bool { return !passes(t, e) }
}

// AndFilter is the filter And, which passes what all of its own do.
type AndFilter struct {
	Filters []Filter `role:"required"`
}

func (f AndFilter) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	return c.Filters("Filters", f.Filters)
}

// OrFilter is the filter Or, which passes what any of its own does.
type OrFilter struct {
	Filters []Filter `role:"required"`
}

func (f OrFilter) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	tests := each("Filters", f.Filters, c.filter)
	return func(t *Tick, e *npcai.Entity) bool {
		return slices.ContainsFunc(tests, func(passes func(*Tick, *npcai.Entity) bool) bool { return passes(t, e) })
	}
}

const radiansPerDegree = math.Pi / 180

// facing returns the way that an entity faces: its fact "facing", or else its velocity. Zero means unknown.
func facing(e *npcai.Entity) npcai.Vec {
	if way, told := asPlace(e.Facts["facing"]); told {
		return way
	}
	return e.Vel
}

// faces reports whether a point is within an angle of view, in degrees from edge to edge. Heights count only in
// a cone. An entity whose facing is unknown faces all ways.
func faces(e *npcai.Entity, at npcai.Vec, angle float64, cone bool) bool {
	way, line := facing(e), at.Sub(e.Pos)
	if !cone {
		way.Z, line.Z = 0, 0
	}
	return angle == 0 || angle == 360 || way.Dot(line) >= math.Cos(angle/2*radiansPerDegree)*way.Len()*line.Len()
}

// ViewSector passes an entity within an angle that is centred on the way the NPC faces. Zero is all round.
type ViewSector struct{ ViewSector float64 }

func (f ViewSector) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	c.number("ViewSector", f.ViewSector, 360)
	return func(t *Tick, e *npcai.Entity) bool { return faces(t.Body(), e.Pos, f.ViewSector, false) }
}

// SpotsMe passes an entity that has the NPC within its ViewAngle.
type SpotsMe struct {
	ViewAngle float64
	// ViewTest is View_Sector, which ignores heights and is the default, View_Cone or None.
	ViewTest        string
	TestLineOfSight bool
}

// NewSpotsMe wants a clear line, within a view of 90 degrees.
func NewSpotsMe() *SpotsMe { return &SpotsMe{ViewAngle: 90, TestLineOfSight: true} }

func (f SpotsMe) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	c.number("ViewAngle", f.ViewAngle, 360)
	test := c.word("ViewTest", f.ViewTest, "View_Sector", "View_Cone", "None")
	return func(t *Tick, e *npcai.Entity) bool {
		return (test == "None" || faces(e, t.Body().Pos, f.ViewAngle, test == "View_Cone")) && (!f.TestLineOfSight || t.Sees(e))
	}
}

// word returns the one of some words that a text is, in any case and with or without underscores. An empty
// text is the first.
func (c *Compiler) word(field, text string, words ...string) string {
	for _, word := range words {
		if text == "" || strings.EqualFold(strings.ReplaceAll(text, "_", ""), strings.ReplaceAll(word, "_", "")) {
			return word
		}
	}
	c.Refuse(field, fmt.Errorf("is %.64q: want one of %s", text, strings.Join(words, ", ")))
	return ""
}

// HeightDifference passes an entity whose height above the NPC is within a range.
type HeightDifference struct {
	HeightDifference [2]float64 `role:"required"`
}

func (f HeightDifference) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	c.span("HeightDifference", f.HeightDifference, -math.MaxFloat64, math.MaxFloat64)
	return func(t *Tick, e *npcai.Entity) bool { return inSpan(e.Pos.Z-t.Body().Pos.Z, f.HeightDifference) }
}

func inSpan(x float64, r [2]float64) bool { return x >= r[0] && x <= r[1] }

// Stat passes an entity if one of its stats, divided by another, is within ValueRange. The Value of Health is
// the entity's health, and that of any other stat is the fact of its name. A Min or a Max is a fact such as
// "StaminaMax", and is 0 or 1 without one.
type Stat struct {
	Stat string `role:"required"`
	// StatTarget is Value, which is the default, Min or Max.
	StatTarget string
	// RelativeTo is the stat to divide by. The default is Stat.
	RelativeTo string
	// RelativeToTarget is Max, which is the default, Min or Value.
	RelativeToTarget string
	ValueRange       [2]float64 `role:"required"`
}

func (f Stat) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	c.span("ValueRange", f.ValueRange, -math.MaxFloat64, math.MaxFloat64)
	value := readStat(f.Stat, c.word("StatTarget", f.StatTarget, "Value", "Min", "Max"))
	whole := readStat(cmp.Or(f.RelativeTo, f.Stat), c.word("RelativeToTarget", f.RelativeToTarget, "Max", "Min", "Value"))
	return func(_ *Tick, e *npcai.Entity) bool { return inSpan(value(e)/whole(e), f.ValueRange) }
}

func readStat(stat, target string) func(*npcai.Entity) float64 {
	fact := stat + strings.TrimPrefix(target, "Value")
	if fact == "Health" {
		most := readStat(stat, "Max")
		return func(e *npcai.Entity) float64 { return e.Health * most(e) }
	}
	return func(e *npcai.Entity) float64 {
		if v := e.Facts[fact]; isNumber(v) || target != "Max" {
			return v.Float()
		}
		return 1
	}
}
