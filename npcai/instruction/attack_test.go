package instruction

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func shots(intents []npctest.Intent) (found []npctest.Intent) {
	for _, i := range intents {
		if i.Do == "attack" {
			found = append(found, i)
		}
	}
	return found
}

// fly steps an arrow from the origin and its target, and returns how near they came and when.
func fly(toward, target, velocity vec) (nearest, when float64) {
	const dt = 0.0002
	arrow, speed := vec{}, toward.Scale(40/toward.Len())
	nearest = math.Inf(1)
	for now := 0.0; now < 10; now += dt {
		if d := arrow.Distance(target); d < nearest {
			nearest, when = d, now
		}
		speed.Z -= 9.81 * dt
		arrow, target = arrow.Add(speed.Scale(dt)), target.Add(velocity.Scale(dt))
	}
	return nearest, when
}

func TestShotHitsAMovingTarget(t *testing.T) {
	pos := vec{X: 20, Y: -10, Z: 3}
	for _, velocity := range []vec{{}, {Y: 6}, {X: -5, Y: 2}, {X: 7, Y: -3, Z: 1}} {
		for _, mode := range []BallisticMode{Short, Long} {
			for _, leads := range []bool{true, false} {
				w := play(t, Instruction{Sensor: nearby, HeadMotion: Aim{HitProbability: 1, Deflection: leads}, Actions: do(Attack{BallisticMode: mode})})
				w.Player("p", pos, events.Data{"vel": velocity})
				nearest, when := fly(to(shots(w.think(1))[0]), pos, velocity)
				hits := leads || velocity == vec{}
				assert.Equal(t, hits, nearest < 0.05, "%v %v %v missed by %g", velocity, mode, leads, nearest)
				if hits {
					assert.Equal(t, mode == Long, when > 4)
				}
			}
		}
	}
}

func TestSpreadAndHitProbability(t *testing.T) {
	hits, all := 0, shots(play(t, Instruction{Sensor: nearby, HeadMotion: Aim{Spread: 2, HitProbability: 0.25}, Actions: do(Attack{})}).think(200))
	require.Len(t, all, 200)
	for _, shot := range all {
		if off := math.Abs(to(shot).Y); off < 0.01 {
			hits++
		} else {
			assert.InDelta(t, 1.5, off, 0.501)
		}
	}
	assert.InDelta(t, 50, hits, 20)
}

func TestAimDoesNotFloodTheWire(t *testing.T) {
	w, sent := play(t, Instruction{Sensor: nearby, HeadMotion: NewAim()}), 0
	for i := range 50 {
		w.Player("p", vec{X: 20, Y: float64(i) / 2}, events.Data{"vel": vec{Y: 5}})
		sent += len(w.think(1))
	}
	assert.InDelta(t, 9, sent, 1)
}

func TestAttackKeepsItsTimes(t *testing.T) {
	w := play(t, Instruction{Sensor: nearby, Actions: do(Attack{Attack: "bow", AimingTimeRange: [2]float64{1, 1}, AttackPauseRange: [2]float64{2, 2}})})
	assert.Empty(t, w.story(10))
	got := w.think(31)
	require.Len(t, got, 2)
	assert.Equal(t, 3*time.Second, got[1].At-got[0].At)
	assert.Equal(t, "bow", got[0].Fields.Get("attack").Text())
	assert.True(t, got[0].Fields.Get("once").Bool())
}

func TestAttackWaitsForReach(t *testing.T) {
	w := play(t, Instruction{Sensor: Player{Range: 500}, HeadMotion: NewAim(), Actions: do(Attack{})})
	w.Player("p", vec{X: 400})
	assert.Equal(t, "look:p", w.story(3))
}

func TestFriendlyFire(t *testing.T) {
	for friend, want := range map[vec]int{{X: 10}: 0, {X: 10, Y: 2}: 1, {X: -0.5}: 1, {X: 20.5}: 1} {
		w := play(t, Instruction{Sensor: nearby, Actions: do(NewAttack("bow"))})
		w.Sense("friend", events.Data{"pos": friend, "group": "guards"})
		assert.Len(t, w.think(1), want, "%v", friend)
	}
	lob := NewAttack("bow")
	lob.BallisticMode = Long
	w := play(t, Instruction{Sensor: nearby, Actions: do(lob)})
	w.Sense("friend", events.Data{"pos": vec{X: 10}, "group": "guards"})
	assert.Equal(t, "attack:p", w.story(1))
	w.Sense("p", events.Data{"attitude": "friendly"})
	assert.Empty(t, w.story(1))
}
