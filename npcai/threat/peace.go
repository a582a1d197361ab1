package threat

import (
	"math"

	"github.com/throughline-engine/throughline/npcai"
)

// live is a think of a mob that is neither fighting nor passive.
func (m *mind) live(n *npcai.NPC) {
	// A quest or a caster decides where it belongs.
	free := !n.Claimed() && m.rules.Service.Lord == Nobody
	if !free {
		m.enter(n, Idle)
	}
	if m.Phase != ReturnToSpawn && m.castDefensive(n) && m.Phase == Idle {
		n.Stop()
		return
	}
	if free {
		m.enter(n, m.pastime(n))
	}
	if m.Phase == ReturnToSpawn {
		n.SetBody(npcai.Move(home(n), m.rules.Walk.ReturnSpeed))
		return
	}
	switch {
	case m.scan(n):
	case m.Phase == Patrolling:
		n.SetBody(npcai.Move(n.Spawn().Path[m.Waypoint], m.rules.Walk.Speed))
	case m.Phase == Roaming:
		m.roam(n)
	default:
		n.Stop()
	}
}

// pastime returns the state that it should be in.
func (m *mind) pastime(n *npcai.NPC) string {
	roams := m.rules.Walk.RoamRadius > 0
	switch {
	case len(n.Spawn().Path) > 1:
		return Patrolling
	case roams && m.Phase == Roaming:
		return Roaming
	case m.near(n, home(n)):
		// The position has caught up, so it can be believed again.
		m.Settled = false
	case !m.Settled:
		return ReturnToSpawn
	}
	if roams {
		return Roaming
	}
	return Idle
}

// home is its spawn, or its post if it has a path of one waypoint.
func home(n *npcai.NPC) npcai.Vec {
	if path := n.Spawn().Path; len(path) == 1 {
		return path[0]
	}
	return n.Spawn().Pos
}

func (m *mind) near(n *npcai.NPC, p npcai.Vec) bool {
	return n.Body().Pos.Distance(p) <= m.rules.Walk.NearSpawn
}

func (m *mind) roam(n *npcai.NPC) {
	if m.Stroll == nil && n.Now() >= m.Pause {
		// The root spreads the points evenly over the disc.
		radius := m.rules.Walk.RoamRadius * math.Sqrt(n.Rand().Float64())
		sin, cos := math.Sincos(2 * math.Pi * n.Rand().Float64())
		m.Stroll = new(inWorld(home(n).Add(npcai.Vec{X: radius * cos, Y: radius * sin})))
	}
	if m.Stroll == nil {
		n.Stop()
	} else {
		n.SetBody(npcai.Move(*m.Stroll, m.rules.Walk.Speed))
	}
}

func (m *mind) flee(n *npcai.NPC) {
	f := &m.rules.Flee
	if players := n.Near(f.Range, npcai.Players); len(players) > 0 {
		n.SetBody(npcai.Move(inWorld(n.Body().Pos.Away(players[0].Pos, f.Distance)), f.Speed))
	} else {
		n.Stop()
	}
}

func inWorld(p npcai.Vec) npcai.Vec {
	const edge = npcai.MaxCoordinate
	return npcai.Vec{X: min(max(p.X, -edge), edge), Y: min(max(p.Y, -edge), edge), Z: p.Z}
}

// moveEnded gives up a place that cannot be reached as if it had been. Only an
// arrival leads straight to the next move, so that failures come no faster than thinks.
func (m *mind) moveEnded(n *npcai.NPC, arrived bool) {
	switch {
	case m.Phase == Patrolling:
		path, reached := n.Spawn().Path, m.Waypoint
		m.Waypoint = (reached + 1) % len(path)
		// Saved even at peace, or a crash would send it back to a waypoint long passed.
		n.Touch()
		if arrived && path[reached] != path[m.Waypoint] {
			n.Wake()
		}
	case m.Phase == Roaming && m.Stroll != nil:
		m.Stroll, m.Pause = nil, n.Now()+between(n, m.rules.Walk.MinPause, m.rules.Walk.MaxPause)
	case m.Phase == ReturnToSpawn:
		m.Settled = true
		m.enter(n, Idle)
	case m.Phase != Fighting && m.Pet.Post != nil && !m.Settled:
		m.Settled = true
		n.Touch()
	}
}
