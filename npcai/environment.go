package npcai

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// maxFactBytes bounds the facts of a zone together, as JSON, since each change saves them all.
const maxFactBytes = 64 << 10

// An environment is what the game has said of a zone as a whole. It is one part of the zone's save.
type environment struct {
	zone *zone
	// Clock is nil until the game sets it.
	Clock *gameClock              `json:"clock,omitempty"`
	Facts map[string]events.Value `json:"facts,omitempty"`
}

func (v *environment) isSet() bool { return v.Clock != nil || len(v.Facts) > 0 }

func (v *environment) changed() {
	v.zone.saves.touch(environmentPart)
	v.zone.entities.changes.endSkips()
}

// setFacts handles zone.facts.
func (v *environment) setFacts(f *fieldReader) error {
	given := required[map[string]events.Value](f, "facts")
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := checkID(name); err != nil {
			f.check(fmt.Errorf("fact %.32q: %w", name, err))
		}
	}
	next := map[string]events.Value{}
	maps.Copy(next, v.Facts)
	maps.Copy(next, given)
	maps.DeleteFunc(next, func(_ string, fact events.Value) bool { return fact.IsNil() })
	switch all := events.Map(next); {
	case f.err != nil:
		return f.err
	case len(next) > maxFacts:
		return fmt.Errorf("the zone would have over %d facts", maxFacts)
	case len(all.String()) > maxFactBytes:
		return fmt.Errorf("the zone's facts would be over %d bytes", maxFactBytes)
	case !all.Equal(events.Map(v.Facts)):
		v.Facts = next
		v.changed()
	}
	return nil
}

// Fact returns what the game has said of the whole zone under a name, such as its weather, or the nil Value.
func (n *NPC) Fact(name string) events.Value { return n.zone.env.Facts[name] }

// An Environment is the answer to a zone's query "zone".
type Environment struct {
	// Hour runs from 0 up to 24, and Rate is in game seconds a real second.
	Hour  float64                 `json:"hour"`
	Day   int                     `json:"day"`
	Rate  float64                 `json:"rate"`
	Facts map[string]events.Value `json:"facts"`
}

func describeZone(s nodes.Scope) (any, error) {
	var v environment
	now := s.Clock()
	if z, ok := s.Resident().(*zone); ok {
		v, now = z.env, max(now, z.now)
	}
	day, timeOfDay := v.Clock.read(now)
	answer := Environment{Hour: timeOfDay.Hours(), Day: day, Facts: map[string]events.Value{}}
	if maps.Copy(answer.Facts, v.Facts); v.Clock != nil {
		answer.Rate = v.Clock.Rate
	}
	return answer, nil
}
