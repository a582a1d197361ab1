package npcai

import (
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

// A pushedMind runs for a time in place of an NPC's own.
type pushedMind struct {
	boundMind
	until  time.Duration
	caster string
	// lost is how much of the push an outage took up.
	lost time.Duration
	// backlog waits for the NPC's own mind: first its threat list, then the events that it has missed.
	backlog []backlogEntry
}

// A backlogEntry is an entry of a threat list or, if it has a Name, an event with its source and
// amount in the Threat.
type backlogEntry struct {
	Threat
	Name   string      `json:"name,omitempty"`
	Target string      `json:"target,omitempty"`
	Data   events.Body `json:"data,omitempty"`
}

func (b backlogEntry) isEvent() bool    { return b.Name != "" }
func (b backlogEntry) addsThreat() bool { return b.Name == Attacked || b.Name == Provoked }

// event makes the data afresh, since one entry may be the sum of many attacks.
func (b backlogEntry) event() Event {
	e := Event{Name: b.Name, Source: b.ID, Target: b.Target, Amount: b.Base, Data: b.Data}
	switch b.Name { // Strings and numbers always encode.
	case Attacked:
		e.Data, _ = events.Data{"target": b.Target, "attacker": b.ID, "damage": b.Base}.Body()
	case Provoked:
		e.Data, _ = events.Data{"npc": b.Target, "source": b.ID, "amount": b.Base}.Body()
	}
	return e
}

// deferEvent keeps an event for the NPC's own mind, if the event has a lasting effect.
func (p *pushedMind) deferEvent(n *NPC, e Event) {
	missed := backlogEntry{Threat: Threat{e.Source, e.Amount}, Name: e.Name, Target: e.Target}
	switch {
	case e.Custom:
		return
	case e.Name == Resumed:
		p.lost += time.Duration(e.Amount)
		n.Touch()
		return
	case e.Name == PetOrder:
		missed.Data = e.Data
	case e.Name == Passive: // Whatever else the game put in it is left out.
		missed.Data, _ = events.Data{"npc": e.Target, "on": e.Data.Is("on", events.Bool(true))}.Body()
	case e.Name == Taunted || e.Name == Wiped || e.Name == Evade: // The entry holds all that they say.
	case !missed.addsThreat() || e.Source == n.body.ID:
		return
	}
	n.Touch()
	kept := p.backlog
	// Attacks and provocations add up, but not across a pet's order, which may change what they mean.
	for i := len(kept) - 1; i >= 0 && kept[i].addsThreat(); i-- {
		if k := &kept[i]; k.Name == e.Name && k.ID == e.Source && k.Target == e.Target {
			k.Base = min(max(k.Base+e.Amount, -maxThreat), maxThreat)
			return
		}
	}
	kept = append(kept, missed)
	if first := slices.IndexFunc(kept, backlogEntry.isEvent); len(kept)-first > maxMissed {
		// The oldest attack or provocation makes room, or else the oldest event of this name.
		drop := slices.IndexFunc(kept, backlogEntry.addsThreat)
		if drop < 0 {
			drop = slices.IndexFunc(kept[:len(kept)-1], func(b backlogEntry) bool { return b.Name == e.Name })
		}
		drop = max(drop, first)
		kept = slices.Delete(kept, drop, drop+1)
	}
	p.backlog = kept
}

// holdsThreats reports whether the NPC's own mind was in a fight when p was pushed. p may be nil.
func (p *pushedMind) holdsThreats() bool {
	return p != nil && len(p.backlog) > 0 && !p.backlog[0].isEvent()
}

// Pushed reports whether the brain in charge is a pushed one.
func (n *NPC) Pushed() bool { return n.pushed != nil }

// Caster returns the id of the entity that pushed the brain in charge, or "".
func (n *NPC) Caster() string {
	if n.pushed == nil {
		return ""
	}
	return n.pushed.caster
}

// push handles brain.push.
func (p *population) push(f *fieldReader) error {
	z := p.zone
	n, name := p.named(f), required[string](f, "brain")
	seconds, caster := required[float64](f, "seconds"), optional[string](f, "caster")
	brain := z.brains[name]
	switch {
	case f.err != nil:
		return f.err
	case brain == nil:
		return fmt.Errorf("unknown brain %.64q", name)
	case seconds <= 0 || seconds > maxPushSeconds:
		return fmt.Errorf(`field "seconds" is %g: want more than 0, up to %g`, seconds, maxPushSeconds)
	case len(caster) > maxIDBytes:
		return checkID(caster)
	case n.dead:
		return nil
	}
	mind, err := p.newMind(brain)
	if err != nil {
		return err
	}
	if p.pop(n); n.evading() {
		return nil
	}
	next := &pushedMind{boundMind: mind, until: z.now + time.Duration(seconds*float64(time.Second)), caster: caster}
	for _, t := range n.threats {
		next.backlog = append(next.backlog, backlogEntry{Threat: t})
	}
	n.clearActivity()
	n.pushed, p.pushed[n] = next, struct{}{}
	z.minds.handle(n, Event{Name: Spawned, Source: caster, Target: n.body.ID, Data: f.Data})
	n.Wake()
	return nil
}

// pop ends an NPC's pushed mind, if it has one, and gives its own mind the backlog.
func (p *population) pop(n *NPC) {
	if n.pushed == nil {
		return
	}
	z := p.zone
	z.minds.handle(n, Event{Name: Removed, Target: n.body.ID})
	kept := slices.DeleteFunc(n.pushed.backlog, func(b backlogEntry) bool {
		return b.ID != "" && !z.sync.Paused && !z.entities.byID[b.ID].Alive()
	})
	resumed := Event{Name: Resumed, Target: n.body.ID, Amount: int64(n.pushed.lost)}
	n.clearActivity()
	n.pushed = nil
	delete(p.pushed, n)
	for ; len(kept) > 0 && !kept[0].isEvent(); kept = kept[1:] {
		n.AddThreat(kept[0].ID, kept[0].Base)
	}
	z.minds.handle(n, resumed)
	for _, b := range kept {
		z.minds.handle(n, b.event())
	}
}
