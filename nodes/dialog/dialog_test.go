package dialog_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

var (
	npc     = speaker("en.json", `{"inn.hello": "Hello."}`)
	trusted = nodes.StateVar("trusted", false).GameSet()
	pay     = nodes.Request("pay", "gold.take", nil, time.Minute)
	goods   = nodes.Emit("goods", "reward.grant", nil)
)

// A talk is a story whose player answers the open prompt.
type talk struct{ *invokertest.Story }

func newTalk(t *testing.T, definitions ...nodes.Definition) talk {
	return talk{invokertest.New(t, append(definitions, trusted))}
}

func inn(t *testing.T, steps ...nodes.Node) talk {
	return newTalk(t, dialog.New("inn", steps...)).start()
}

func (s talk) start() talk {
	s.Send("dialog.start", events.Data{"dialog": "inn"})
	return s
}

func (s talk) open() events.Value {
	var answer struct{ Open events.Value }
	s.Query("dialog", &answer)
	return answer.Open
}

func (s talk) choose(choice string) talk {
	s.Send("dialog.choose", events.Data{"prompt": s.open().Get("prompt").Text(), "choice": choice})
	return s
}

func (s talk) leave() talk { s.Send("dialog.end"); return s }

func (s talk) hears(line string) talk {
	s.Expect("dialog.prompt", events.Data{"line": line})
	return s
}

func (s talk) gets(command string) talk { s.Expect(command); return s }

func (s talk) refused(reason string) talk {
	s.Expect("dialog.refused", events.Data{"reason": reason}).ExpectNothing()
	return s
}

func (s talk) ended(reason string) talk {
	s.Expect("dialog.ended", events.Data{"dialog": "inn", "reason": reason}).ExpectNothing()
	return s
}

func TestLinesChoicesAndJumps(t *testing.T) {
	s := inn(t,
		npc.Says("hello").Once(),
		npc.Asks("room",
			dialog.Choice("yes"),
			dialog.Choice("what", npc.Says("explain"), nodes.Goto("room")),
			dialog.Choice("price", nodes.Goto("explain")),
		),
		npc.Says("bye"),
	)
	s.hears("hello").choose("").hears("room").choose("what").hears("explain").choose("").hears("room")
	s.choose("price").hears("explain").choose("").hears("room").choose("yes").hears("bye").choose("").ended("finished")
	assert.True(t, s.open().IsNil())
	s.start().hears("room")
}

func TestAHubCanBeEnteredByAJumpAndExhausted(t *testing.T) {
	s := inn(t, nodes.Goto("news"),
		npc.Hub("topics", dialog.Choice("a", npc.Says("news")).Once(), dialog.Choice("b", nodes.Fail("no")).Once()),
		npc.Says("bye"))
	s.hears("news").choose("").hears("topics").choose("b").hears("topics").choose("").refused("unknown")
	s.choose("a").hears("news").choose("").hears("topics").choose("").hears("bye")
}

func TestRefusalsChangeNothing(t *testing.T) {
	s := newTalk(t, dialog.New("other", npc.Says("hello")), dialog.New("inn", npc.Hub("menu",
		dialog.Choice("again"),
		dialog.Choice("secret", pay).ShownIf(trusted.Get),
		dialog.Choice("credit").EnabledIf(trusted.Get),
	)))
	s.choose("again").refused("closed").leave().refused("closed")
	old := s.start().hears("menu").open().Get("prompt")
	before := s.choose("again").hears("menu").open()

	s.Send("dialog.choose", events.Data{"prompt": old, "choice": "again"})
	s.refused("stale").choose("secret").refused("unknown").choose("nope").refused("unknown")
	s.choose("credit").refused("disabled").start().refused("busy")
	s.Send("dialog.start", events.Data{"dialog": "other"})
	s.refused("busy")
	assert.Equal(t, before.String(), s.open().String())

	s.Send("state.set", events.Data{"trusted": true})
	s.choose("secret").gets("gold.take")
	s.Send("dialog.choose", events.Data{"prompt": before.Get("prompt"), "choice": "secret"})
	s.refused("waiting").Send("online").ExpectNothing()
	assert.True(t, s.open().IsNil())
}

