package npcai

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/throughline-engine/throughline/npcai/internal/spatial"
)

// MaxCoordinate bounds positions, velocities and ranges.
const MaxCoordinate = spatial.MaxCoordinate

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
