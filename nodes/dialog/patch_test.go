package dialog_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// ship goes on from a talk's save under other definitions. Any event loads the player.
func (s talk) ship(t *testing.T, definitions ...nodes.Definition) talk {
	return talk{invokertest.New(t, append(definitions, trusted), invokertest.From(s.Snapshot()), invokertest.StartAt(s.Now())).Send("back")}
}

func TestAPatchSendsThePromptAgainAndChoicesKeepTheirMeaning(t *testing.T) {
	yes, no, maybe := dialog.Choice("yes", goods), dialog.Choice("no", npc.Says("pity")), dialog.Choice("maybe")
	for name, choices := range map[string][]dialog.Option{"reordered": {no, yes}, "added": {maybe, yes, no}} {
		t.Run(name, func(t *testing.T) {
			s := inn(t, npc.Asks("room", yes, no))
			token := s.open().Get("prompt").Text()
			s = s.ship(t, dialog.New("inn", npc.Asks("room", choices...)))
			s.Expect("dialog.prompt", events.Data{"line": "room", "prompt": token}).ExpectNothing()
			assert.Equal(t, len(choices), s.open().Get("choices").Len())
			s.choose("yes").gets("reward.grant").ended("finished")
		})
	}
}

func TestARenamedDialogGoesOnUnderItsNewName(t *testing.T) {
	for name, follow := range map[string]nodes.MigrationStep{
		"rename": nodes.RenameNode("hello", "hi"), "move": nodes.MoveTo("hello", "hi"), "restart": nodes.Restart(),
	} {
		t.Run(name, func(t *testing.T) {
			s := inn(t, npc.Says("hello"))
			s = s.ship(t, dialog.New("pub", npc.Says("hi")).Version(2), nodes.RenameTree("inn", "pub"), nodes.Migrate("pub", 1, follow))
			s.Expect("dialog.prompt", events.Data{"dialog": "pub", "line": "hi"}).ExpectNothing()
			s.choose("").Expect("dialog.ended", events.Data{"dialog": "pub", "reason": "finished"})
		})
	}
}

func TestARemovedRequestDoesNotHoldTheConversationOpen(t *testing.T) {
	never := nodes.Await("never", "never")
	s := inn(t, pay, never).ship(t, dialog.New("inn", never).Version(2), nodes.Migrate("inn", 1, nodes.MoveTo("pay", "never")))
	s.gets(events.RequestCancelled).leave().Advance(time.Minute)
	s.ended("left")
}

func TestARewardIsPaidOnceWhateverIsEdited(t *testing.T) {
	s := inn(t, dialog.Reward("a", "welcome", events.Data{"gold": 5}), dialog.Reward("b", "welcome", nil))
	paid := s.Commands()
	assert.Equal(t, []string{"reward.grant", "player.1/dialog/welcome"}, []string{paid[0].Name, paid[0].Key})
	assert.Len(t, paid, 2)
	s = s.ship(t, dialog.New("inn", dialog.Jump("go", "pub")), dialog.New("pub", dialog.Reward("c", "welcome", nil), dialog.Reward("a", "other", nil)))
	s.start().gets("reward.grant").ended("finished")
}

func restartable(steps ...nodes.Node) dialog.Dialog { return dialog.New("inn", steps...).Restartable() }

func TestADialogStartsAgainWithNothingPaidTwice(t *testing.T) {
	coins := nodes.StateVar("coins", 0)
	shop := func(thanks string) dialog.Dialog {
		return restartable(nodes.Add("tip", coins, 1), npc.Hub("menu", dialog.Choice("buy", pay, npc.Says(thanks), goods)))
	}
	buy := func(s talk, thanks string) talk {
		s.choose("buy").gets("gold.take").Reply(true)
		return s.hears(thanks)
	}
	s := buy(newTalk(t, shop("thanks")).start().hears("menu"), "thanks").choose("").gets("reward.grant").hears("menu")
	s = buy(s, "thanks").ship(t, shop("cheers")).hears("menu")
	s = s.choose("buy").hears("cheers").ship(t, shop("ta")).hears("menu")

	// Two swords were paid for, and one was given.
	s.choose("buy").through("ta").hears("menu").choose("buy").hears("ta").choose("")
	assert.Equal(t, "player.1/inn/goods/1#2", s.Commands()[0].Key)
	buy(s, "ta").leave().gets("reward.grant").ended("left")
	assert.EqualValues(t, 1, s.State().Vars["coins"].Int())
	assert.EqualValues(t, 2, s.start().hears("menu").State().Vars["coins"].Int())
}

func TestStartingAgainReopensOnlyTheOnceOnlyStepsThatWereCutShort(t *testing.T) {
	gift := func(here string) dialog.Dialog {
		return restartable(dialog.Once("intro", npc.Says("hello")),
			dialog.Once("present", npc.Hub("menu", dialog.Choice("gift", npc.Says(here), goods).OnceAs("gift"))))
	}
	s := newTalk(t, gift("here")).start().through("hello").hears("menu").choose("gift").hears("here")
	s = s.ship(t, gift("take_it")).hears("menu").choose("gift").through("take_it").gets("reward.grant")
	s.hears("menu").choose("gift").refused("unknown").choose("").ended("finished").start().ended("finished")
}

func TestStartingAgainFollowsRenamesAndPassesOverFinishedDetours(t *testing.T) {
	gift := dialog.New("gift", goods)
	s := newTalk(t, restartable(goods, dialog.Detour("aside", "gift"), npc.Says("a")), gift).start().gets("reward.grant").gets("reward.grant").hears("a")
	s.ship(t, restartable(nodes.Emit("prize", "reward.grant", nil), dialog.Detour("aside", "gift"), npc.Says("b")).Version(2), gift,
		nodes.Migrate("inn", 1, nodes.RenameNode("goods", "prize"))).through("b").ended("finished")
}

func TestStartingAgainRepeatsNothingOfADetourUnderWay(t *testing.T) {
	till := dialog.New("till", dialog.Once("deal", pay, npc.Says("thanks"), goods)).Restartable()
	s := newTalk(t, restartable(dialog.Detour("old", "till")), till).start().gets("gold.take")
	s.Reply(true)
	s = s.hears("thanks").ship(t, restartable(dialog.Detour("new", "till")), till)
	s.through("thanks").gets("reward.grant").ended("finished")
}

func TestARunThatDidNotCountItsEffectsIsNotStartedAgain(t *testing.T) {
	inn(t, goods, npc.Says("a")).gets("reward.grant").hears("a").ship(t, restartable(goods, npc.Says("b"))).start().refused("unavailable")
}

func TestOnlyANodeThatWaitsBreaksAPatchByItsRemoval(t *testing.T) {
	steps := []nodes.Node{npc.Barks("bark"), npc.Says("line"), dialog.Jump("jump", "inn")}
	breaks := func(was, now dialog.Dialog) []string {
		before, err := invoker.New([]nodes.Definition{was}, invoker.Config{})
		require.NoError(t, err)
		after, err := invoker.New([]nodes.Definition{now}, invoker.Config{})
		require.NoError(t, err)
		found, err := after.Breaks(before.Shapes()[0])
		require.NoError(t, err)
		return slices.Sorted(maps.Keys(found))
	}
	assert.Equal(t, []string{"line"}, breaks(dialog.New("inn", steps...), dialog.New("inn", goods)))
	assert.Empty(t, breaks(restartable(steps...), restartable(goods)))
}
