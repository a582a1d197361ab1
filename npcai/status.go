package npcai

import (
	"cmp"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// StatusQuery names the query that a zone answers with a [ZoneStatus]. It costs the same for a zone of any size.
const StatusQuery = "zone.status"

// A ZoneStatus counts what a zone holds, and says whether its NPCs can think.
type ZoneStatus struct {
	// Waiting says that the zone has been restored, and that no NPC thinks until the game sends a full update.
	Waiting bool `json:"waiting"`
	// NPCs includes the dead, and those that are set aside.
	NPCs     int `json:"npcs"`
	SetAside int `json:"set_aside"`
	Players  int `json:"players"`
	// Brains counts the NPCs that are not set aside, by the name of their own brain.
	Brains map[string]int `json:"brains,omitempty"`
}

func answerStatus(s nodes.Scope, _ events.Body) (any, error) {
	z, ok := s.Resident().(*zone)
	if !ok {
		return ZoneStatus{}, nil
	}
	return z.Status(), nil
}

// A host finds these two methods by type assertion.

func (z *zone) Status() ZoneStatus {
	return ZoneStatus{
		Waiting: z.loading || z.sync.Paused, NPCs: len(z.npcs.byID) + len(z.saves.aside), SetAside: len(z.saves.aside),
		Players: len(z.entities.players.members), Brains: maps.Clone(z.npcs.byBrain),
	}
}

// Brains returns all that are registered, sorted by name.
func (x *extension) Brains() (all []Brain) {
	for _, b := range x.brains {
		all = append(all, b.Brain)
	}
	slices.SortFunc(all, func(a, b Brain) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
