package host_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestASaveThatAPatchWouldPayAgainIsNotLoaded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ship := func(reward string) {
		r.cfg.Definitions = []nodes.Definition{quest.New("errand", quest.Reward(reward, nil), quest.Count("go", "went", 1))}
		r.start()
	}
	ship("advance")
	r.save("empty")
	r.send("player.1", "quest.accept", `{"quest":"errand"}`)
	r.save("paid")
	r.load("empty")
	r.stop()

	ship("deposit")
	before := r.state("player.1")
	_, err := r.host.Load(t.Context(), "paid", nil)
	require.ErrorContains(t, err, `"advance" is gone and "deposit" is new`)
	assert.JSONEq(t, before, r.state("player.1"))
}
