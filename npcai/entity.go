package npcai

import (
	"encoding/json"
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
	// staleFrom is the number of the first full update that must report the entity for it to stay.
	// It is zero while the entity is not in the zone's index. It shares a cache line with the next
	// three fields, since every think reads them all.
	staleFrom uint64

	Pos Vec
	// Health runs from 0, which is dead, to 1.
	Health float64
	// Kind is the game's word for it. Only "player" means something here.
	Kind string
	ID   string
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
	// healthAt is when its health was last sensed.
	healthAt time.Duration
}

func blankEntity(id string) Entity {
	return Entity{ID: id, Health: 1, Power: math.Inf(1), Attackable: true}
}

func (e *Entity) indexed() bool { return e.staleFrom != 0 }

const playerKind = "player"

// IsPlayer reports whether its kind is "player".
func (e *Entity) IsPlayer() bool { return e.Kind == playerKind }

// Alive reports whether it has health left. A nil Entity has none.
func (e *Entity) Alive() bool { return e != nil && e.Health > 0 }

// NPC returns the NPC whose body this is, or nil if it has no brain here.
func (e *Entity) NPC() *NPC { return e.npc }

// MaxCoordinate bounds positions, velocities and ranges.
const MaxCoordinate = 1e9

// A Vec is a position or a velocity in world units, with Z up. Its JSON form is
// [x, y, z].
type Vec struct{ X, Y, Z float64 }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v times k.
func (v Vec) Scale(k float64) Vec { return Vec{v.X * k, v.Y * k, v.Z * k} }

// Dot returns the dot product.
func (v Vec) Dot(w Vec) float64 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

// Len returns v's length.
func (v Vec) Len() float64 { return math.Sqrt(v.Dot(v)) }

// Distance returns how far v is from w, in three dimensions.
func (v Vec) Distance(w Vec) float64 { return v.Sub(w).Len() }

// Away returns the point at a distance from v, on v's level, directly away from
// threat. If threat is on v's own spot, that is toward +Y.
func (v Vec) Away(threat Vec, distance float64) Vec {
	way := Vec{X: v.X - threat.X, Y: v.Y - threat.Y}
	if way.Len() == 0 {
		way.Y = 1
	}
	return v.Add(way.Scale(distance / way.Len()))
}

func (v Vec) validate() error {
	// The test is negated so that NaN fails too.
	if !(math.Abs(v.X) <= MaxCoordinate && math.Abs(v.Y) <= MaxCoordinate && math.Abs(v.Z) <= MaxCoordinate) {
		return fmt.Errorf("[%g, %g, %g] is beyond ±%g", v.X, v.Y, v.Z, MaxCoordinate)
	}
	return nil
}

// MarshalJSON writes [x, y, z].
func (v Vec) MarshalJSON() ([]byte, error) { return json.Marshal([3]float64{v.X, v.Y, v.Z}) }

// UnmarshalJSON reads exactly three numbers.
func (v *Vec) UnmarshalJSON(text []byte) error {
	var xyz []*float64
	if err := json.Unmarshal(text, &xyz); err != nil || len(xyz) != 3 || xyz[0] == nil || xyz[1] == nil || xyz[2] == nil {
		return fmt.Errorf("want [x, y, z], got %.64s", text)
	}
	*v = Vec{*xyz[0], *xyz[1], *xyz[2]}
	return nil
}
