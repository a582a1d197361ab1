package quest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func item(name string) quest.Grant { return quest.Reward(name, data{"item": name}) }

var prize = quest.Choice("prize", item("sword"), item("shield"))

func choose(s *story, option string) *story {
	return s.Send("quest.choose", data{"quest": "a", "choice": "prize", "option": option})
}

// payments takes all of the owner's commands, and returns the key and data of each reward.
func payments(s *story) (paid []string) {
	for _, c := range s.Commands() {
		if c.Name == events.RewardGrant {
			paid = append(paid, c.Key+" "+string(c.Data))
		}
	}
	return paid
}

func TestAChoicePaysOneOptionForEachCompletion(t *testing.T) {
	s := take(play(t, quest.New("a", prize, kill).Repeatable()), "a").Expect("quest.choice")
	save := s.Snapshot()
	assert.Equal(t, []string{`player.1/a/prize/1 {"item":"shield"}`}, payments(choose(s, "shield")))
	choose(s, "sword").ExpectRejected(`the choice "prize" of quest a is not open`)
	win(take(abandon(s, "a"), "a").ExpectNothing())
	assert.Equal(t, []string{`player.1/a/prize/2 {"item":"sword"}`}, payments(choose(take(s, "a"), "sword")))

	loaded := load(t, save, quest.New("a", prize, kill).Repeatable())
	assert.Equal(t, []string{`player.1/a/prize/1 {"item":"sword"}`}, payments(choose(loaded, "sword")), "the game can recognise the key")
}

func TestABadChoiceIsRejectedByName(t *testing.T) {
	s := play(t, quest.New("a", prize, pay), quest.New("b", prize))
	take(s, "b").Expect("quest.choice", data{"quest": "b"})
	choose(s, "sword").ExpectRejected("is not open")
	take(s, "a").Expect("quest.choice", data{"quest": "a"})
	choose(s, "axe").ExpectRejected(`unknown option "axe": want one of sword, shield`)
	for reason, bad := range map[string]data{
		`unknown quest "c"`:   {"quest": "c", "choice": "prize", "option": "sword"},
		`has no choice "pay"`: {"quest": "a", "choice": "pay", "option": "sword"},
		`"option"`:            {"quest": "a", "choice": "prize", "option": 1},
		`"choice"`:            {"quest": "a", "option": "sword"},
	} {
		s.Send("quest.choose", bad).ExpectRejected(reason)
	}
	assert.Equal(t, []string{"player.1/a/prize/1", "player.1/a/pay/1"}, grants(choose(s.ExpectNothing(), "sword")))
}

func TestEditedOptionsPayNoSecondTime(t *testing.T) {
	edited := quest.New("a", quest.Choice("prize", item("shield"), item("blade"), item("bow")), kill)
	s := take(play(t, quest.New("a", prize, kill)), "a").Expect("quest.choice")

	choosing := ship(t, s, edited)
	asked := choosing.Commands()
	require.Len(t, asked, 1)
	assert.Equal(t, 3, asked[0].Data.Get("options").Len())
	choose(choosing, "sword").ExpectRejected("want one of shield, blade, bow")
	assert.Equal(t, []string{`player.1/a/prize/1 {"item":"blade"}`}, payments(choose(choosing, "blade")))

	plain := quest.New("a", quest.Reward("prize", data{"gold": 5}), kill)
	assert.Equal(t, []string{`player.1/a/prize/1 {"gold":5}`}, payments(ship(t, s, plain)), "nobody is left at a choice that is gone")

	abandon(choose(s, "sword").Expect("reward.grant"), "a")
	renamed := quest.New("a", quest.Choice("gift", item("bow")), kill)
	for _, patch := range []list{{edited}, {plain}, {renamed.Version(2), nodes.Migrate("a", 1, nodes.RenameNode("prize", "gift"))}} {
		win(take(ship(t, s, patch...), "a").ExpectNothing()).ExpectNothing()
	}
	for _, forgetful := range []quest.Def{renamed, quest.New("a", item("sword"), kill)} {
		inv, err := invoker.New(list{forgetful}, invoker.Config{})
		require.NoError(t, err)
		assert.ErrorContains(t, inv.Restore(s.Snapshot()), `RenameNode("prize", `)
	}
}

