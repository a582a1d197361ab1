package npcai

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// An Attitude is an entity's stance toward an NPC.
type Attitude string

// The attitudes. An entity that states none is Neutral.
const (
	Hostile  Attitude = "hostile"
	Neutral  Attitude = "neutral"
	Friendly Attitude = "friendly"
	Ignore   Attitude = "ignore"
	Revered  Attitude = "revered"
)

// UnmarshalText reads an attitude in any case.
func (a *Attitude) UnmarshalText(text []byte) error {
	known := []Attitude{Hostile, Neutral, Friendly, Ignore, Revered}
	i := slices.IndexFunc(known, func(k Attitude) bool { return strings.EqualFold(string(k), string(text)) })
	if i < 0 {
		return fmt.Errorf("unknown attitude %.32q: want one of %v", text, known)
	}
	*a = known[i]
	return nil
}

// An Entity is what a zone knows of a player, an NPC or any other thing. Brains
// only read it, and keep its ID rather than the pointer.
type Entity struct {
	Pos Vec
	// Health runs from 0, which is dead, to 1.
	Health float64
	ID     string
	// Kind is the game's word for it. Only "player" means something here.
	Kind string
	Vel  Vec
	// Power is what spells cost. It is infinite until the game reports it.
	Power float64
	Level int
	// Attitude is its stance toward NPCs at large; see [NPC.Attitude].
	Attitude                              Attitude
	Standing                              map[string]Attitude
	Faction, Group, Master                string
	Stealthed, Mounted, Shade, Attackable bool
	Facts                                 map[string]events.Value

	npc *NPC
	// staleFrom is the number of the first full update that must report the entity for it to stay.
	// It is zero while the entity is not in the zone's index.
	staleFrom uint64
	// healthAt is when its health was last sensed.
	healthAt time.Duration
}

func blankEntity(id string) Entity {
	return Entity{ID: id, Health: 1, Power: math.Inf(1), Attackable: true}
}

func (e *Entity) indexed() bool { return e.staleFrom != 0 }

// IsPlayer reports whether its kind is "player".
func (e *Entity) IsPlayer() bool { return e.Kind == "player" }

// Alive reports whether it has health left. A nil Entity has none.
func (e *Entity) Alive() bool { return e != nil && e.Health > 0 }

// NPC returns the NPC whose body this is, or nil if it has no brain here.
func (e *Entity) NPC() *NPC { return e.npc }
