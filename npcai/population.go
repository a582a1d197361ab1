package npcai

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// firstThink is the span over which the first thinks of new NPCs are spread.
const firstThink = 500 * time.Millisecond

// A population holds the NPCs of a zone, and takes each from its spawn to its removal.
type population struct {
	zone *zone
	byID map[string]*NPC
	// foes holds, by an entity's id, the NPCs that have it as a target or threat. pets holds
	// those that have it as their master, and attackers counts those that have it as their target.
	foes, pets links
	attackers  map[string]int
	// pushed holds those that have a pushed brain.
	pushed map[*NPC]struct{}
	// summoners holds, by the id of a summoned body, the NPC that asked for it.
	summoners map[string]*NPC
	// retired holds the ids of NPCs whose brain is retired, until the game despawns them. It is not saved.
	retired map[string]bool
	// parallel counts those whose own brains are [Parallel].
	parallel int
	// byBrain counts them by the name of their own brain.
	byBrain map[string]int
}

// named returns the NPC that an event's "npc" field names. If there is none, f has the error.
func (p *population) named(f *fieldReader) *NPC {
	id := required[string](f, "npc")
	n := p.byID[id]
	if n == nil {
		f.check(fmt.Errorf("unknown npc %.64q", id))
	}
	return n
}

// all returns the NPCs in order of id, which is the same after a restore.
func (p *population) all() []*NPC { return slices.SortedFunc(maps.Values(p.byID), byID) }

func (p *population) spawn(f *fieldReader) error {
	z := p.zone
	id := f.id("npc")
	required[string](f, "brain")
	required[Vec](f, "pos")
	spawn, err := events.As[Spawn](f.Data.Value())
	if err := cmp.Or(f.err, withoutGoTypes(err), spawn.validate()); err != nil {
		return err
	}
	brain, sensed := z.brains[spawn.Brain], z.entities.byID[id]
	switch {
	case isReserved(id):
		return fmt.Errorf("an id may not begin with %q", reservedPart)
	case brain == nil:
		return fmt.Errorf("unknown brain %.64q", spawn.Brain)
	case sensed == nil && len(z.entities.byID) >= maxEntities:
		return fmt.Errorf("the zone holds %d entities", maxEntities)
	}
	own, err := p.newMind(brain)
	if err != nil {
		return err
	}

	if claimed := z.claims.summoned[id]; claimed != nil {
		spawn.Target = cmp.Or(spawn.Target, claimed.body.ID)
	}
	n := newNPC(z, id, spawn, own)
	if old := p.byID[id]; old != nil {
		p.remove(old)
		n.assigned = old.assigned.afterRespawn()
	} else if sensed.Alive() { // A body that was sensed first keeps what is known of it.
		n.body = *sensed
		n.applySpawn()
	}
	p.add(n)
	seed := fnv.New64a()
	_, _ = fmt.Fprintln(seed, z.name, id) // Writing to a hash does not fail.
	n.pcg.Seed(seed.Sum64(), uint64(z.scope().Clock()))
	z.schedule.plan(n, z.now+time.Duration(n.random.Int64N(int64(firstThink))))
	n.Touch()
	z.minds.handle(n, Event{Name: Spawned, Target: id, Data: f.Data})
	n.squad().joined(n)
	return nil
}

// newMind reports a fault in making a mind, and also returns it to reject the event with.
func (p *population) newMind(b *knownBrain) (boundMind, error) {
	m, err := b.newMind()
	if err != nil {
		err = fmt.Errorf("make a mind of brain %s: %w", b.Name, err)
		p.zone.scope().Report(err)
	}
	return m, err
}

// add takes in a new or restored NPC. Its body replaces any entity with its id.
func (p *population) add(n *NPC) {
	z, id := p.zone, n.body.ID
	delete(z.saves.aside, id)
	if p.byID[id] = n; n.own.brain.parallel {
		p.parallel++
	}
	p.byBrain[n.own.brain.Name]++
	z.entities.remove(id)
	z.entities.add(&n.body)
	if n.pushed != nil {
		p.pushed[n] = struct{}{}
	}
	for _, summoned := range n.summoned {
		p.summoners[summoned] = n
	}
	p.pets.set(n.spawn.Master, n, true)
	p.expect(n.spawn.Master)
	z.squads.enlist(n)
}

func (p *population) despawn(f *fieldReader) error {
	z := p.zone
	id := f.id("npc")
	if f.err != nil {
		return f.err
	}
	_, aside := z.saves.aside[id]
	n, summoned := p.byID[id], z.claims.summonedGone(id)
	if n == nil || n.respawn == 0 {
		summoned = p.forgetSummoned(id) || summoned
	}
	switch {
	case aside:
		delete(z.saves.aside, id)
		z.saves.touch(id)
	case n == nil && p.retired[id]:
		delete(p.retired, id)
	case n == nil && summoned: // The game has declined to make it.
	case n == nil:
		return fmt.Errorf("unknown npc %.64q", id)
	case n.respawn == 0: // One that waits to respawn loses only its corpse.
		p.remove(n)
	}
	p.gone(id)
	return nil
}

