package tree_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/tree"
)

func TestStrikeWaitsUntilTheAttackHasFinished(t *testing.T) {
	z := town(t, only(
		nodes.Invert(tree.Strike("no_target", "bite", time.Minute)), tree.Find("find", 1000, npcai.Players),
		tree.Strike("first", "bite", time.Minute), say("bitten"), tree.Strike("second", "claw", 2*time.Second), say("clawed"), tree.Idle("rest"),
	))
	sent := z.Intents()
	require.Len(t, sent, 1)
	assert.JSONEq(t, `{"npc":"n","do":"attack","target":"p","attack":"bite","once":true}`, sent[0].Fields.String())

	z.Send(npcai.AttackFinished, events.Data{"npc": "n", "attack": "kick"})
	assert.Empty(t, said(z), "that was another attack")
	z.Send(npcai.AttackFinished, events.Data{"npc": "n"})
	assert.Equal(t, []string{"bitten"}, said(z))

	z.Advance(1900 * time.Millisecond)
	assert.Empty(t, said(z))
	z.Advance(400 * time.Millisecond)
	assert.Equal(t, []string{"clawed"}, said(z), "the game never answered")
}
