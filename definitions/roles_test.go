package definitions_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestTheArcherInJSONGivesTheIntentsOfTheOneInGo(t *testing.T) {
	set, err := rolefile.Load(os.DirFS("roles"), rolefile.Options{})
	require.NoError(t, err)
	assert.Empty(t, set.Warnings)

	// The twin registers its content at every step, so it gets only the roles.
	roles := slices.DeleteFunc(definitions.All(), func(d nodes.Definition) bool {
		_, isRole := d.(instruction.Role)
		return !isRole
	})
	roles = append(roles, set.Definitions()...)

	// A player walks past, is hidden for a while on the way, and leaves.
	play := func(brain string) []npctest.Intent {
		z := npctest.New(t, roles)
		z.Spawn("a", brain, npcai.Vec{})
		for x := -35.0; x <= 35; x++ {
			z.Player("p", npcai.Vec{X: x, Z: 5}, events.Data{"vel": []float64{4, 0, 0}})
			z.Sight("a", "p", x < 0 || x > 4)
			z.Advance(250 * time.Millisecond)
		}
		return z.Intents()
	}
	inGo := play("archer")
	require.True(t, slices.ContainsFunc(inGo, func(i npctest.Intent) bool { return i.Do == "attack" }))
	assert.Equal(t, inGo, play("archer_json"))
}
