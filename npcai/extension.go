package npcai

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// ZoneKind is the kind of owner that holds NPCs.
const ZoneKind = "zone"

// An extension holds the definitions that all the zones of one Invoker share. Only registration changes it.
type extension struct {
	settings   Settings
	configured bool
	brains     map[string]*Brain
	migrations []Migration
	// successors maps the former name of a brain to its next name, or to "" if it is retired.
	successors map[string]string
}

func extensionOf(r nodes.Registry) *extension {
	return r.Extension("npcai", func() nodes.Extension {
		return &extension{settings: Settings{}.withDefaults(), brains: map[string]*Brain{}, successors: map[string]string{}}
	}).(*extension)
}

func (x *extension) Hooks() (nodes.Hooks, error) {
	hooks := nodes.Hooks{
		Events:  map[string]func(nodes.Scope, events.Event) error{},
		Queries: map[string]func(nodes.Scope) (any, error){"npcs": listNPCs},
		Residents: map[string]func(events.Owner) nodes.Resident{
			ZoneKind: func(name events.Owner) nodes.Resident { return newZone(x, name) },
		},
	}
	for name := range newZone(x, "").handlers {
		hooks.Events[name] = func(s nodes.Scope, e events.Event) error {
			// For other owners these are ordinary events, such as a player's "died".
			z, ok := s.Resident().(*zone)
			if !ok {
				return nil
			}
			z.enter(s)
			defer z.leave()
			return z.handlers[name](e)
		}
	}
	hooks.Erase = func(s nodes.Scope) { _ = hooks.Events["reset"](s, events.Event{}) } // A reset cannot be refused.
	return hooks, x.checkMigrations()
}
