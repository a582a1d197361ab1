package steps_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
)

func TestAWaitIsReadAsThePagesWriteIt(t *testing.T) {
	for text, seconds := range map[string]float64{"": 0, "90m": 5400, "2h 5m": 7500, "2d": 172_800, "1D 1h": 90_000} {
		filter, err := steps.Filter{Waited: text}.Request()
		require.NoError(t, err, text)
		assert.InDelta(t, seconds, filter.WaitedSeconds, 0, text)
	}
	for _, text := range []string{"5", "d", "-1d", "2 days", "NaN"} {
		_, err := steps.Filter{Waited: text}.Request()
		assert.ErrorContains(t, err, "not a length of time", text)
	}
}

func TestAShareNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[uint64]string{0: "0%", 1: "<1%", 126: "13%", 999: ">99%", 1000: "100%"} {
		assert.Equal(t, want, steps.Share(part, 1000))
	}
	assert.Equal(t, "–", steps.Share(0, 0))
}
