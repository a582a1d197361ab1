package npcai_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestAHugeZoneListsItsFirstNPCsAndCountsTheRest(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{greeter{"doorman"}}, npctest.WithoutRestarts())
	for i := range 5002 {
		z.Spawn(fmt.Sprintf("n%04d", i), "doorman", npcai.Vec{})
	}
	var listing npcai.Listing
	z.Query(npctest.Town, "npcs", &listing)
	require.Equal(t, 2, listing.Unlisted)
	require.Equal(t, "n4999", listing.NPCs[len(listing.NPCs)-1].ID)
}