func TestAChosenRewardMayBePendingOrShared(t *testing.T) {
	s := take(play(t, quest.New("a", quest.Choice("prize", item("sword").Pending(), item("shield")))), "a")
	want := []string{`player.1/a/prize/1 {"item":"sword"}`}
	assert.Equal(t, want, payments(choose(s, "sword")))
	choose(s.Reply(false), "shield").ExpectRejected("not open")
	assert.Equal(t, want, payments(s.Send("quest.claim")))
	assert.Empty(t, journal(s.Reply(true)).Pending)

	s = play(t, quest.Party{Kind: "crew", MaxSize: 2}, quest.New("a", quest.Choice("prize", item("sword").ToMembers(), item("shield").ToMembers())).For("crew"))
	choose(take(s.As("crew.1").Send("party.join", data{"player": "1"}), "a"), "sword")
	choose(take(s.As("crew.2").Send("party.join", data{"player": "1"}), "a"), "shield")
	assert.Equal(t, []string{`player.1/a/prize/0 {"item":"sword"}`}, payments(s))
}

func TestAnOpenChoicePaysItsFirstOptionWhenTheQuestIsCutShort(t *testing.T) {
	a := quest.New("a", prize, pay)
	open := func(definitions ...nodes.Definition) *story {
		return take(play(t, definitions...), "a").Expect("quest.choice")
	}
	sword := []string{`player.1/a/prize/1 {"item":"sword"}`}
	assert.Equal(t, sword, payments(open(a).Withdraw("a")))
	assert.Equal(t, sword, payments(open(a.FailOn("died")).Send("died")))
	s := open(a.Within(time.Hour)).Advance(time.Hour)
	assert.Equal(t, sword, payments(s))
	assert.Equal(t, []string{"player.1/a/pay/1"}, grants(take(s, "a")), "the choice is not paid again")

	s = open(a.Resets(noon)).Advance(25 * time.Hour)
	assert.Equal(t, []string{`player.1/a/prize/1893585600 {"item":"sword"}`}, payments(choose(s, "shield").ExpectRejected("not open")))
	assert.Equal(t, []string{"player.1/a/prize/1893672000", "player.1/a/pay/1893672000"}, grants(choose(take(s, "a"), "shield")))

	s = open(quest.New("a", quest.Choice("prize", item("sword").Pending()))).Withdraw("a")
	assert.Equal(t, sword, payments(s))
	assert.Empty(t, journal(s.Reply(true)).Pending)

	s = offerOre(play(t, quest.New("a", bringOre, prize))).Reply(true).Expect("quest.choice").Withdraw("a")
	failed(s.Expect("reward.grant"), "withdrawn").ExpectNothing() // and the items are not returned
}

func TestAChoiceThatIsGivenUpOrTooLatePaysNothing(t *testing.T) {
	abandon(take(play(t, quest.New("a", prize)), "a").Expect("quest.choice"), "a").ExpectNothing()
	for name, steps := range map[string]quest.Def{
		"open at the season's end": quest.New("a", prize).During(january(1, 2)),
		"reached after the reset":  quest.New("a", nodes.Wait("wait", 25*time.Hour), prize).Resets(noon),
		"beaten in a race":         quest.New("a", nodes.Race("race", prize, nodes.Wait("wait", time.Hour))),
	} {
		assert.Empty(t, grants(take(play(t, steps), "a").Advance(2*oneDay).Send("online")), name)
	}
}

func TestChoicesAndTiersAreCheckedAtRegistration(t *testing.T) {
	fight := dragon.Contribute("fight", "hit")
	for reason, steps := range map[string][]nodes.Node{
		"has no rewards":                     {quest.Choice("prize")},
		`its reward "sword": is there twice`: {quest.Choice("prize", item("sword"), item("sword"))},
		`its reward ""`:                      {quest.Choice("prize", quest.Grant{})},
		`uses the id "prize" twice`:          {prize, item("prize")},
		"no Party has the kind":              {quest.Choice("prize", item("sword").ToMembersEachTime())},
		"does not contribute to the goal":    {medals},
		`tier "b" starts at 5`:               {fight, dragon.Tiers("t", quest.Tier{AtLeast: 5, Reward: item("a")}, quest.Tier{AtLeast: 5, Reward: item("b")})},
		`tier "a" starts at -1`:              {fight, dragon.Tiers("t", quest.Tier{AtLeast: -1, Reward: item("a")})},
	} {
		_, err := invoker.New(list{quest.New("a", steps...)}, invoker.Config{})
		assert.ErrorContains(t, err, reason)
	}
}

func TestCheckPlaysAChoice(t *testing.T) {
	report, err := explore.Run(list{quest.New("a", quest.Choice("prize", item("sword").Pending(), item("bow")), pay.Pending(), kill).Repeatable()}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
	assert.Equal(t, 1, report.Ended)
}
