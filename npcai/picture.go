package npcai

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// briefHold is the longest break in a fight that minds are not told of.
const briefHold = 2 * time.Second

// A picture is the world as the game has reported it. None of it is saved.
type picture struct {
	entities        map[string]*Entity
	players, others grid
	// nearby backs the results of Near during one call of a mind.
	nearby []*Entity

	// holding keeps brains from thinking until a whole picture has come.
	holding bool
	// heldSince is when brains last could, as near as the save tells.
	heldSince time.Duration
	// pictures counts the whole pictures begun. assembling says that more parts of
	// the last are to come, and torn that one of them was lost.
	pictures         uint64
	assembling, torn bool
	// partAt is when the last part came.
	partAt time.Duration
	// lastSeq is that of the last sense message that had one, if numbered says that any has.
	lastSeq  uint64
	numbered bool

	asking
}

func blankEntity(id string) Entity {
	return Entity{ID: id, Health: 1, Power: math.Inf(1), Attackable: true}
}

func (z *zone) gridOf(e *Entity) *grid {
	if e.IsPlayer() {
		return &z.players
	}
	return &z.others
}

// show puts an entity in the picture, and hide takes it out if it is there.
func (z *zone) show(e *Entity) {
	e.picture = z.pictures + 1
	z.entities[e.ID] = e
	z.gridOf(e).add(e)
}

func (z *zone) hide(id string) {
	if e := z.entities[id]; e != nil {
		e.picture = 0
		delete(z.entities, id)
		z.gridOf(e).remove(e)
	}
}

// Resume asks for the picture that a restart or a load has lost.
func (z *zone) Resume(s nodes.Scope) {
	z.enter(s)
	defer z.leave()
	z.holding, z.heldSince = true, z.now
	for _, n := range z.npcs {
		// One with a threat never sleeps, so a think that is overdue shows the outage.
		if len(n.threats) > 0 {
			z.heldSince = min(z.heldSince, n.due)
		}
	}
	_ = z.resend(events.Event{}) // it has no error to give
	z.reportAside()
	z.finishMigrations()
	z.ask()
}

// completePicture drops what a whole picture left out, and lets brains go on. An
// NPC's own body stays: only the game's word that it is gone removes that.
func (z *zone) completePicture() {
	absent := map[string]struct{}{}
	for id, e := range z.entities {
		if e.npc == nil && e.picture <= z.pictures {
			absent[id] = struct{}{}
		}
	}
	for _, cared := range []links{z.foes, z.pets} {
		for id := range cared {
			if z.entities[id] == nil {
				absent[id] = struct{}{}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(absent)) {
		z.lose(id)
	}
	if z.holding && z.now-z.heldSince > briefHold {
		for _, n := range z.all() {
			if len(n.threats) > 0 || n.target != "" {
				z.tell(n, Event{Name: Resumed, Target: n.body.ID})
			}
		}
	}
	z.holding, z.asking = false, asking{askedAt: z.askedAt}
}

func (z *zone) lose(id string) {
	z.hide(id)
	z.forget(Event{Name: Gone, Target: id})
}
