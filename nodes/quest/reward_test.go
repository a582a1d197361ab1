package quest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// grants takes all of the owner's commands, and returns the keys of the rewards.
func grants(s *story) (keys []string) {
	for _, c := range s.Commands() {
		if c.Name == events.RewardGrant {
			keys = append(keys, c.Key)
		}
	}
	return keys
}

func TestTryingAgainDoesNotPayAgain(t *testing.T) {
	s := play(t, quest.New("a", nodes.Repeat("rounds", 2, nodes.Sequence(kill, pay))).Repeatable())
	assert.Equal(t, []string{"player.1/a/pay/1"}, grants(take(s, "a").Send("kill")))
	assert.Equal(t, []string{"player.1/a/pay/1#2"}, grants(take(abandon(s, "a"), "a").SendN(2, "kill")))
	assert.Equal(t, []string{"player.1/a/pay/2", "player.1/a/pay/2#2"}, grants(take(s, "a").SendN(2, "kill")))
}

func TestARefusedRewardIsOfferedAgainAndPaidOnce(t *testing.T) {
	s := play(t, quest.New("a", kill, pay.Pending()))
	key := grants(take(s, "a").Send("kill"))
	require.Len(t, key, 1)
	s.Send("online").Send("quest.claim").Advance(time.Hour).ExpectNothing() // the offer is still open
	for _, nudge := range []func(){
		func() { s.Advance(5 * time.Minute) },
		func() { s.Send("quest.claim") },
		func() { s.Send("offline").Advance(time.Hour).ExpectNothing().Send("online") },
	} {
		held := journal(s.Reply(false).ExpectNothing()).Pending
		require.Len(t, held, 1)
		assert.True(t, held[0].Refused)
		assert.JSONEq(t, `{"gold":1}`, held[0].Data.String())
		nudge()
		assert.Equal(t, key, grants(s))
	}
	answer := data{"to": journal(s).Pending[0].Offer, "ok": true}
	s.SendN(2, "reply", answer).Send("quest.claim").Advance(time.Hour).ExpectNothing()
	assert.Empty(t, journal(s).Pending)
}

func TestPendingRewardsOutliveTheirQuest(t *testing.T) {
	s := play(t, quest.New("a", pay.Pending(), kill).Within(time.Hour).Resets(noon))
	first := grants(take(s, "a"))
	failed(take(abandon(s, "a"), "a").Advance(time.Hour), "timeout").ExpectNothing()
	s.Reply(false)
	second := grants(take(s.Send("offline").Advance(24*time.Hour), "a"))
	require.Len(t, journal(s).Pending, 2)
	require.Len(t, second, 2, "the refused reward is offered again with the new one")
	assert.Equal(t, first, second[:1])
	assert.NotEqual(t, first, second[1:])
	assert.Empty(t, journal(s.ReplyTo(events.RewardGrant, true).Reply(true)).Pending)
}

func TestPartyRules(t *testing.T) {
	p := play(t, quest.Party{Kind: "guild", MinSize: 2, MaxSize: 3, NoLateJoins: true}, quest.New("a", kill).For("guild")).As("guild.1")
	refused(p.SendN(2, "party.join", data{"player": "1"}), "a", "locked")
	p.Send("party.join", data{"player": 2}).Send("party.join", data{"player": "Zoë"})
	p.Send("party.join", data{"player": "4"}).ExpectRejected("full")
	for _, bad := range []any{nil, "", "a.b", "*", 1.5} {
		p.Send("party.join", data{"player": bad}).ExpectRejected(`field "player"`)
	}
	p.As("player.1").Send("party.join", data{"player": "1"}).ExpectRejected("not a party")

	take(p, "a").SendN(2, "party.leave", data{"player": "1"}).ExpectNothing()
	p.Send("party.join", data{"player": "4"}).ExpectRejected("on a quest")
	var roster struct{ Members []string }
	p.Query("party", &roster)
	assert.Equal(t, []string{"2", "Zoë"}, roster.Members)
	failed(p.Send("party.leave", data{"player": "2"}), "disbanded")
}

func TestMembersOfADailyArePaidOnceADay(t *testing.T) {
	s := play(t, quest.Party{Kind: "party", MaxSize: 5}, quest.New("a", kill, pay.ToMembers().Pending()).For("party").Resets(noon))
	s.Send("quest.share", data{"quest": "a", "reward": "pay", "data": data{"gold": 9}}).ExpectRejected("only a party")
	var keys []string
	for range 2 {
		for _, party := range []events.Owner{"party.a", "party.b"} {
			win(take(s.As(party).Send("party.join", data{"player": "1"}), "a"))
		}
		keys = append(keys, grants(s)...)
		s.Reply(true).Advance(24 * time.Hour).ExpectNothing()
	}
	require.Len(t, keys, 2)
	assert.NotEqual(t, keys[0], keys[1])
	assert.Positive(t, invokertest.Get(s, nodes.StateVar("$a//share/pay", 0)))
}

