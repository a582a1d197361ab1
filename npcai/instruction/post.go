package instruction

import (
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// Activity matches while the NPC's schedule has it at one of Activities.
type Activity struct {
	Activities []string `role:"required"`
}

func (s Activity) CompileSensor(*Compiler) func(*Tick) bool {
	activities := slices.Clone(s.Activities)
	return func(t *Tick) bool { return slices.Contains(activities, t.Activity()) }
}

// KeepPost walks to where the NPC's schedule or formation wants it, and is done while it is there. After
// another motion, it goes back only from farther off than Range.
type KeepPost struct{ Range float64 }

func (m KeepPost) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.distance("Range", m.Range)
	return func(t *Tick) (npcai.Intent, bool) {
		if t.GoToPost(m.Range) {
			return t.BodyIntent(), false
		}
		return npcai.Intent{}, true
	}
}