func (p *population) remove(n *NPC) {
	p.retire(n, Event{Name: Removed, Target: n.body.ID}, statusRemoved)
	p.zone.schedule.endSleep(n)
	p.zone.entities.remove(n.body.ID)
	p.pets.set(n.spawn.Master, n, false)
	if n.removed = true; n.own.brain.parallel {
		p.parallel--
	}
	if p.byBrain[n.own.brain.Name]--; p.byBrain[n.own.brain.Name] == 0 {
		delete(p.byBrain, n.own.brain.Name)
	}
	delete(p.byID, n.body.ID)
	n.releaseLog()
}

// retire gives a living NPC its last event, and ends all that it was doing. The holder of
// its claim is sent claimStatus.
func (p *population) retire(n *NPC, last Event, claimStatus string) {
	n.recordEnd(last)
	p.pop(n)
	p.zone.minds.handle(n, last)
	n.Calm()
	n.unsummonAll()
	p.zone.claims.end(n, claimStatus)
	n.squad().endSkips()
	n.intents = standingIntents{changed: n.intents.changed}
	n.Touch()
}

func (p *population) died(f *fieldReader) error {
	z := p.zone
	id, killer := f.id("entity"), optional[string](f, "killer")
	if f.err != nil {
		return f.err
	}
	death := Event{Name: Died, Source: killer, Target: id, Data: f.Data}
	// The event can wait in the stream while sense messages show a player dead and then alive
	// again. Its step has the time at which it entered the stream, so newer health is kept.
	if body := z.entities.byID[id]; body != nil && (body.npc != nil || body.healthAt <= z.scope().Clock()) {
		body.Health = 0
		z.entities.changes.note(body)
	}
	if n := p.byID[id]; n != nil && !n.dead {
		p.retire(n, death, statusDied)
		n.dead, n.body.Health = true, 0
		n.squad().died(n)
	}
	z.claims.summonedDied(id)
	p.forget(death)
	return nil
}

// gone removes an entity from the zone, and tells the NPCs that referred to it.
func (p *population) gone(id string) {
	p.zone.entities.remove(id)
	p.forget(Event{Name: Gone, Target: id})
}

// forget takes the event's Target off every threat list, and tells the NPCs that referred to it.
func (p *population) forget(e Event) {
	for _, n := range p.foes.of(e.Target) {
		if n.DropThreat(e.Target); n.target == e.Target {
			n.SetTarget("")
		}
		if n.spawn.Master != e.Target {
			p.zone.minds.tell(n, e)
		}
	}
	for _, n := range p.pets.of(e.Target) {
		p.zone.minds.tell(n, e)
	}
}

// relink brings foes up to date after id has joined or left an NPC's threats or its target.
func (p *population) relink(n *NPC, id string) {
	_, listed := n.findThreat(id)
	isFoe := listed || n.target == id
	if p.foes.set(id, n, isFoe); isFoe {
		p.expect(id)
	}
}

// retarget brings foes and attackers up to date after a change of an NPC's target.
func (p *population) retarget(n *NPC, was string) {
	if p.attackers[was]--; p.attackers[was] <= 0 {
		delete(p.attackers, was)
	}
	if n.target != "" {
		p.attackers[n.target]++
	}
	p.relink(n, was)
	p.relink(n, n.target)
}

// expect notes that an NPC refers to id, in case the game never reports such an entity.
func (p *population) expect(id string) {
	if z := p.zone; id != "" && z.entities.byID[id] == nil {
		z.sync.Expect(id, z.now)
	}
}

// lacks reports whether some NPC refers to id although no such entity is known.
func (p *population) lacks(id string) bool {
	return p.zone.entities.byID[id] == nil && len(p.foes[id])+len(p.pets[id]) > 0
}

// links finds NPCs by the id of an entity that they refer to.
type links map[string]map[*NPC]struct{}

func (l links) set(id string, n *NPC, linked bool) {
	switch {
	case id == "":
	case !linked:
		if delete(l[id], n); len(l[id]) == 0 {
			delete(l, id)
		}
	case l[id] == nil:
		l[id] = map[*NPC]struct{}{n: {}}
	default:
		l[id][n] = struct{}{}
	}
}

// of returns the NPCs in order of id.
func (l links) of(id string) []*NPC {
	if len(l[id]) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(l[id]), byID)
}