func TestBadEventsAreRejected(t *testing.T) {
	s := newTalk(t, dialog.New("inn", npc.Says("hello")).Needs(nodes.TreeVar("room", 0)))
	for reason, data := range map[string]events.Data{
		`"dialog"`:       {"dialog": 7},
		"unknown dialog": {"dialog": "pub"},
		`"lang"`:         {"dialog": "inn", "lang": 7},
		"BCP 47":         {"dialog": "inn", "lang": "not a tag"},
		`param "room"`:   {"dialog": "inn"},
	} {
		s.Send("dialog.start", data).ExpectRejected(reason)
	}
	s.Start("inn").ExpectRejected("events of its own")
	s.Send("dialog.start", events.Data{"dialog": "inn", "params": events.Data{"room": 1}})
	token := s.hears("hello").open().Get("prompt")
	s.Send("dialog.choose").ExpectRejected(`"prompt"`)
	s.Send("dialog.choose", events.Data{"prompt": token, "choice": 0}).ExpectRejected(`"choice"`)
	s.Send("dialog.choose", events.Data{"prompt": token})
	s.ended("finished")
}

func TestEveryEndingIsToldOnce(t *testing.T) {
	s := newTalk(t, dialog.New("inn", npc.Hub("menu",
		dialog.Choice("stay"),
		dialog.Choice("wait", nodes.Await("bell", "bell")),
		dialog.Choice("end", dialog.End("done")),
		dialog.Choice("fail", nodes.Goto("no")),
		dialog.Choice("fault", nodes.Exec("bug", func(nodes.Context) error { return errors.New("boom") })),
	), nodes.Fail("no")).Timeout(time.Minute))

	s.start().hears("menu").choose("end").ended("finished")
	assert.Equal(t, "success", s.Result("inn"))
	s.start().hears("menu").choose("fail").ended("failed")
	s.start().hears("menu").choose("fault").ExpectFault("boom")
	s.ended("failed")
	s.start().hears("menu").leave().ended("left").leave().refused("closed")
	s.start().hears("menu").choose("wait").leave().ended("left")

	s.start().hears("menu").Advance(59 * time.Second)
	s.choose("stay").hears("menu").Advance(59 * time.Second).ExpectNothing().Advance(time.Second)
	s.ended("timeout").Advance(time.Hour).ExpectNothing()
}

func TestWhoPaysGetsTheGoods(t *testing.T) {
	shop := dialog.New("inn",
		npc.Hub("menu", dialog.Choice("buy", pay, npc.Says("thanks"), nodes.Wait("wrap", time.Second), goods)),
	).Timeout(10 * time.Second)
	buying := func(t *testing.T) talk { return newTalk(t, shop).start().hears("menu").choose("buy").gets("gold.take") }

	t.Run("leaving while it is in flight", func(t *testing.T) {
		s := buying(t).leave().leave()
		s.ExpectNothing().Reply(true).Advance(time.Second)
		s.gets("reward.grant").ended("left")
	})
	t.Run("leaving before the goods", func(t *testing.T) {
		s := buying(t)
		s.Reply(true)
		s.hears("thanks").leave().Advance(time.Second)
		s.gets("reward.grant").ended("left")
	})
	t.Run("timing out", func(t *testing.T) {
		s := buying(t)
		s.Advance(50 * time.Second).ExpectNothing().Reply(true).Advance(11 * time.Second)
		s.hears("thanks").gets("reward.grant").ended("timeout")
	})
	t.Run("declined", func(t *testing.T) {
		s := buying(t).leave()
		s.Reply(false)
		s.ended("left")
	})
	t.Run("never answered", func(t *testing.T) {
		s := buying(t).leave()
		s.Advance(time.Minute)
		s.gets("request.cancelled").ended("left")
	})
}

