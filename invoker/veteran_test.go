package invoker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

const finishedQuests, activeQuests = 1000, 25

// questName scatters the quests, so that they are not finished in the order of their names.
func questName(i int) string {
	places := []string{"harbour", "old_mill", "frost_peak", "marsh", "kings_road", "deep_mine", "abbey"}
	deeds := []string{"wolves", "lost_ring", "smugglers", "escort", "bounty"}
	return fmt.Sprintf("%s_%s_%d", places[i%len(places)], deeds[i%len(deeds)], i)
}

// A campaign has a veteran, ann, and a new player, bob, with the same active quests.
type campaign struct{ *driver }

func newCampaign(t *testing.T) campaign {
	var defs []nodes.Definition
	for i := range finishedQuests + activeQuests {
		defs = append(defs, quest.New(questName(i),
			quest.Count("slay", "kill", 10, nodes.Where("for", i)).By("amount"), quest.Reward("pay", events.Data{"gold": 20})))
	}
	c := campaign{hosted(t, defs...)}
	for i := range activeQuests {
		c.accept(ann, finishedQuests+i)
		c.accept(bob, finishedQuests+i)
	}
	for i := range finishedQuests {
		c.accept(ann, i)
		c.kill(ann, i, 10)
	}
	require.Len(t, c.state(ann).Finished, finishedQuests)
	return c
}

func (c campaign) accept(o events.Owner, i int) {
	c.send(o, "quest.accept", events.Body(fmt.Sprintf(`{"quest":%q}`, questName(i))))
}

// kill returns the keys that it has changed.
func (c campaign) kill(o events.Owner, i, amount int) []record.Change {
	require.NoError(c.t, c.HandleEvent(events.Event{Owner: o, Name: "kill", Data: events.Body(fmt.Sprintf(`{"for":%d,"amount":%d}`, i, amount))}))
	batch := c.Flush()
	require.NotEmpty(c.t, batch.Commands)
	c.store.apply(batch.Changes)
	return batch.Changes
}

func (c campaign) keysOf(o events.Owner) []record.Change {
	return must(c.store.Scan(record.OwnerKey(o), record.End(record.OwnerKey(o)), -1))
}

func bytesOf(keys []record.Change) (size float64) {
	for _, c := range keys {
		size += float64(len(c.Key) + len(c.Value))
	}
	return size
}

func TestAVeteranCostsFewBytes(t *testing.T) {
	c := newCampaign(t)
	assert.LessOrEqual(t, (bytesOf(c.keysOf(ann))-bytesOf(c.keysOf(bob)))/finishedQuests, 40.0, "saved for each finished quest")

	for _, state := range []string{"in memory", "cold"} {
		written := c.kill(ann, finishedQuests, 1)
		assert.LessOrEqual(t, bytesOf(written)/bytesOf(c.kill(bob, finishedQuests, 1)), 1.3, state)
		assert.Len(t, written, 2, "one run and the world's record, and so no finished quest")
		c.restart()
	}

	var veteran, novice float64
	for i := range activeQuests {
		veteran += bytesOf(c.kill(ann, finishedQuests+i, 10))
		novice += bytesOf(c.kill(bob, finishedQuests+i, 10))
	}
	assert.LessOrEqual(t, veteran/novice, 1.3, "written to complete a quest")
}
