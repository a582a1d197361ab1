package npcai

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A zone's save has a part for each NPC, under its id. Its other parts have names that begin with
// reservedPart, which no NPC's id may. They sort first, and so are loaded before any NPC.
const (
	reservedPart    = "\x00zone"
	environmentPart = reservedPart
	squadPart       = reservedPart + ".squad."
)

func isReserved(part string) bool { return strings.HasPrefix(part, reservedPart) }

// partValue does not use [events.ValueOf], whose size limit is for one variable and not for a whole part.
func partValue(part any) (v events.Value, err error) {
	text, err := json.Marshal(part)
	if err == nil {
		err = v.UnmarshalJSON(text)
	}
	return v, err
}

// saveReserved returns the nil Value for a part that is gone.
func (z *zone) saveReserved(part string) (events.Value, error) {
	id, isSquad := strings.CutPrefix(part, squadPart)
	switch s := z.squads.byID[id]; {
	case isSquad && s != nil:
		return partValue(s)
	case !isSquad && z.env.isSet():
		return partValue(z.env)
	}
	return events.Value{}, nil
}

func (z *zone) loadReserved(part string, v events.Value) nodes.Fit {
	id, isSquad := strings.CutPrefix(part, squadPart)
	if !isSquad {
		env, err := events.As[environment](v)
		z.env.Clock, z.env.Facts = env.Clock, env.Facts
		return nodes.Fit{Definition: "clock and facts", Stuck: err}
	}
	s, err := events.As[squad](v)
	if err == nil {
		z.squads.add(id, &s)
		if z.squadKinds[s.Kind] == nil {
			z.saves.note(fmt.Errorf("squad %q goes without its formation and respawn: no kind is named %q", id, s.Kind))
		}
	}
	return nodes.Fit{Definition: "squad " + s.Kind, Stuck: err}
}

// reservedParts returns the names of those that the zone has.
func (z *zone) reservedParts() (names []string) {
	if z.env.isSet() {
		names = append(names, environmentPart)
	}
	for id := range z.squads.byID {
		names = append(names, squadPart+id)
	}
	return names
}