func TestLeavingSkipsLinesOnlyAfterAPayment(t *testing.T) {
	inn(t, npc.Says("hello"), goods).hears("hello").leave().ended("left")

	s := inn(t, pay, npc.Asks("sure", dialog.Choice("yes")), npc.Says("hello"), goods).gets("gold.take")
	s.Reply(true)
	s.hears("sure").choose("yes").hears("hello").leave().ended("left")

	s = inn(t, pay, goods, nodes.Forever("chatter", npc.Says("hello"))).gets("gold.take").leave()
	s.Reply(true)
	s.gets("reward.grant").ended("left")
}

func TestAnInterruptedLineLosesItsToken(t *testing.T) {
	s := inn(t, nodes.Race("r", npc.Says("hello"), nodes.Await("bell", "bell")), nodes.Await("calm", "calm"))
	token := s.hears("hello").open().Get("prompt")
	s.Send("bell").Send("dialog.choose", events.Data{"prompt": token})
	s.refused("waiting")
}

func TestStartQuest(t *testing.T) {
	s := newTalk(t,
		dialog.New("inn", dialog.StartQuest("hire", "rats", events.Data{"trusted": trusted})),
		nodes.Tree("journal", nodes.Await("accept", "quest.accept",
			nodes.Where("quest", "rats"), nodes.Where("params", events.Data{"trusted": false}))))
	s.Start("journal")
	s.start().gets("dialog.ended").ExpectFinished("journal", nodes.Success)
}

func TestALineInASubtreeReadsItsBlackboard(t *testing.T) {
	greet := nodes.Tree("greet", npc.Says("hello").Args(events.Data{"n": nodes.TreeVar("n", 0)}))
	s := inn(t, nodes.Subtree("first", greet, events.Data{"n": 7})).hears("hello")
	assert.EqualValues(t, 7, s.open().Get("args").Get("n").Int())
	s.choose("").ended("finished")
}

func TestSavesSurviveReordering(t *testing.T) {
	a, b := dialog.Choice("a", npc.Says("about_a")).Once(), dialog.Choice("b", npc.Says("about_b"))
	s := inn(t, npc.Hub("menu", a, b)).hears("menu").choose("a").hears("about_a")

	patched := dialog.New("inn", npc.Says("new"), npc.Hub("menu", dialog.Choice("c"), b, a))
	s = talk{invokertest.New(t, []nodes.Definition{patched}, invokertest.From(s.Snapshot()))}
	s.choose("").hears("about_a").hears("menu").choose("a").refused("unknown").choose("b").hears("about_b")
}

func TestASaveSetAsideDoesNotBarOtherDialogs(t *testing.T) {
	saved := inn(t, npc.Says("hello")).Snapshot()
	patched := []nodes.Definition{dialog.New("inn", npc.Says("renamed")), dialog.New("other", npc.Says("hi"))}
	s := talk{invokertest.New(t, patched, invokertest.From(saved))}
	s.start().refused("unavailable").Send("dialog.start", events.Data{"dialog": "other"})
	s.hears("hi")
}

