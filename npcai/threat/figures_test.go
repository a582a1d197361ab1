package threat_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestEffectiveThreat(t *testing.T) {
	for distance, want := range map[float64]int64{0: 100, 250: 100, 251: 100, 500: 81, 1000: 52, 1500: 34} {
		assert.Equal(t, want, threat.Effective(wolf().List, 100, distance), "at %v", distance)
	}
	assert.EqualValues(t, 1e6, threat.Effective(wolf().List, 1e6, 250.9), "the distance is truncated")
}

func TestPetSplit(t *testing.T) {
	for damage, want := range map[int64][2]int64{6: {0, 6}, 7: {1, 6}, 20: {3, 17}, 101: {15, 86}} {
		master, pet := threat.Split(wolf().List, damage)
		assert.Equal(t, want, [2]int64{master, pet})
	}
}

func TestThinkIntervals(t *testing.T) {
	for level, want := range map[int]int64{0: 1500, 9: 1500, 10: 1400, 55: 1000, 99: 600, 100: 500} {
		b := wolf()
		b.Aggro.Level = level
		assert.Equal(t, want, threat.ThinkInterval(b).Milliseconds(), "level %d", level)
	}
	for want, b := range map[int64]threat.Brain{
		5000: threat.Merchant("m"), 2000: threat.Guard("g"), 500: threat.KeepGuard("k"), 1500: threat.Pet("p"), 3000: threat.Fear("f"),
	} {
		assert.Equal(t, want, threat.ThinkInterval(b).Milliseconds(), b.Name)
	}
}

func TestHighestGrey(t *testing.T) {
	for level, want := range map[int]int{
		1: -1, 2: -1, 3: 0, 9: 6, 10: 6, 12: 6, 13: 7, 19: 13, 20: 13, 22: 13, 23: 14, 34: 25, 35: 25, 40: 25, 41: 26, 50: 35,
	} {
		assert.Equal(t, want, threat.HighestGrey(level), "level %d", level)
	}
}

func TestCrowd(t *testing.T) {
	c := wolf().Crowd
	assert.InDelta(t, 0.282, c.Evade(0.30, 3), 1e-12)
	assert.InDelta(t, 0.09, c.Miss(0.15, 3), 1e-12)
	for attackers, want := range []float64{0.30, 0.30, 0.30, 0.15, 0.15} {
		assert.InDelta(t, want, c.Parry(0.30, attackers), 1e-12)
	}
	assert.Zero(t, c.Evade(0.30, 100))
	assert.Zero(t, c.Miss(0.30, 100))
}

func TestAbsurdValuesAreRefused(t *testing.T) {
	bolt := threat.Spell{Name: "bolt", Cooldown: second}
	for want, spoil := range map[string]func(*threat.Brain){
		"start from threat.Standard":             func(b *threat.Brain) { *b = threat.Brain{Name: "wolf"} },
		"wolf: Aggro.Level is 101: want 0 to 10": func(b *threat.Brain) { b.Aggro.Level = 101 },
		"Aggro.Range is NaN":                     func(b *threat.Brain) { b.Aggro.Range = math.NaN() },
		"no Aggro.Prey":                          func(b *threat.Brain) { b.Aggro.Prey = nil },
		"Pace.Interval is 1.5µs":                 func(b *threat.Brain) { b.Pace.Interval = 1500 },
		"think interval is 0s":                   func(b *threat.Brain) { b.Pace.Hurry, b.Pace.Least = second, 0 },
		"List.ThirdEvery is 0":                   func(b *threat.Brain) { b.List.ThirdEvery = 0 },
		"Walk.MaxPause is 1s":                    func(b *threat.Brain) { b.Walk.MaxPause = second },
		"Respawn.Variance is 1m0s":               func(b *threat.Brain) { b.Respawn.Variance = time.Minute },
		"Leash.Time is 30ns: want 0, or":         func(b *threat.Brain) { b.Leash.Time = 30 },
		"Leash.Distance is 100: want more":       func(b *threat.Brain) { b.Leash.Distance, b.Walk.RoamRadius = 100, 200 },
		"no Leash.Return":                        func(b *threat.Brain) { b.Leash = threat.Leash{Distance: 900} },
		"see Service.Leash":                      func(b *threat.Brain) { b.Service.Lord, b.Leash.Distance = threat.Master, 900 },
		"Margins.Near is 10: want 0, or 100":     func(b *threat.Brain) { b.Margins.Near = 10 },
		"Retreat.Below is 20":                    func(b *threat.Brain) { b.Retreat.Below = 20 },
		"state aggro needs a Think":              func(b *threat.Brain) { b.States = states{"aggro": {Enter: stand}} },
		"state IDLE is built in":                 func(b *threat.Brain) { b.States = states{threat.Idle: {Fights: true}} },
		"state DEAD: the query":                  func(b *threat.Brain) { b.States = states{"DEAD": {Think: stand}} },
		`spell "bolt": Cooldown is 0s`:           func(b *threat.Brain) { b.Offensive = []threat.Spell{{Name: "bolt"}} },
		`spell "bolt": two have`:                 func(b *threat.Brain) { b.Offensive = []threat.Spell{bolt, bolt} },
	} {
		b := wolf()
		spoil(&b)
		_, err := invoker.New([]nodes.Definition{b}, invoker.Config{Now: time.Unix(1e9, 0)})
		assert.ErrorContains(t, err, want)
	}
}
