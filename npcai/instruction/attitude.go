package instruction

import (
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

const (
	// maxOverrides bounds the size of the save.
	maxOverrides = 64
	// renewalStep is the least by which an override is lengthened, so that one which runs at every think does
	// not cause a write at each.
	renewalStep = time.Second
)

// An override is an attitude that the NPC sees in one entity for a time.
type override struct {
	Attitude npcai.Attitude `json:"attitude"`
	Until    time.Duration  `json:"until"`
}

// Attitude is [npcai.NPC.Attitude], unless [OverrideAttitude] has put another in its place.
func (t *Tick) Attitude(e *npcai.Entity) npcai.Attitude {
	if o, overridden := t.mind.readExtra().Attitudes[e.ID]; overridden {
		return o.Attitude
	}
	return t.NPC.Attitude(e)
}

// expireOverrides begins a think.
func (t *Tick) expireOverrides(x *extraState) {
	for id, o := range x.Attitudes {
		if t.reached(o.Until) {
			delete(x.Attitudes, id)
			t.Touch()
		}
	}
}

// OverrideAttitude has the role's parts take the subject to have an attitude, for Duration seconds.
type OverrideAttitude struct {
	Attitude npcai.Attitude `role:"required"`
	Duration float64
}

// NewOverrideAttitude lasts for ten seconds.
func NewOverrideAttitude(attitude npcai.Attitude) *OverrideAttitude {
	return &OverrideAttitude{Attitude: attitude, Duration: 10}
}

func (a OverrideAttitude) CompileAction(c *Compiler) func(*Tick) bool {
	c.positive("Duration", a.Duration, maxSeconds)
	attitude := c.attitude("Attitude", a.Attitude)
	return func(t *Tick) bool {
		e, all := t.Subject(), t.mind.readExtra().Attitudes
		if e == nil {
			return true
		}
		t.steadyUntil = 0 // A later think may renew it.
		next := override{attitude, t.Now() + seconds(a.Duration)}
		last, renews := all[e.ID]
		if (renews || len(all) < maxOverrides) && (last.Attitude != attitude || (next.Until-last.Until).Abs() >= renewalStep) {
			put(&t.mind.editExtra().Attitudes, e.ID, next)
			t.Touch()
		}
		return true
	}
}

// attitude returns an attitude as the zone spells it.
func (c *Compiler) attitude(field string, a npcai.Attitude) npcai.Attitude {
	if err := a.UnmarshalText([]byte(a)); err != nil {
		c.Refuse(field, err)
	}
	return a
}