func TestRegistrationRefusesMistakes(t *testing.T) {
	for want, step := range map[string]nodes.Node{
		`jumps to "nowhere"`:   nodes.Goto("nowhere"),
		`duplicate id "a"`:     nodes.Sequence(npc.Says("a"), npc.Says("a")),
		`duplicate choice "x"`: npc.Asks("a", dialog.Choice("x"), dialog.Choice("x")),
		"nil function":         npc.Asks("a", dialog.Choice("x").ShownIf(nil)),
		"is nil":               npc.Asks("a", dialog.Choice("x", nil)),
		`counts by "n"`:        npc.Says("a").Plural("n"),
		"has no texts":         dialog.Speaker{}.Says("a"),
		"beside a request":     nodes.Race("r", npc.Says("a"), pay),
	} {
		_, err := invoker.New([]nodes.Definition{dialog.New("inn", step)}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestUnreachableLines(t *testing.T) {
	say := func(id string) dialog.Line { return npc.Says(id).Key("inn.hello") }
	choice := func(id string, steps ...nodes.Node) dialog.Option {
		return dialog.Choice(id, steps...).Key("inn.hello")
	}
	assert.Equal(t, []string{
		`inn: the line "jumped_over" is unreachable`,
		`inn: the line "never_needed" is unreachable`,
		`inn: the line "after_end" is unreachable`,
		`inn: the line "after_hub" is unreachable`,
	}, warnings(t,
		nodes.Goto("first"), say("jumped_over"),
		nodes.Selector(say("first"), say("never_needed")),
		npc.Hub("menu", choice("go", nodes.Goto("last")), choice("end", dialog.End("done"), say("after_end"))).Key("inn.hello"),
		say("after_hub"), say("last"),
	))
}

func TestCheckPlaysADialog(t *testing.T) {
	report, err := explore.Run([]nodes.Definition{trusted, dialog.New("inn", npc.Hub("menu",
		dialog.Choice("buy", pay, goods, npc.Says("thanks")).EnabledIf(trusted.Get),
		dialog.Choice("leave", dialog.End("done")),
	)).Needs(nodes.TreeVar("room", ""))}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
	assert.Equal(t, report.Trees[0].Nodes, report.Trees[0].Reached)
}

func TestWhoHasLeftIsNotChargedAgain(t *testing.T) {
	again := nodes.Request("again", "gold.take", nil, time.Minute)
	for _, steps := range [][]nodes.Node{
		{pay, goods, again},
		{pay, npc.Says("more"), goods, again},
		{pay, goods, nodes.Wait("pause", time.Second), nodes.Timeout("limit", time.Hour, nodes.Selector(nodes.Sequence(again), npc.Says("poor")))},
	} {
		s := inn(t, npc.Hub("menu", dialog.Choice("buy", steps...))).hears("menu").choose("buy").gets("gold.take").leave()
		s.Reply(true).Advance(time.Second)
		s.gets("reward.grant").ended("left")
	}

	s := newTalk(t, dialog.New("inn", pay, npc.Says("more"), goods, again).Timeout(time.Minute)).start().gets("gold.take")
	s.Reply(true).Advance(time.Minute)
	s.hears("more").gets("reward.grant").ended("timeout")
}

func TestAOnceOnlyAnswerIsSeenThrough(t *testing.T) {
	gift := dialog.Choice("gift", npc.Says("here"), goods)
	for _, menu := range []dialog.Line{npc.Hub("menu", gift.Once()), npc.Asks("menu", gift).Once()} {
		given := func() talk {
			return newTalk(t, dialog.New("inn", menu).Timeout(time.Minute)).start().hears("menu").choose("gift").hears("here")
		}
		given().leave().gets("reward.grant").ended("left")
		s := given()
		s.Advance(time.Minute)
		s.gets("reward.grant").ended("timeout")
	}
}

func TestSettlingHasADeadline(t *testing.T) {
	slow := nodes.Request("slow", "gold.take", nil, time.Hour)
	s := inn(t, slow, npc.Says("roll"), nodes.Await("dice", "dice"), goods).gets("gold.take").leave()
	s.Advance(30 * time.Minute).ExpectNothing().Reply(true).Advance(59 * time.Second).ExpectNothing()
	s.leave().Advance(time.Second)
	s.ended("left")

	gems := nodes.Request("gems", "gems.take", nil, time.Minute)
	s = inn(t, nodes.All("both", slow, gems), goods).gets("gold.take").gets("gems.take").leave()
	s.ReplyTo("gems.take", true).Advance(30 * time.Minute).Reply(true)
	s.gets("reward.grant").ended("left")
}
