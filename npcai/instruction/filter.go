package instruction

import (
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// Attitude passes an entity whose stance toward the NPC is one of these.
type Attitude struct {
	Attitudes []npcai.Attitude `role:"required"`
}

// CompileFilter implements [Filter].
func (f Attitude) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	attitudes := each("Attitudes", f.Attitudes, func(field string, a npcai.Attitude) npcai.Attitude {
		if err := a.UnmarshalText([]byte(a)); err != nil {
			c.Refuse(field, err)
		}
		return a
	})
	return func(t *Tick, e *npcai.Entity) bool { return slices.Contains(attitudes, t.Attitude(e)) }
}

// LineOfSight passes an entity that the game says the NPC can see. List it last, so
// that the game is asked only about those that pass the other filters.
type LineOfSight struct{}

// CompileFilter implements [Filter].
func (LineOfSight) CompileFilter(*Compiler) func(*Tick, *npcai.Entity) bool {
	return func(t *Tick, e *npcai.Entity) bool { return t.Sees(e) }
}

// NPCGroup passes an entity by its group. It takes exactly one of its lists.
type NPCGroup struct{ IncludeGroups, ExcludeGroups []string }

// CompileFilter implements [Filter].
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

// CompileFilter implements [Filter].
func (f NotFilter) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	passes := c.filter("Filter", f.Filter)
	return func(t *Tick, e *npcai.Entity) bool { return !passes(t, e) }
}
