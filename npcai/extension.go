package npcai

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// ZoneKind is the kind of owner that holds NPCs.
const ZoneKind = "zone"

// extension is what all the zones of one Invoker share.
type extension struct {
	settings   Settings
	configured bool
	brains     map[string]*Brain
	migrations []Migration
	// successors gives a former name of a brain its next, or "" if it is retired.
	successors map[string]string
}

func extensionOf(r nodes.Registry) *extension {
	return r.Extension("npcai", func() nodes.Extension {
		return &extension{settings: Settings{}.withDefaults(), brains: map[string]*Brain{}, successors: map[string]string{}}
	}).(*extension)
}

func zoneEvents() map[string]func(*zone, events.Event) error {
	return map[string]func(*zone, events.Event) error{
		Spawned: (*zone).spawn, Removed: (*zone).despawn, Died: (*zone).died,
		Attacked: (*zone).attacked, Healed: (*zone).healed, Provoked: (*zone).provoked, Speech: (*zone).speech,
		Arrived: (*zone).moveEnded, MoveFailed: (*zone).moveEnded, CastInterrupted: (*zone).castInterrupted,
		PetOrder: (*zone).petOrder, Passive: (*zone).passive, "brain.push": (*zone).push,
		"npc.event": (*zone).custom, events.Reply: (*zone).reply,
		"resync": (*zone).resend, "reset": (*zone).reset,
		claimEvent: (*zone).claim, releaseEvent: (*zone).release,
		directEvent: (*zone).direct, haltEvent: (*zone).halt, summonEvent: (*zone).summon,
	}
}

func (x *extension) Hooks() (nodes.Hooks, error) {
	hooks := nodes.Hooks{
		Events:  map[string]func(nodes.Scope, events.Event) error{},
		Queries: map[string]func(nodes.Scope) (any, error){"npcs": listNPCs},
		Residents: map[string]func(events.Owner) nodes.Resident{
			ZoneKind: func(name events.Owner) nodes.Resident { return newZone(x, name) },
		},
	}
	for name, handle := range zoneEvents() {
		hooks.Events[name] = func(s nodes.Scope, e events.Event) error {
			// For other owners these are ordinary events, such as a player's "died".
			z, ok := s.Resident().(*zone)
			if !ok {
				return nil
			}
			z.enter(s)
			defer z.leave()
			return handle(z, e)
		}
	}
	hooks.Erase = func(s nodes.Scope) { _ = hooks.Events["reset"](s, events.Event{}) } // a reset cannot be refused
	return hooks, x.checkMigrations()
}
