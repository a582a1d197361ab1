package quest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var medals = dragon.Tiers("medal",
	quest.Tier{AtLeast: 500, Reward: item("gold")},
	quest.Tier{AtLeast: 10, Reward: item("bronze")},
	quest.Tier{AtLeast: 100, Reward: item("silver").Pending()},
)

func hit(s *story, damage int) *story { return s.Send("hit", data{"damage": damage}) }

func TestEachContributorGetsTheHighestTierReached(t *testing.T) {
	s := play(t, siege, quest.New("a", dragon.Contribute("fight", "hit"), medals).Auto())
	hit(s.As("player.early"), 900) // before the round
	take(s.As(events.MainWorld), "siege")
	cases := []struct {
		player string
		hits   []int
		medal  string
	}{{"early", []int{10}, "bronze"}, {"idle", []int{4, 5}, ""}, {"short", []int{50, 49}, "bronze"}, {"exact", []int{50, 50}, "silver"}, {"last", []int{400, 400}, "gold"}}
	for _, c := range cases {
		for _, damage := range c.hits {
			hit(s.As(events.Owner("player."+c.player)), damage)
		}
	}
	for _, c := range cases {
		p := s.As(events.Owner("player." + c.player))
		var want []string
		if c.medal != "" {
			want = []string{fmt.Sprintf(`player.%s/a/medal/1 {"item":%q}`, c.player, c.medal)}
		}
		assert.Equal(t, want, payments(p))
		assert.Equal(t, quest.Completed, journal(p).Quests[0].Status)
	}
}

func TestContributionsThatOvertakeTheirCreditCount(t *testing.T) {
	var blows []nodes.Node
	for i := range 3 {
		blows = append(blows, nodes.Raise(fmt.Sprint("blow", i), "hit", data{"damage": 400}))
	}
	s := play(t, siege, quest.New("a", dragon.Contribute("fight", "hit"), medals), nodes.Tree("flurry", blows...))
	take(s.As(events.MainWorld), "siege")
	assert.Equal(t, []string{`player.1/a/medal/1 {"item":"gold"}`}, payments(take(s, "a").Start("flurry")))
}

func TestAHigherTierInALaterAttemptPaysNothing(t *testing.T) {
	s := play(t, siege.Repeatable(), quest.New("a", dragon.Contribute("fight", "hit"), medals, kill))
	world := take(s.As(events.MainWorld), "siege")
	hit(take(s, "a"), 10)
	world.Send("quest.contribute", data{"goal": "dragon", "amount": 1000}).Commands()
	assert.Len(t, grants(s), 1)
	take(world, "siege")
	assert.Empty(t, grants(hit(take(abandon(s, "a"), "a"), 1000)))
	win(s)
}

func TestTiersAddedByAPatchCountFromThen(t *testing.T) {
	fight := dragon.Contribute("fight", "hit")
	s := play(t, siege, quest.New("a", fight))
	take(s.As(events.MainWorld), "siege")
	s = hit(ship(t, hit(take(s, "a"), 600), siege, quest.New("a", fight, medals)), 400)
	assert.Equal(t, []string{`player.1/a/medal/1 {"item":"silver"}`}, payments(s))
}

func TestTiersAddNothingToWhatCheckReports(t *testing.T) {
	check := func(reward nodes.Node) (kinds []string, states int) {
		report, err := explore.Run(list{quest.New("a", dragon.Contribute("fight", "hit"), reward)}, explore.Config{})
		require.NoError(t, err)
		for _, f := range report.Findings {
			kinds = append(kinds, fmt.Sprint(f.Kind, " ", f.Path))
		}
		for _, tree := range report.Trees {
			states += tree.States
		}
		return kinds, states
	}
	plain, plainStates := check(item("medal"))
	tiered, tieredStates := check(medals)
	assert.Equal(t, plain, tiered)
	assert.Less(t, tieredStates, 2*plainStates)
}

var crew = quest.Party{Kind: "crew", MaxSize: 4}

// raid has the player finish the quest with a party.
func raid(s *story, party events.Owner) *story {
	take(s.As(party).Send("party.join", data{"player": "1"}), "a").Send("kill").Commands()
	return s
}

func TestMembersArePaidEachTime(t *testing.T) {
	s := play(t, crew, quest.New("a", kill, pay.ToMembersEachTime()).For("crew").Repeatable())
	kept := nodes.StateVar("$a//share/pay", events.Value{})
	for i, party := range []events.Owner{"crew.a", "crew.a", "crew.b", "crew.a"} {
		assert.Equal(t, []string{fmt.Sprint("player.1/a/pay/", i+1)}, grants(raid(s, party)))
		assert.JSONEq(t, fmt.Sprintf(`{"resets":0,"round":%d}`, i+1), invokertest.Get(s, kept).String(), "all that the member keeps")
	}
	loaded := load(t, s.Snapshot(), crew, quest.New("a", kill, pay.ToMembersEachTime()).For("crew").Repeatable())
	assert.Equal(t, grants(raid(s, "crew.a")), grants(raid(loaded, "crew.c")), "the key is the same whichever party earns it")
}

func TestAPartyThatTriesAgainDoesNotPayItsMembersAgain(t *testing.T) {
	s := play(t, crew, quest.New("a", pay.ToMembersEachTime().Pending(), kill).For("crew").Repeatable())
	party := s.As("crew.a").Send("party.join", data{"player": "1"})
	win(take(abandon(take(party, "a"), "a"), "a"))
	assert.Equal(t, []string{"player.1/a/pay/1"}, grants(s))
	take(party, "a")
	assert.Equal(t, []string{"player.1/a/pay/2"}, grants(s))
}

func TestNoKeyComesTwiceWhenAPatchChangesHowOftenMembersArePaid(t *testing.T) {
	for name, schedule := range map[string]func(quest.Def) quest.Def{
		"repeatable": quest.Def.Repeatable,
		"daily":      func(d quest.Def) quest.Def { return d.Resets(noon) },
	} {
		t.Run(name, func(t *testing.T) {
			game := func(g quest.Grant) list { return list{crew, schedule(quest.New("a", kill, g).For("crew"))} }
			s, keys := play(t, game(pay.ToMembers())...), map[string]bool{}
			expect := func(party events.Owner, n int) {
				paid := grants(raid(s, party))
				require.Len(t, paid, n)
				for _, key := range paid {
					assert.False(t, keys[key], key)
					keys[key] = true
				}
			}
			expect("crew.a", 1)
			expect("crew.b", 0)
			s = ship(t, s, game(pay.ToMembersEachTime())...)
			expect("crew.c", 1)
			expect("crew.d", 1)
			s.Advance(24 * time.Hour)
			expect("crew.c", 1)
			s = ship(t, s, game(pay.ToMembers())...)
			expect("crew.e", 0)
		})
	}
}
