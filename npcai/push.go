package npcai

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	maxPushSeconds = 1e7
	// maxMissed bounds the events that are kept for an NPC's own brain.
	maxMissed = 128
)

// pushed is a brain that runs for a time in place of an NPC's own.
type pushed struct {
	thinker
	until  time.Duration
	caster string
	// threats are those of its own brain and then the events that it has missed, put by
	// until it resumes.
	threats []putBy
}

// putBy is an entry of a threat list or, if it has a Name, an event with its source
// and amount in the Threat.
type putBy struct {
	Threat
	Name   string      `json:"name,omitempty"`
	Target string      `json:"target,omitempty"`
	Data   events.Body `json:"data,omitempty"`
}

func (p putBy) isEvent() bool { return p.Name != "" }
func (p putBy) isBlow() bool  { return p.Name == Attacked || p.Name == Provoked }

// event makes the data afresh, since a blow may be the sum of many.
func (p putBy) event() Event {
	e := Event{Name: p.Name, Source: p.ID, Target: p.Target, Amount: p.Base, Data: p.Data}
	switch p.Name { // strings and numbers always encode
	case Attacked:
		e.Data, _ = events.Data{"target": p.Target, "attacker": p.ID, "damage": p.Base}.Body()
	case Provoked:
		e.Data, _ = events.Data{"npc": p.Target, "source": p.ID, "amount": p.Base}.Body()
	}
	return e
}

// keep puts an event by for the NPC's own brain, if it is one of lasting effect.
func (n *NPC) keep(e Event) {
	missed := putBy{Threat: Threat{e.Source, e.Amount}, Name: e.Name, Target: e.Target}
	switch {
	case e.Name == PetOrder:
		missed.Data = e.Data
	case e.Name == Passive: // without whatever else the game put in it
		missed.Data, _ = events.Data{"npc": e.Target, "on": e.Data.Is("on", events.Bool(true))}.Body()
	case !missed.isBlow() || e.Source == n.body.ID:
		return
	}
	n.Touch()
	kept := n.pushed.threats
	// Blows add up, but not across an order, which may change what they mean.
	for i := len(kept) - 1; i >= 0 && kept[i].isBlow(); i-- {
		if k := &kept[i]; k.Name == e.Name && k.ID == e.Source && k.Target == e.Target {
			k.Base = min(max(k.Base+e.Amount, -maxThreat), maxThreat)
			return
		}
	}
	kept = append(kept, missed)
	if first := slices.IndexFunc(kept, putBy.isEvent); len(kept)-first > maxMissed {
		// The oldest blow makes room, or with none the oldest order of this kind.
		drop := slices.IndexFunc(kept, putBy.isBlow)
		if drop < 0 {
			drop = slices.IndexFunc(kept[:len(kept)-1], func(p putBy) bool { return p.Name == e.Name })
		}
		drop = max(drop, first)
		kept = slices.Delete(kept, drop, drop+1)
	}
	n.pushed.threats = kept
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
	next, err := brain.newThinker()
	if err != nil {
		return z.refuseMind(brain, err)
	}
	if n.pushed != nil {
		z.pop(n)
	}
	p := &pushed{
		thinker: next,
		until:   z.now + time.Duration(seconds*float64(time.Second)),
		caster:  caster,
	}
	for _, t := range n.threats {
		p.threats = append(p.threats, putBy{Threat: t})
	}
	n.standDown()
	n.pushed = p
	z.handle(n, Event{Name: Spawned, Source: caster, Target: n.body.ID, Data: e.Data})
	n.Wake()
	return nil
}

func (z *zone) pop(n *NPC) {
	z.handle(n, Event{Name: Removed, Target: n.body.ID})
	kept := slices.DeleteFunc(n.pushed.threats, func(p putBy) bool {
		return p.ID != "" && !z.holding && !z.entities[p.ID].Alive()
	})
	n.standDown()
	n.pushed = nil
	for ; len(kept) > 0 && !kept[0].isEvent(); kept = kept[1:] {
		n.AddThreat(kept[0].ID, kept[0].Base)
	}
	z.handle(n, Event{Name: Resumed, Target: n.body.ID})
	for _, p := range kept {
		z.handle(n, p.event())
	}
}

// standDown leaves nothing of one brain's doing to the next.
func (n *NPC) standDown() {
	n.Calm()
	n.Stop()
	n.SetHead(Intent{})
	n.Touch()
}
