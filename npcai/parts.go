package npcai

import (
	"encoding/json"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// A zone's save has a part for each NPC, under its id. Its other parts have names that begin with
// reservedPart, which no NPC's id may. They sort first, and so are loaded before any NPC.
const (
	reservedPart    = "\x00zone"
	environmentPart = reservedPart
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
func (z *zone) saveReserved(string) (events.Value, error) {
	if !z.env.isSet() {
		return events.Value{}, nil
	}
	return partValue(z.env)
}

func (z *zone) loadReserved(_ string, v events.Value) error {
	env, err := events.As[environment](v)
	z.env.Clock, z.env.Facts = env.Clock, env.Facts
	return err
}

// reservedParts returns the names of those that the zone has.
func (z *zone) reservedParts() (names []string) {
	if z.env.isSet() {
		names = append(names, environmentPart)
	}
	return names
}
