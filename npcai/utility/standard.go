package utility

import (
	"time"

	"github.com/throughline-engine/throughline/npcai"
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
