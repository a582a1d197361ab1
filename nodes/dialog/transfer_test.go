package dialog_test

import (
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

// through acknowledges some lines in turn.
func (s talk) through(lines ...string) talk {
	for _, line := range lines {
		s.hears(line).choose("")
	}
	return s
}

// tellVisits emits the counts of visits to some dialogs.
func tellVisits(names ...string) nodes.Node {
	data := events.Data{}
	for _, name := range names {
		data[name] = func(c nodes.Context) any { return dialog.Visits(c, name) }
	}
	return nodes.Emit("tell", "visits", data)
}

func TestDetoursComeBackAndJumpsDoNot(t *testing.T) {
	s := newTalk(t,
		dialog.New("inn", nodes.Repeat("twice", 2, dialog.Detour("aside", "news")), npc.Says("back"), dialog.Detour("out", "door"), npc.Says("never")),
		dialog.New("news", npc.Says("war"), dialog.Return("enough"), npc.Says("never")).Uncounted(),
		dialog.New("door", tellVisits("inn"), dialog.Counted("step", "threshold", dialog.JumpFunc("go", func(nodes.Context) string { return "road" }))),
		dialog.New("road", tellVisits("inn", "news", "door", "threshold", "road"), npc.Says("dust")),
	).start().through("war", "war", "back")
	s.Expect("visits", events.Data{"inn": 0}).Expect("visits", events.Data{"inn": 1, "news": 0, "door": 1, "threshold": 1, "road": 0})
	s.Expect("dialog.prompt", events.Data{"dialog": "road", "line": "dust"})
	assert.Equal(t, "success", s.Result("inn"))
	assert.Len(t, s.State().Trees, 1)
	s.start().refused("busy").choose("").ended("finished")
}

func TestEveryEndingInADetourIsToldOnce(t *testing.T) {
	s := newTalk(t,
		dialog.New("inn", tellVisits("inn", "menu"), dialog.Detour("a", "hall"), npc.Says("back")).Timeout(time.Minute),
		dialog.New("hall", dialog.Detour("b", "menu")),
		dialog.New("menu", npc.Asks("ask", dialog.Choice("end", dialog.End("done")), dialog.Choice("fail", nodes.Fail("no")))),
	)
	begin := func(visits int) talk {
		s.start().Expect("visits", events.Data{"inn": visits, "menu": visits})
		return s.hears("ask")
	}
	begin(0).leave().ended("left")
	begin(0).choose("fail").ended("failed")
	begin(0).Advance(time.Minute)
	s.ended("timeout")
	begin(0).choose("end").ended("finished")
	begin(1).leave().ended("left")
	assert.Empty(t, s.State().Trees)
}

func TestADetourEndsAsItsDialogDoesAndCanBeInterrupted(t *testing.T) {
	s := newTalk(t,
		dialog.New("inn", nodes.Forever("again", nodes.Selector(nodes.Timeout("limit", time.Minute, dialog.Detour("a", "hall")), npc.Says("pity")))),
		dialog.New("hall", dialog.Detour("b", "menu")),
		dialog.New("menu", npc.Asks("ask", dialog.Choice("fail", nodes.Fail("no")))),
	).start().hears("ask").choose("fail").through("pity").hears("ask")
	s.Advance(time.Minute)
	assert.Len(t, s.hears("pity").State().Trees, 1)
	s.choose("").hears("ask").leave().ended("left")
}

func TestRecursionKeepsEachRunsBlackboard(t *testing.T) {
	depth := nodes.TreeVar("depth", 0)
	deeper := events.Data{"depth": func(c nodes.Context) any { return depth.Get(c) + 1 }}
	for _, next := range []string{"inn", "hall"} {
		s := newTalk(t,
			dialog.New("inn",
				npc.Asks("ask", dialog.Choice("down", dialog.Detour("down", next).With(deeper)), dialog.Choice("up"), dialog.Choice("out", dialog.Jump("out", "road"))),
				nodes.Emit("tell", "depth", events.Data{"n": depth}), npc.Says("climb")),
			dialog.New("hall", dialog.Detour("on", "inn").With(events.Data{"depth": depth})).Needs(depth),
			dialog.New("road", tellVisits("inn")),
		).start().hears("ask").choose("down").hears("ask").choose("down").hears("ask").choose("up")
		for _, n := range []int{2, 1, 0} {
			s.Expect("depth", events.Data{"n": n})
			s.through("climb")
		}
		s.ended("finished").start().hears("ask").choose("down").hears("ask").leave().ended("left")
		s.start().hears("ask").choose("down").hears("ask").choose("out").Expect("visits", events.Data{"inn": 5})
		assert.Empty(t, s.ended("finished").State().Trees)
	}
}

func TestLoopsOfDialogsHaveLimits(t *testing.T) {
	for want, step := range map[string]nodes.Node{
		"inside 64 detours already": dialog.Detour("again", "inn"),
		"no wait between them":      dialog.Jump("again", "inn"),
		`"pub", which is no dialog`: dialog.JumpFunc("lost", func(nodes.Context) string { return "pub" }),
	} {
		s := talk{invokertest.New(t, []nodes.Definition{dialog.New("inn", step)}, invokertest.WithoutRestarts())}.start()
		s.ExpectFault(want)
		assert.Empty(t, s.ended("failed").State().Trees, want)
	}
}

func TestRegistrationRefusesBadTransfers(t *testing.T) {
	room := dialog.New("room", npc.Says("hello")).Needs(nodes.TreeVar("number", 0))
	for want, d := range map[string]nodes.Definition{
		`a.yarn:3:9: inn: "go" leads to "pub", which is no dialog`: dialog.New("inn", nodes.SourceAt("a.yarn", 3, 9).Locate(dialog.Jump("go", "pub"))),
		`without the param "number"`:                               dialog.New("inn", dialog.Detour("go", "room")),
		"which only a dialog can":                                  nodes.Tree("inn", dialog.Jump("go", "room")),
		"beside another":                                           dialog.New("inn", nodes.All("both", npc.Says("a"), dialog.Detour("go", "inn"))),
		"nil function":                                             dialog.New("inn", dialog.DetourFunc("go", nil)),
	} {
		_, err := invoker.New([]nodes.Definition{d, room}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestAPaymentIsSettledAcrossDialogs(t *testing.T) {
	s := newTalk(t,
		dialog.New("inn", dialog.Detour("till", "till"), dialog.Detour("a", "thanks"), dialog.Detour("b", "thanks"), dialog.Jump("go", "store")),
		dialog.New("till", pay), dialog.New("thanks", npc.Says("hello")),
		dialog.New("store", npc.Says("hello"), goods, dialog.Jump("again", "chatter")),
		dialog.New("chatter", npc.Says("hello"), dialog.Jump("again", "chatter")),
	).start().gets("gold.take").leave()
	s.ExpectNothing().Reply(true)
	s.gets("reward.grant").ended("left")

	s = inn(t, nodes.If(func(c nodes.Context) bool { return dialog.Visits(c, "inn") == 0 }, pay), nodes.Wait("pause", 25*time.Second), dialog.Jump("again", "inn"))
	s.gets("gold.take").leave().Reply(true).Advance(59 * time.Second).ExpectNothing().Advance(time.Second)
	s.ended("left")
}

func TestPatchesReachADialogThatWaitsAtADetour(t *testing.T) {
	news := dialog.New("news", npc.Says("war"))
	waiting := func(t *testing.T) talk {
		return newTalk(t, dialog.New("inn", npc.Says("hello"), dialog.Detour("aside", "news")).Restartable(), news).start().through("hello").hears("war")
	}
	t.Run("both renamed", func(t *testing.T) {
		s := waiting(t).ship(t,
			dialog.New("pub", npc.Says("hello"), dialog.Detour("chat", "gossip"), npc.Says("bye")).Version(2), dialog.New("gossip", npc.Says("war")),
			nodes.RenameTree("inn", "pub"), nodes.RenameTree("news", "gossip"), nodes.Migrate("pub", 1, nodes.RenameNode("aside", "chat")))
		s.through("war", "bye").ended("finished")
	})
	t.Run("its detour removed", func(t *testing.T) {
		s := waiting(t).ship(t, dialog.New("inn", npc.Says("hello")).Restartable(), news)
		assert.Empty(t, s.through("hello").ended("finished").State().Trees)
	})
	t.Run("set aside", func(t *testing.T) {
		waiting(t).ship(t, dialog.New("inn", npc.Says("hello")), news).choose("").ended("interrupted")
	})
	t.Run("the other set aside", func(t *testing.T) {
		s := waiting(t).ship(t, dialog.New("inn", npc.Says("hello"), dialog.Detour("aside", "news")).Restartable(), dialog.New("news", npc.Says("peace")))
		s.start().Expect("dialog.ended", events.Data{"dialog": "inn", "reason": "interrupted"})
		s.through("hello").ExpectFault("set aside")
		s.ended("failed")
	})
}

func TestCheckPlaysAcrossDialogs(t *testing.T) {
	met := nodes.TreeVar("met", false)
	third := func(c nodes.Context) bool { return dialog.Visits(c, "inn") == 2 }
	report, err := explore.Run([]nodes.Definition{
		dialog.New("cellar", nodes.If(met.Get, npc.Says("friend")), npc.Asks("ask", dialog.Choice("back", dialog.Jump("up", "hall")), dialog.Choice("stay"))),
		dialog.New("hall", npc.Hub("menu",
			dialog.Choice("chat", dialog.Detour("chat", "news"), goods),
			dialog.Choice("talk", dialog.OneOf("talk", variants("a", "b", "c", "d")...)),
			dialog.Choice("down", dialog.Jump("down", "cellar").With(events.Data{"met": true})),
		)).Restartable(),
		dialog.New("news", dialog.Cycle("news", npc.Says("war"), npc.Says("peace"))),
		dialog.New("inn", nodes.If(third, npc.Says("regular")), dialog.Jump("in", "hall")),
	}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)
	assert.Equal(t, 4, report.Ended)
	for _, tree := range report.Trees {
		assert.Less(t, tree.States, 1000, tree.Tree)
	}

	report, err = explore.Run([]nodes.Definition{
		dialog.New("inn", dialog.Detour("in", "hall").With(events.Data{"met": true}), npc.Says("bye")),
		dialog.New("hall", nodes.If(met.Get, nodes.WaitUntil("stuck", func(nodes.Context) bool { return false }))),
	}, explore.Config{})
	require.NoError(t, err)
	require.NotEmpty(t, report.Findings)
	assert.Equal(t, explore.SoftLock, report.Findings[0].Kind)
	assert.Contains(t, report.Findings[0].Path, "/stuck")
}
