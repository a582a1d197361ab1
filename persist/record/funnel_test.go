package record_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist/record"
)

func TestPercentilesKeepToTheirStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var halves [2]record.Tally
		seconds := make([]float64, 1+random.IntN(100))
		for i := range seconds {
			took := time.Duration(math.Exp2(random.Float64()*35)) * time.Millisecond
			seconds[i] = took.Seconds()
			halves[i%2].Add(took)
		}
		halves[0].Merge(&halves[1])
		tally, err := record.DecodeTally(record.EncodeTally(&halves[0]))
		require.NoError(t, err)
		require.EqualValues(t, len(seconds), tally.Count())
		slices.Sort(seconds)
		for _, percent := range []uint64{50, 90, 99} {
			want := seconds[int(math.Ceil(float64(len(seconds))*float64(percent)/100))-1]
			require.InDelta(t, want, tally.Percentile(percent), max(1, want/8))
		}
	}
}

func TestAnAttemptIsSavedWithItsRun(t *testing.T) {
	for _, a := range []record.Attempt{
		{},
		{Reached: 1},
		{Version: math.MaxUint64, Started: -5, Day: math.MaxUint16, Reached: math.MaxUint64, More: []byte{0, 7}},
	} {
		saved, err := record.DecodeOwner(record.EncodeOwner(&record.Owner{Trees: []record.Tree{{Name: "t", Attempt: a}}}))
		require.NoError(t, err)
		require.Equal(t, a, saved.Trees[0].Attempt)
	}
}

func TestCountingInAKnownBucketDoesNotAllocate(t *testing.T) {
	var tally record.Tally
	require.Zero(t, testing.AllocsPerRun(10, func() { tally.Add(time.Minute) }))
}
