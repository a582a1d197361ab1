package world_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestRepairsTakeNoItemsTwice(t *testing.T) {
	r := newRepairRig(t, quest.New("q",
		quest.HandIn("bring", quest.Hold("ores", nodes.StateVar[int64]("ore", 0), 3)).On("talk"),
		nodes.Await("thanks", "bow"), quest.Reward("pay", events.Data{"gold": 1}),
	))
	r.step(r.w.HandleEvent, events.StateSet, events.Data{"ore": 9}).take().send("talk")
	r.step(r.w.HandleEvent, events.Reply, events.Data{"to": r.sent[0].ID, "ok": true})
	assert.Contains(t, r.repair(repairOf("restart", "")), "bring")
	assert.Len(t, r.send("bow").paid(), 1)

	r.must(repairOf("reset", ""))
	assert.Empty(t, r.take().send("talk").sent)
	assert.Equal(t, []string{"quest.completed"}, r.send("bow").names())

	r.must(again(repairOf("reset", "")))
	assert.Equal(t, []string{"quest.take_items"}, r.take().send("talk").names())
	r.must(completeAndPay)
	assert.Contains(t, r.names(), "request.cancelled")
	assert.Len(t, r.paid(), 1)

	r.must(again(repairOf("reset", ""))).take().must(completeAndPay)
	assert.NotContains(t, r.names(), "quest.take_items")
	assert.Len(t, r.paid(), 1)
}
