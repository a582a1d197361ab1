package threat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func inMetres() []nodes.Definition {
	metres := npcai.Settings{UnitsPerMetre: 1}
	wolf := threat.Leashed("wolf").In(metres)
	wolf.Aggro.Level, wolf.Aggro.Range = 80, 6
	return []nodes.Definition{metres, wolf}
}

func TestAMobInMetresAttacksEvadesAndComesHome(t *testing.T) {
	g := npctest.NewGame(t, inMetres(), npctest.WithoutRestarts())
	g.Add(npctest.Body{ID: "w", Brain: "wolf"}, npctest.Body{ID: "p", Pos: at(7, 0)})
	g.Play(10 * time.Second)
	assert.Empty(t, g.NPC("w").Target)

	g.Body("p").Pos = at(5, 0)
	g.Play(2 * time.Second)
	assert.Equal(t, "p", g.NPC("w").Target)
	assert.InDelta(t, 5-30.0/32, g.Body("w").Pos.X, 0.1, "it stands within its reach")

	g.Body("p").Pos = at(100, 0)
	g.Play(6 * time.Second)
	assert.Equal(t, "p", g.NPC("w").Target)
	g.Play(2 * time.Second)
	assert.Equal(t, threat.Evading, g.NPC("w").State, "its leash is 62.5 m")
	g.Play(12 * time.Second)
	assert.Equal(t, threat.Idle, g.NPC("w").State)
	assert.Less(t, g.Body("w").Pos.X, 1.0)
}

func TestInConvertsEveryDistanceOnce(t *testing.T) {
	b := threat.Leashed("mob")
	b.Walk.RoamRadius, b.Flee.Range, b.Leash.Area, b.Offensive = 10, 20, 30, []threat.Spell{{Range: 40}}
	twice := npcai.Settings{UnitsPerMetre: 2 * npcai.DefaultUnitsPerMetre}
	c := b.In(twice).In(twice)
	assert.Equal(t, []float64{1000, 7200, 500, 2500, 12000, 900, 50, 20, 600, 40, 100, 20000, 4000, 60, 500, 600, 80}, []float64{
		c.Aggro.Range, c.Aggro.MaxRange, c.List.FullWithin, c.List.ThirdEvery, c.List.Range, c.Friends.CallRange,
		c.Walk.NearSpawn, c.Walk.RoamRadius, c.Flee.Distance, c.Flee.Range, c.Service.FollowDistance, c.Service.Leash,
		c.Leash.Distance, c.Leash.Area, c.Margins.Within, c.Retreat.Distance, c.Offensive[0].Range,
	})
	assert.InDelta(t, 40, b.Offensive[0].Range, 0)
}

func TestTheZonesDefaultsFollowTheScale(t *testing.T) {
	var got npcai.Settings
	centimetres := npcai.Settings{UnitsPerMetre: 100, HearingRange: 700}
	b := threat.Standard("mob").In(centimetres)
	b.Hooks.OnEvent = func(m threat.Mob, _ npcai.Event) { got = *m.Settings() }
	npctest.New(t, []nodes.Definition{b, centimetres}).Spawn("n", "mob", at(0, 0))
	assert.InDeltaSlice(t, []float64{18750, 700, 100, 981, 4000},
		[]float64{got.SleepRadius, got.HearingRange, got.ArrivalRadius, got.Gravity, got.ProjectileSpeed}, 1e-9)
}

func TestABrainOfAnotherScaleIsRefused(t *testing.T) {
	metres := npcai.Settings{UnitsPerMetre: 1}
	for want, definitions := range map[string][]nodes.Definition{
		"brain mob: its distances are at 32 units to a metre, and the zones' at 1": {threat.Standard("mob"), metres},
		"brain mob: its distances are at 1 units to a metre, and the zones' at 32": {threat.Standard("mob").In(metres)},
		"brain ogre: its distances are at 32":                                      {metres, boss.New(threat.Standard("ogre"), boss.Phase("only", boss.AtPull()))},
		"UnitsPerMetre is -1: want 0.01 to 10000":                                  {npcai.Settings{UnitsPerMetre: -1}},
	} {
		_, err := invoker.New(definitions, invoker.Config{Now: time.Unix(0, 0), Epoch: 1})
		require.ErrorContains(t, err, want)
	}
}
