package world_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// paid takes the commands so far, and returns the key and item of each reward.
func (r *cluster) paid() (rewards []string) {
	for _, c := range r.sent {
		if c.Name == events.RewardGrant {
			rewards = append(rewards, c.Key+" "+c.Data.Get("item").Text())
		}
	}
	r.sent = nil
	return rewards
}

func itemReward(name string) quest.Grant { return quest.Reward(name, events.Data{"item": name}) }

func TestTiersCountContributionsThatAreOnTheirWay(t *testing.T) {
	tiers := dragon.Tiers("pay", quest.Tier{AtLeast: 1, Reward: itemReward("bronze")}, quest.Tier{AtLeast: 6, Reward: itemReward("gold")})
	r := newCluster(t, siege, quest.New("defence", dragon.Contribute("fight", "hit"), tiers).Auto())
	hit := func(player events.Owner, damage int) { r.send(player, "hit", events.Data{"damage": damage}) }
	hit("player.2", 9) // before the round
	r.settle().send(events.MainWorld, "quest.accept", named("siege"))
	for range 3 {
		hit("player.1", 2)
	}
	hit("player.2", 4)
	assert.ElementsMatch(t, []string{"player.1/defence/pay/1 gold", "player.2/defence/pay/1 bronze"}, r.settle().paid())
}

func TestSharesFromPartiesOnEveryPartitionHaveTheirOwnKeys(t *testing.T) {
	r := newCluster(t, quest.New("raid", itemReward("loot").ToMembersEachTime()).For("party").Repeatable())
	var want []string
	for i := range 12 {
		party := events.Owner(fmt.Sprint("party.", i%6))
		r.send(party, "party.join", events.Data{"player": "1"}).send(party, "quest.accept", named("raid"))
		want = append(want, fmt.Sprintf("player.1/raid/loot/%d loot", i+1))
	}
	assert.Equal(t, want, r.settle().paid())
}

func (r *cluster) repairPlayer(repair events.Body) {
	assert.NoError(r.t, r.holder("player.1").HandleRepair(events.Event{Owner: "player.1", Name: "repair", Data: repair}))
	r.pass(0)
}

func TestAChoiceThatARepairPaysAgainHasANewKey(t *testing.T) {
	r := newCluster(t, quest.New("forge", quest.Choice("prize", itemReward("sword"), itemReward("bow")), nodes.Await("leave", "left")))
	choose := func(option string) []string {
		return r.send("player.1", "quest.choose", events.Data{"quest": "forge", "choice": "prize", "option": option}).paid()
	}
	r.send("player.1", "quest.accept", named("forge")).repairPlayer(`{"action":"restart","tree":"forge"}`)
	assert.Equal(t, []string{"player.1/forge/prize/1 sword"}, choose("sword"))
	r.repairPlayer(`{"action":"move","tree":"forge","node":"prize","pay_again":true}`)
	assert.Equal(t, []string{"player.1/forge/prize/1#2 bow"}, choose("bow"))
}

func TestOffersThatARepairCancelsAreMadeAgain(t *testing.T) {
	r := newCluster(t, quest.New("post", itemReward("a").Pending(), itemReward("b").Pending(), itemReward("c").Pending()))
	all := r.send("player.1", "quest.accept", named("post")).paid()
	assert.Len(t, all, 3)
	r.repairPlayer(`{"action":"fail","tree":"quest.rewards","node":"offer2"}`)
	assert.Equal(t, all[1:], r.send("player.1", "quest.claim", nil).paid())
	r.repairPlayer(`{"action":"complete","tree":"quest.rewards"}`)
	assert.Equal(t, all, r.send("player.1", "quest.claim", nil).paid())
}
