package rolefile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

func TestLongIntegersAreExactOrRefused(t *testing.T) {
	load := func(id string) (rolefile.Set, error) {
		return files{"r": `{"Version": 9007199254740993, "Parameters": {"Id": {"Value": 76561198000000001}},
			"Instructions": [{"Actions": [{"Type": "GiveItem", "Id": ` + id + `}]}]}`}.load(rolefile.Options{GameTypes: true})
	}
	for _, id := range []string{`76561198000000001`, `{"Compute": "Id"}`} {
		set, err := load(id)
		require.NoError(t, err)
		assert.Equal(t, uint64(9007199254740993), set.Roles[0].Version)
		assert.Equal(t, `{"Id":76561198000000001}`, string(set.Roles[0].Instructions[0].Actions[0].(*instruction.Custom).Params))
	}
	for _, id := range []string{`{"Compute": "Id + 0"}`, `{"Compute": "76561198000000001"}`} {
		_, err := load(id)
		assert.ErrorContains(t, err, "would round 76561198000000001")
	}
}
