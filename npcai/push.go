package npcai

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const maxPushSeconds = 1e7

// pushed is a brain that runs for a time in place of an NPC's own.
type pushed struct {
	thinker
	until  time.Duration
	caster string
	// threats are those of its own brain, put by until that resumes.
	threats []Threat
}

// Caster returns who pushed the brain in charge, or "".
func (n *NPC) Caster() string {
	if n.pushed == nil {
		return ""
	}
	return n.pushed.caster
}

func (z *zone) push(e events.Event) error {
	n, errNPC := z.named(e)
	name, errName := events.Field[string](e.Data, "brain")
	seconds, errSeconds := events.Field[float64](e.Data, "seconds")
	caster, errCaster := events.FieldOr(e.Data, "caster", "")
	brain := z.brains[name]
	switch err := cmp.Or(errNPC, errName, errSeconds, errCaster); {
	case err != nil:
		return err
	case brain == nil:
		return fmt.Errorf("unknown brain %.64q", name)
	case seconds <= 0 || seconds > maxPushSeconds:
		return fmt.Errorf(`field "seconds" is %g: want more than 0, up to %g`, seconds, maxPushSeconds)
	case len(caster) > maxIDBytes:
		return checkID(caster)
	case n.dead:
		return nil
	}
	if n.pushed != nil {
		z.pop(n)
	}
	p := &pushed{
		thinker: thinker{brain, brain.NewMind()},
		until:   z.now + time.Duration(seconds*float64(time.Second)),
		caster:  caster,
		threats: slices.Clone(n.threats),
	}
	n.standDown()
	n.pushed = p
	z.handle(n, Event{Name: Spawned, Source: caster, Target: n.body.ID, Data: e.Data})
	n.Wake()
	return nil
}

func (z *zone) pop(n *NPC) {
	z.handle(n, Event{Name: Removed, Target: n.body.ID})
	threats := n.pushed.threats
	n.standDown()
	n.pushed = nil
	for _, t := range threats {
		if z.holding || z.entities[t.ID].Alive() {
			n.AddThreat(t.ID, t.Base)
		}
	}
	z.handle(n, Event{Name: Resumed, Target: n.body.ID})
}

// standDown leaves nothing of one brain's doing to the next.
func (n *NPC) standDown() {
	n.Calm()
	n.Stop()
	n.SetHead(Intent{})
	n.Touch()
}
