package perception

import (
	"maps"
	"time"
)

// pruneEvery is how many entities a Sight takes on between two sweeps for stale answers.
const pruneEvery = 64

// A Sight holds the game's answers about one NPC's lines of sight, by the id of the entity.
type Sight map[string]answer

type answer struct {
	clear bool
	// at is when the answer was given, or when the question was last asked again.
	at time.Duration
}

// Check returns the last answer. If that is missing or older than refresh, it reports that the
// caller must ask the game, and does not do so again until refresh has passed.
func (s *Sight) Check(id string, now, refresh time.Duration) (isClear, ask bool) {
	last, known := (*s)[id]
	if ask = !known || now-last.at >= refresh; ask {
		s.Set(id, last.clear, now, refresh)
	}
	return last.clear, ask
}

// Set records an answer.
func (s *Sight) Set(id string, isClear bool, now, refresh time.Duration) {
	if *s == nil {
		*s = Sight{}
	}
	if _, known := (*s)[id]; !known && len(*s)%pruneEvery == pruneEvery-1 {
		maps.DeleteFunc(*s, func(_ string, a answer) bool { return a.at < now-10*refresh })
	}
	(*s)[id] = answer{clear: isClear, at: now}
}
