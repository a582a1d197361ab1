package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGarbageIsBoundedByTheLimitOnMemory(t *testing.T) {
	const limit = 512 << 20
	for live, want := range map[float64]int{0: 400, 16 << 20: 400, 128 << 20: 400, 256 << 20: 200, limit: 100, 8 << 30: 100} {
		assert.Equal(t, want, gcPercent(live, limit), "with %.0f bytes in use", live)
	}
}
