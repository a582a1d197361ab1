package threat

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// walking is what a mind remembers of its way about at peace.
type walking struct {
	// Settled says that the game has ended the walk home. It is believed over the body's
	// position, which may lag.
	Settled  bool  `json:"settled,omitempty"`
	Waypoint int32 `json:"waypoint,omitempty"`
	// RoamTo is where the NPC is roaming to, and Pause is when it next sets out. A crash may
	// lose both, since any other point would do as well.
	RoamTo *npcai.Vec    `json:"stroll,omitempty"`
	Pause  time.Duration `json:"pause,omitempty"`
}

// thinkAtPeace is a think of a mob that is neither fighting nor passive.
func (m *mind) thinkAtPeace(n *npcai.NPC) {
	was, free := m.Phase, m.rules.hasHome(n)
	if !free {
		m.enter(n, Idle, "another decides where it goes")
	}
	if m.Phase != ReturnToSpawn && m.castDefensive(n, m.rules) && m.Phase == Idle {
		n.Stop()
		return
	}
	if free {
		m.enter(n, m.stateAtPeace(n, m.rules, m.Phase), "it is at peace")
	}
	if m.Phase != was && m.hasThinkHook() {
		return
	}
	if m.Phase == ReturnToSpawn {
		n.SetBody(npcai.Move(home(n), m.rules.Walk.ReturnSpeed))
		return
	}
	switch {
	case m.scan(n), m.Phase == Travelling:
	case m.Phase == Patrolling:
		n.SetBody(npcai.Move(n.Spawn().Path[m.Waypoint], m.rules.Walk.Speed))
	case m.Phase == Roaming:
		m.roam(n, m.rules)
	default:
		n.Stop()
	}
}

// stateAtPeace returns the state that an NPC at peace should be in.
func (w *walking) stateAtPeace(n *npcai.NPC, r *rules, phase string) string {
	roams, wasPosted := r.Walk.RoamRadius > 0, posted(n)
	switch {
	case n.GoToPost(r.Walk.NearSpawn + r.Walk.RoamRadius):
		return Travelling
	case patrols(n):
		if wasPosted {
			w.Waypoint = nearestWaypoint(n)
		}
		return Patrolling
	case posted(n):
	case roams && phase == Roaming:
		return Roaming
	case r.near(n, home(n)):
		// The position has caught up, so it can be believed again.
		w.Settled = false
	case !w.Settled:
		return ReturnToSpawn
	}
	if roams {
		return Roaming
	}
	return Idle
}

// posted reports whether a schedule or a formation says where the NPC belongs.
func posted(n *npcai.NPC) bool {
	_, is := n.Post()
	return is
}

func patrols(n *npcai.NPC) bool { return len(n.Spawn().Path) > 1 && !posted(n) }

func nearestWaypoint(n *npcai.NPC) (nearest int32) {
	path, pos := n.Spawn().Path, n.Body().Pos
	for i, p := range path {
		if pos.Distance(p) < pos.Distance(path[nearest]) {
			nearest = int32(i)
		}
	}
	return nearest
}

// home returns the NPC's post, or else the waypoint of a path that has only one, or else its spawn.
func home(n *npcai.NPC) npcai.Vec {
	if path := n.Spawn().Path; len(path) == 1 && !posted(n) {
		return path[0]
	}
	return n.Home()
}

func (r *rules) near(n *npcai.NPC, p npcai.Vec) bool {
	return n.Body().Pos.Distance(p) <= r.Walk.NearSpawn
}

func (w *walking) roam(n *npcai.NPC, r *rules) {
	if w.RoamTo == nil && n.Now() >= w.Pause {
		// The square root spreads the points evenly over the disc.
		radius := r.Walk.RoamRadius * math.Sqrt(n.Rand().Float64())
		sin, cos := math.Sincos(2 * math.Pi * n.Rand().Float64())
		w.RoamTo = new(geometry.InWorld(home(n).Add(npcai.Vec{X: radius * cos, Y: radius * sin})))
	}
	if w.RoamTo == nil {
		n.Stop()
	} else {
		n.SetBody(npcai.Move(*w.RoamTo, r.Walk.Speed))
	}
}

func (r *rules) flee(n *npcai.NPC) {
	f := &r.Flee
	if players := n.Near(f.Range, npcai.Players); len(players) > 0 {
		n.SetBody(npcai.Move(geometry.InWorld(n.Body().Pos.Away(players[0].Pos, f.Distance)), f.Speed))
	} else {
		n.Stop()
	}
}

// moveEnded treats a place that cannot be reached as reached. Only a real arrival leads straight to the next
// move, so that failures come no faster than thinks.
func (m *mind) moveEnded(n *npcai.NPC, arrived bool) {
	switch {
	case m.Phase == Patrolling:
		path, reached := n.Spawn().Path, m.Waypoint
		m.Waypoint = (reached + 1) % int32(len(path))
		// Saved even at peace, or a crash would send it back to a waypoint long passed.
		n.Touch()
		if arrived && path[reached] != path[m.Waypoint] {
			n.Wake()
		}
	case m.Phase == Roaming && m.RoamTo != nil:
		m.RoamTo, m.Pause = nil, n.Now()+between(n, m.rules.Walk.MinPause, m.rules.Walk.MaxPause)
	case m.Phase == Evading && arrived:
		m.endEvade(n, "it is home")
	case m.Phase == Evading:
		m.endEvade(n, "the way home is blocked")
	case m.Phase == ReturnToSpawn && !arrived && m.rules.leashed(n):
		m.giveUp(n, "the way home is blocked")
	case m.Phase == ReturnToSpawn:
		m.Settled = true
		m.enter(n, Idle, "its walk home has ended")
	case m.Phase == Fleeing:
		m.note(n).Goal = nil
	case m.inFight():
		if !arrived && n.BodyIntent().Do == "attack" {
			m.chaseFailed(n)
		}
	case m.Pet.Post != nil && !m.Settled:
		m.Settled = true
		n.Touch()
	}
}
