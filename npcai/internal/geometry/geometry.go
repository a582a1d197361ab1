// Package geometry picks points for the styles of brain. It uses only the public API of npcai.
package geometry

import (
	"math"

	"github.com/throughline-engine/throughline/npcai"
)

// InWorld clamps a computed point to the range that an intent may carry.
func InWorld(p npcai.Vec) npcai.Vec {
	clamp := func(x float64) float64 { return min(max(x, -npcai.MaxCoordinate), npcai.MaxCoordinate) }
	return npcai.Vec{X: clamp(p.X), Y: clamp(p.Y), Z: clamp(p.Z)}
}

// NearSpawn draws a point evenly from the level disc of some radius around an NPC's home.
func NearSpawn(n *npcai.NPC, radius float64) npcai.Vec {
	sin, cos := math.Sincos(2 * math.Pi * n.Rand().Float64())
	return n.Home().Add(npcai.Vec{X: cos, Y: sin}.Scale(radius * math.Sqrt(n.Rand().Float64())))
}
