package definitions

import (
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/utility"
)

func brains() []nodes.Definition {
	wolf := threat.Standard("wolf")
	wolf.Aggro.Level, wolf.Aggro.Range = 50, 500

	// A bandit goes for the target it is spawned with, and for hostile players of any level.
	bandit := threat.Standard("bandit")
	bandit.Aggro.Level, bandit.Aggro.Prey, bandit.Aggro.Grey = 80, threat.Hostile, nil

	return []nodes.Definition{
		wolf,
		bandit,
		threat.Guard("city_guard"),
		threat.KeepGuard("keep_guard"),
		threat.Merchant("shopkeeper"),
		threat.Fear("rabbit"),
		threat.Pet("hound"),
		// These two are for brain.push.
		threat.Fear("fear"),
		threat.Friend("friend"),

		utilityGuard,
		archer(),

		// These share nothing between zones, so several zones can think at once.
		npcai.Parallel{Brains: []string{
			"wolf", "bandit", "city_guard", "keep_guard", "shopkeeper", "rabbit", "hound", "fear", "friend", "utility_guard",
		}},
	}
}

// The guard follows whoever speaks, and evades whoever attacks it.
var utilityGuard = utility.Brain{
	Name:      "utility_guard",
	Behaviors: []string{"evade", "follow", "idle"},
	OnEvent: func(n *npcai.NPC, e npcai.Event) {
		switch e.Name {
		case npcai.Speech:
			utility.FollowTarget.Set(n, e.Source)
		case utility.Hit:
			n.AddThreat(e.Source, e.Amount)
		}
	},
}

// The archer aims at hostiles within 30, shoots those within 25, and otherwise stands.
func archer() instruction.Role {
	visibleEnemy := []instruction.Filter{&instruction.Attitude{Attitudes: []npcai.Attitude{npcai.Hostile}}, instruction.LineOfSight{}}

	spot := instruction.NewMob(30, visibleEnemy...)
	spot.GetPlayers, spot.LockOnTarget = true, true

	shoot := instruction.NewAttack("bow")
	shoot.AimingTimeRange, shoot.AttackPauseRange = [2]float64{2, 3}, [2]float64{1, 2}

	return instruction.Role{
		Name: "archer", StartState: "Guard",
		Instructions: []instruction.Instruction{
			{Sensor: spot, HeadMotion: instruction.Aim{Spread: 0.5, HitProbability: 1, Deflection: true}, Continue: true},
			{Sensor: instruction.Target{Range: 25, Filters: visibleEnemy}, Actions: []instruction.Action{shoot}},
			{Sensor: instruction.Target{Range: 30, Filters: visibleEnemy}, BodyMotion: instruction.Nothing{}},
			{Actions: []instruction.Action{instruction.ReleaseTarget{}}, BodyMotion: instruction.Nothing{}},
		},
	}
}
