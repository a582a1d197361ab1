package npcai

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	createCommand = "npc.create"
	removeCommand = "npc.remove"
	maxWaypoints  = 1000
)

func (z *zone) spawn(e events.Event) error {
	id, errID := idField(e, "npc")
	_, errBrain := events.Field[string](e.Data, "brain")
	_, errPos := events.Field[Vec](e.Data, "pos")
	spawn, err := events.As[Spawn](e.Data.Value())
	if err := cmp.Or(errID, errBrain, errPos, plainly(err), spawn.validate()); err != nil {
		return err
	}
	brain := z.brains[spawn.Brain]
	switch {
	case brain == nil:
		return fmt.Errorf("unknown brain %.64q", spawn.Brain)
	case z.entities[id] == nil && len(z.entities) >= maxEntities:
		return fmt.Errorf("the zone holds %d entities", maxEntities)
	}
	own, err := brain.newThinker()
	if err != nil {
		return z.refuseMind(brain, err)
	}

	if escorted := z.summoned[id]; escorted != nil {
		spawn.Target = cmp.Or(spawn.Target, escorted.body.ID)
	}
	// A body that was sensed first keeps what is known of it.
	sensed := z.entities[id]
	if old := z.npcs[id]; old != nil {
		z.remove(old)
		sensed = nil
	}
	n := z.newNPC(id, spawn, own)
	if sensed.Alive() {
		n.body = *sensed
		n.dress()
	}
	z.admit(n)
	seed := fnv.New64a()
	_, _ = fmt.Fprintln(seed, z.name, id) // a hash does not fail
	n.pcg.Seed(seed.Sum64(), uint64(z.scope.Clock()))
	z.plan(n, z.now+time.Duration(n.random.Int64N(int64(firstThink))))
	n.Touch()
	z.handle(n, Event{Name: Spawned, Target: id, Data: e.Data})
	return nil
}

// refuseMind reports a fault in making a mind, and returns it to reject the event with.
func (z *zone) refuseMind(b *Brain, err error) error {
	err = fmt.Errorf("make a mind of brain %s: %w", b.Name, err)
	z.scope.Report(err)
	return err
}

