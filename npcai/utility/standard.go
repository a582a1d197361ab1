package utility

import (
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// The blackboard of the standard behaviours.
var (
	// FollowTarget is the id of the entity to follow, whenever that is there and alive.
	FollowTarget = npcai.NewVar("follow_target", "")
	// FollowStopRange is how near a follower comes.
	FollowStopRange = npcai.NewVar("follow_stop_range", 1.0)
	// EvadeDesiredRange is how far it wants to be from its nearest threat.
	EvadeDesiredRange = npcai.NewVar("evade_desired_range", 7.0)
	// EvadeHPThreshold is the health at or under which evading comes first.
	EvadeHPThreshold = npcai.NewVar("evade_hp_threshold", 0.40)
	// IdleWanderRadius is how far from its spawn it strolls.
	IdleWanderRadius = npcai.NewVar("idle_wander_radius", 4.0)
)

// Standard returns a new registry of "evade", "follow" and "idle", to add to.
func Standard() Registry {
	return Registry{
		"evade":  {Score: scoreEvade, Run: runEvade},
		"follow": {Score: scoreFollow, Run: runFollow},
		"idle":   {Score: func(*npcai.NPC) float64 { return 1 }, Run: runIdle},
	}
}

func scoreEvade(n *npcai.NPC) float64 {
	threat := NearestThreat(n)
	if threat == nil {
		return 0
	}
	score := 10 * max(0, EvadeDesiredRange.Get(n)-n.Distance(threat))
	if n.Body().Health <= EvadeHPThreshold.Get(n) {
		score += 80
	}
	return score
}

func runEvade(n *npcai.NPC) time.Duration {
	Evade(n, NearestThreat(n), EvadeDesiredRange.Get(n))
	return 250 * time.Millisecond
}

func scoreFollow(n *npcai.NPC) float64 {
	target := n.Entity(FollowTarget.Get(n))
	if !target.Alive() {
		return 0
	}
	return 40 - min(n.Distance(target), 30)
}

func runFollow(n *npcai.NPC) time.Duration {
	Follow(n, n.Entity(FollowTarget.Get(n)), FollowStopRange.Get(n))
	return 250 * time.Millisecond
}

func runIdle(n *npcai.NPC) time.Duration {
	Wander(n, IdleWanderRadius.Get(n))
	return 500 * time.Millisecond
}

// Within reports whether an entity, which may be nil, is alive and within radius.
func Within(n *npcai.NPC, e *npcai.Entity, radius float64) bool {
	return e.Alive() && n.Distance(e) <= radius
}

// NearestEnemy returns the nearest hostile within radius that is not stealthed and
// that it may attack, or nil.
func NearestEnemy(n *npcai.NPC, radius float64) *npcai.Entity {
	for _, e := range n.Near(radius, npcai.Everyone) {
		if n.Attitude(e) == npcai.Hostile && !e.Stealthed && n.MayAttack(e) {
			return e
		}
	}
	return nil
}

// NearestFriend returns the nearest within radius that is friendly, revered or of
// its own faction, or nil.
func NearestFriend(n *npcai.NPC, radius float64) *npcai.Entity {
	for _, e := range n.Near(radius, npcai.Everyone) {
		attitude := n.Attitude(e)
		if attitude == npcai.Friendly || attitude == npcai.Revered || e.Faction != "" && e.Faction == n.Body().Faction {
			return e
		}
	}
	return nil
}

// NearestThreat returns the nearest on its threat list, or nil. A tie goes to the
// lowest id.
func NearestThreat(n *npcai.NPC) (nearest *npcai.Entity) {
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e.Alive() && (nearest == nil || n.Distance(e) < n.Distance(nearest)) {
			nearest = e
		}
	}
	return nearest
}

// Follow steers toward an entity, and stops within stopRange of it or if it is nil
// or dead.
func Follow(n *npcai.NPC, e *npcai.Entity, stopRange float64) {
	if !e.Alive() || Within(n, e, stopRange) {
		n.Stop()
		return
	}
	n.SetBody(npcai.Follow(e.ID, stopRange))
}

// Evade runs directly away from an entity that is nearer than distance, and
// otherwise stops.
func Evade(n *npcai.NPC, e *npcai.Entity, distance float64) {
	if !e.Alive() || n.Distance(e) >= distance {
		n.Stop()
		return
	}
	n.SetBody(npcai.Move(geometry.InWorld(n.Body().Pos.Away(e.Pos, distance)), 1))
}

// Wander walks at half speed to a random point within radius of its home, once the last move has
// ended. With no radius it stands still. It first goes where its schedule or formation wants it.
func Wander(n *npcai.NPC, radius float64) {
	switch {
	case n.GoToPost(max(radius, 0) + n.Settings().ArrivalRadius):
	case radius <= 0:
		n.Stop()
	case n.BodyIntent().Do != "move":
		n.SetBody(npcai.Move(geometry.InWorld(geometry.NearSpawn(n, radius)), 0.5))
	}
}

// Engage targets and attacks an entity, which may be nil. If the studio's rules
// forbid that, it disengages and reports false.
func Engage(n *npcai.NPC, e *npcai.Entity) bool {
	if !n.MayAttack(e) {
		Disengage(n)
		return false
	}
	n.SetTarget(e.ID)
	n.SetBody(npcai.Attack(e.ID))
	return true
}

// Disengage drops its target and stops. It keeps its threats.
func Disengage(n *npcai.NPC) {
	n.SetTarget("")
	n.Stop()
}
