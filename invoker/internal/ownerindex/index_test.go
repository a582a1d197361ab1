package ownerindex

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
)

func TestADeferredLogIsBoundedAndLaterMergedWhole(t *testing.T) {
	x, err := Open(&keyspace.Keyspace{})
	require.NoError(t, err)
	x.Deferred = true
	list := x.List(Place{Tree: "hunt", Status: Active})
	owner := func(i int) events.Owner { return events.Owner(fmt.Sprintf("player.%0120d", i)) }

	// Each commit replaces the owners of the one before, so every merge removes what another has added.
	const owners = 1000
	for commit := 0; !x.Due(); commit++ {
		require.Less(t, x.waiting, deferredBytes)
		for i := commit * owners; i < (commit+1)*owners; i++ {
			x.Add(Entry{List: list}, owner(i))
			x.Remove(Entry{List: list}, owner(i-owners))
		}
		x.Log()
	}
	assert.GreaterOrEqual(t, x.waiting, deferredBytes)

	require.NoError(t, x.Merge(math.MaxInt32))
	assert.InDelta(t, deferredBytes-mergeBytes, x.waiting, mergeBytes/4, "it merges only what is past the bound")

	x.Hurry()
	require.NoError(t, x.Merge(math.MaxInt32))
	count, err := x.Len(list)
	require.NoError(t, err)
	assert.Equal(t, owners, count)
	assert.Zero(t, x.waiting)
}