var dragon = quest.Goal{Name: "dragon", Host: events.MainWorld, Target: 1000, By: "damage"}

var siege = quest.New("siege", dragon.Collect("wounds")).For("world").Within(time.Hour)

var defence = quest.New("defence",
	dragon.Contribute("fight", "hit"),
	quest.Reward("pay", events.Data{"item": "scale"}),
).Auto()

func TestEachContributorIsPaidOnce(t *testing.T) {
	s := play(t, siege, defence)
	world, early, last := s.As(events.MainWorld), s.As("player.early"), s.As("player.last")
	early.Send("hit").Expect("quest.accepted")
	take(world, "siege")
	early.Send("quest.credit", data{"goal": "dragon", "round": 1})
	s.SendN(2, "hit", data{"damage": 400}).Send("hit", data{"damage": -1}).ExpectRejected("whole number")
	s.Broadcast("quest.goal_closed", data{"goal": "dragon", "round": 1, "met": true})
	assert.Empty(t, grants(s), "only the host ends a round")

	last.SendN(2, "hit", data{"damage": 400})
	assert.Len(t, grants(s), 1)
	assert.Len(t, grants(last), 1)
	assert.Empty(t, grants(early))
	assert.Equal(t, quest.Completed, journal(world).Quests[0].Status)
}

func TestAGoalThatIsMissedFailsItsContributors(t *testing.T) {
	s := play(t, siege, defence)
	world := take(s.As(events.MainWorld), "siege")
	failed(s.Send("hit").Expect("quest.accepted").Advance(time.Hour), "goal_failed")
	world.Commands()
	assert.Empty(t, grants(take(s, "defence")))
	take(world, "siege")
	assert.Len(t, grants(s.Send("hit", data{"damage": 1000})), 1)
}

func TestTheHostKeepsNothingOfItsContributors(t *testing.T) {
	s := invokertest.New(t, list{siege, defence}, invokertest.WithoutRestarts())
	world := take(s.As(events.MainWorld), "siege")
	player := func(i int) *story { return s.As(events.Owner(fmt.Sprint("player.", i))) }
	record := nodes.StateVar("$siege/", events.Value{})
	before := invokertest.Get(world, record)
	require.False(t, before.IsNil())
	for i := range dragon.Target - 1 {
		player(i).Send("hit")
	}
	assert.True(t, before.Equal(invokertest.Get(world, record)))
	player(dragon.Target - 1).Send("hit")
	for i := range dragon.Target {
		require.Len(t, grants(player(i)), 1)
	}
}

func load(t *testing.T, save []byte, definitions ...nodes.Definition) *story {
	return invokertest.New(t, definitions, invokertest.From(save))
}

func TestARewardEarnedAgainAfterALoadHasItsKey(t *testing.T) {
	q := quest.New("a", kill, pay)
	s := take(play(t, q), "a")
	save := s.Snapshot()
	first := grants(s.Send("kill"))
	require.Len(t, first, 1)
	assert.Equal(t, first, grants(take(abandon(load(t, save, q), "a"), "a").Send("kill")))
}

func TestADailysKeyNamesItsPeriod(t *testing.T) {
	q := quest.New("a", kill, pay).Resets(noon)
	save := play(t, q).Send("online").Snapshot()
	for _, wait := range []time.Duration{0, time.Hour, 24 * time.Hour} {
		s := load(t, save, q).Advance(wait)
		assert.Equal(t, []string{fmt.Sprint("player.1/a/pay/", noon.Next(s.Now()).Unix())}, grants(take(s, "a").Send("kill")))
	}
}

func TestAnOpenOfferIsRepeatedOnceAfterALoad(t *testing.T) {
	q := quest.New("a", nodes.Wait("wait", time.Minute), pay.Pending())
	s := take(play(t, q), "a").Outage(time.Hour)
	key := grants(s)
	require.Len(t, key, 1)
	s.Send("online").Send("quest.claim").ExpectNothing() // an offer made late is no load
	for _, nudge := range []string{"online", "quest.claim"} {
		loaded := load(t, s.Snapshot(), q)
		assert.Equal(t, key, grants(loaded.Send(nudge).Expect("request.cancelled")))
		loaded.Send(nudge).ExpectNothing()
		assert.Empty(t, journal(loaded.Reply(true)).Pending)
	}
}

func TestARejectedEventStillCountsForOtherListeners(t *testing.T) {
	s := play(t, quest.New("a", quest.Count("n", "kill", 5).By("amount")), quest.New("b", kill, pay))
	take(take(s, "a"), "b").Send("kill", data{"amount": -1}).ExpectRejected("whole number")
	assert.Len(t, grants(s), 1)
}
