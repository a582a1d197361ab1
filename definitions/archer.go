package definitions

import (
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// archers returns the archer, which aims at hostiles within 30, shoots those within
// 25, and otherwise stands.
func archers() []nodes.Definition {
	visibleEnemy := []instruction.Filter{&instruction.Attitude{Attitudes: []npcai.Attitude{npcai.Hostile}}, instruction.LineOfSight{}}

	spot := instruction.NewMob(30, visibleEnemy...)
	spot.GetPlayers, spot.LockOnTarget = true, true

	shoot := instruction.NewAttack("bow")
	shoot.AimingTimeRange, shoot.AttackPauseRange = [2]float64{2, 3}, [2]float64{1, 2}

	return []nodes.Definition{instruction.Role{
		Name: "archer", StartState: "Guard",
		Instructions: []instruction.Instruction{
			{Sensor: spot, HeadMotion: instruction.Aim{Spread: 0.5, HitProbability: 1, Deflection: true}, Continue: true},
			{Sensor: instruction.Target{Range: 25, Filters: visibleEnemy}, Actions: []instruction.Action{shoot}},
			{Sensor: instruction.Target{Range: 30, Filters: visibleEnemy}, BodyMotion: instruction.Nothing{}},
			{Actions: []instruction.Action{instruction.ReleaseTarget{}}, BodyMotion: instruction.Nothing{}},
		},
	}}
}