func (s *Spawn) validate() error {
	if len(s.Path) > maxWaypoints {
		return fmt.Errorf("path has %d waypoints, over the limit of %d", len(s.Path), maxWaypoints)
	}
	if s.Level < 0 || s.Level > MaxCoordinate {
		return fmt.Errorf("level is %d: want 0 to %g", s.Level, MaxCoordinate)
	}
	for _, text := range []string{s.Template, s.Group, s.Faction, s.Master, s.Target} {
		if len(text) > maxIDBytes {
			return fmt.Errorf("%.32q is over %d bytes", text, maxIDBytes)
		}
	}
	for _, p := range append([]Vec{s.Pos}, s.Path...) {
		if err := p.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (z *zone) newNPC(id string, spawn Spawn, own thinker) *NPC {
	n := &NPC{zone: z, spawn: spawn, own: own, body: blankEntity(id)}
	n.random = *rand.New(&n.pcg)
	n.dress()
	return n
}

// dress gives the body what the spawn said of it.
func (n *NPC) dress() {
	b, s := &n.body, &n.spawn
	b.npc, b.Pos, b.Kind, b.Level = n, s.Pos, cmp.Or(b.Kind, "npc"), cmp.Or(s.Level, b.Level)
	b.Group, b.Faction, b.Master = cmp.Or(s.Group, b.Group), cmp.Or(s.Faction, b.Faction), cmp.Or(s.Master, b.Master)
}

func (z *zone) admit(n *NPC) {
	id := n.body.ID
	delete(z.aside, id)
	z.npcs[id] = n
	z.hide(id)
	z.show(&n.body)
	z.pets.set(n.spawn.Master, n, true)
	z.expect(n.spawn.Master)
}

func (z *zone) despawn(e events.Event) error {
	id, err := idField(e, "npc")
	n := z.npcs[id]
	_, aside := z.aside[id]
	summoned := z.summonGone(id)
	switch {
	case err != nil:
		return err
	case aside:
		delete(z.aside, id)
		z.touch(id)
	case n == nil && summoned: // the game has declined to make it
	case n == nil:
		return fmt.Errorf("unknown npc %.64q", id)
	case n.respawn == 0: // otherwise only the corpse goes
		z.remove(n)
	}
	z.lose(id)
	return nil
}

func (z *zone) remove(n *NPC) {
	z.retire(n, Event{Name: Removed, Target: n.body.ID}, "removed")
	z.rouse(n)
	z.hide(n.body.ID)
	z.pets.set(n.spawn.Master, n, false)
	n.removed = true
	delete(z.npcs, n.body.ID)
}

// retire gives a living NPC its last event, and ends all that it was doing.
func (z *zone) retire(n *NPC, last Event, reason string) {
	if n.pushed != nil {
		z.pop(n)
	}
	z.handle(n, last)
	n.Calm()
	z.endClaim(n, reason)
	n.intents = standing{listed: n.intents.listed}
	n.Touch()
}

func (z *zone) died(e events.Event) error {
	id, errID := idField(e, "entity")
	killer, errKiller := events.FieldOr(e.Data, "killer", "")
	if err := cmp.Or(errID, errKiller); err != nil {
		return err
	}
	death := Event{Name: Died, Source: killer, Target: id, Data: e.Data}
	// An event can wait in the stream while sense shows a player dead and then alive again.
	// Its step has the stream's time, and sense the wall's.
	if body := z.entities[id]; body != nil && (body.npc != nil || body.healthAt <= z.scope.Clock()) {
		body.Health = 0
	}
	if n := z.npcs[id]; n != nil && !n.dead {
		z.retire(n, death, "died")
		n.dead, n.body.Health = true, 0
	}
	z.summonDied(id)
	z.forget(death)
	return nil
}

// RespawnAfter, called when it hears of its own death, has the game asked for a new
// body at its spawn after d.
func (n *NPC) RespawnAfter(d time.Duration) {
	n.respawn = max(n.Now()+d, 1)
	n.zone.plan(n, n.respawn)
	n.Touch()
}

func (z *zone) askForBody(n *NPC) {
	if n.respawn != 0 {
		z.create(n.body.ID, cmp.Or(n.spawn.Template, n.spawn.Brain), n.spawn.Pos)
		n.respawn = 0
		n.Touch()
	}
}

func (z *zone) create(id, template string, pos Vec) {
	z.scope.Emit(createCommand, events.Data{"npc": id, "template": template, "pos": pos})
}

// Dismiss asks the game to remove its body. The mind goes on until the game has, so
// it should remember that it asked.
func (n *NPC) Dismiss() { n.Scope().Emit(removeCommand, events.Data{"npc": n.body.ID}) }

// reset follows a restart of the game server, which has lost every body.
func (z *zone) reset(events.Event) error {
	clear(z.summoned)
	for _, n := range z.all() {
		if n.claim != nil {
			n.claim.Summoned = nil
		}
		z.retire(n, Event{Name: Removed, Target: n.body.ID}, "reset")
		n.removed = true
	}
	for _, id := range slices.Collect(maps.Keys(z.aside)) {
		z.touch(id)
	}
	// The new game's picture may have overtaken this event, in whole or in part.
	assembling, partAt := z.assembling, z.partAt
	z.clear()
	z.assembling, z.partAt, z.torn = assembling, partAt, true
	z.ask()
	return nil
}

func idField(e events.Event, name string) (string, error) {
	id, err := events.Field[string](e.Data, name)
	if err == nil && checkID(id) != nil {
		err = fmt.Errorf("field %q: %w", name, checkID(id))
	}
	return id, err
}
