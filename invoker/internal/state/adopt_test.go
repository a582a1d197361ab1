package state

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
)

func TestAdoptKeepsFramesAndNeverReusesARun(t *testing.T) {
	t.Parallel()
	for depth := int32(1); depth <= 4; depth++ {
		o, in := &Owner{}, NewInstance(&catalog.Tree{}, 1)
		var want []Frame
		for node := range depth {
			want = append(want, *in.Push(node))
		}
		first := o.Adopt(in)
		clear(in.shallow[:])
		require.Equal(t, want, first.Frames)
		require.Same(t, first, o.Trees[0])

		for node := range depth {
			first.Pop(node)
		}
		require.NotSame(t, first, o.Adopt(NewInstance(&catalog.Tree{}, 2)))
		require.EqualValues(t, 1, first.Run)
	}
}
