package dialog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

func variants(ids ...string) (items []dialog.Item) {
	for _, id := range ids {
		items = append(items, dialog.Variant(id, npc.Says(id)))
	}
	return items
}

// next acknowledges n lines, and returns their ids.
func (s talk) next(n int) (lines []string) {
	for range n {
		line := s.open().Get("line").Text()
		s.through(line)
		lines = append(lines, line)
	}
	s.Commands()
	return lines
}

func always(nodes.Context) bool { return true }

func TestStrategies(t *testing.T) {
	v := variants("hidden", "plain", "once", "sure", "surest")
	group := dialog.OneOf("g", v[0].If(trusted.Get).Complexity(9), v[1], v[2].Once(), v[3].If(always), v[4].If(always).If(always))
	for strategy, want := range map[dialog.Strategy]string{
		dialog.First:                   "plain plain plain plain plain plain",
		dialog.Best:                    "surest surest surest surest surest surest",
		dialog.BestLeastRecentlyViewed: "surest once sure plain surest sure",
		dialog.InTurn:                  "plain once sure surest plain sure",
	} {
		assert.Equal(t, want, strings.Join(inn(t, nodes.Forever("loop", group.By(strategy))).next(6), " "))
	}
}

func TestTheDefaultStrategyDrawsAmongEquals(t *testing.T) {
	lines := inn(t, nodes.Forever("loop", dialog.OneOf("g", append(variants("a", "b"), variants("best")[0].If(always))...))).next(24)
	orders := map[string]bool{}
	for round := range slices.Chunk(lines, 3) {
		orders[strings.Join(round, " ")] = true
	}
	assert.Equal(t, map[string]bool{"best a b": true, "best b a": true}, orders)
}

func TestCyclingAndRandomLines(t *testing.T) {
	a, b, c := npc.Says("a"), npc.Says("b"), npc.Says("c")
	s := inn(t, dialog.Cycle("g", a, b)).through("a").ended("finished").start().through("b").ended("finished")
	s = s.ship(t, dialog.New("inn", dialog.Cycle("g", a, b, c)))
	s.start().through("c").ended("finished").start().hears("a")

	for round := range slices.Chunk(inn(t, nodes.Forever("loop", dialog.Random("g", a, b, c))).next(9), 3) {
		assert.ElementsMatch(t, []string{"a", "b", "c"}, round)
	}
}

func TestAskingForContent(t *testing.T) {
	rumours := dialog.OneOf("g", variants("a")[0].Once(), variants("b")[0].If(trusted.Get))
	ask := func(name string) func(nodes.Context) any {
		return func(c nodes.Context) any { return dialog.HasContent(c, name) }
	}
	s := newTalk(t, dialog.New("rumours", rumours), dialog.New("inn", nodes.Emit("tell", "has", events.Data{
		"group": func(c nodes.Context) any { return rumours.Available(c) }, "rumours": ask("rumours"), "inn": ask("inn"), "pub": ask("pub"),
	}), dialog.Detour("ask", "rumours")))
	expect := func(has bool) talk {
		s.start().Expect("has", events.Data{"group": has, "rumours": has, "inn": true, "pub": false})
		return s
	}
	expect(true).through("a").ended("finished")
	expect(false).ended("finished").Send("state.set", events.Data{"trusted": true})
	expect(true).hears("b")
}

func TestAConditionThatAsksAboutItselfIsAFault(t *testing.T) {
	s := inn(t, dialog.OneOf("g", variants("a")[0].If(func(c nodes.Context) bool { return dialog.HasContent(c, "inn") })))
	s.ExpectFault("depend on whether it has content")
	s.ended("failed")
}

func TestAOnceOnlyBlockIsSeenThroughOnlyIfItGivesSomething(t *testing.T) {
	s := inn(t, dialog.Once("gift", npc.Says("here"), goods), npc.Asks("ask", dialog.Choice("bye")))
	s.hears("here").leave().gets("reward.grant").ended("left").start().hears("ask")

	inn(t, dialog.Once("intro", npc.Says("hello")), goods).hears("hello").leave().ended("left")
}

func TestAOnceOnlyLinePaysAtOnePlaceOnly(t *testing.T) {
	build := func() dialog.Line { return npc.Asks("gift", dialog.Choice("yes", goods)).Once() }
	sub := func(id string, l dialog.Line) nodes.Node { return nodes.Subtree(id, nodes.Tree("t", l), nil) }
	gift, choice := build(), dialog.Choice("yes", goods).Once()
	second := dialog.Detour("on", "pub")
	for name, definitions := range map[string][]nodes.Definition{
		"two subtrees": {dialog.New("inn", sub("a", gift), sub("b", gift))},
		"built twice":  {dialog.New("inn", sub("a", build()), sub("b", build()))},
		"two dialogs":  {dialog.New("inn", gift, second), dialog.New("pub", gift)},
		"a choice":     {dialog.New("inn", npc.Offers("gift", choice), second), dialog.New("pub", npc.Offers("other", choice))},
		"by name":      {dialog.New("inn", build().OnceAs("gift"), second), dialog.New("pub", npc.Says("other").OnceAs("gift"))},
	} {
		t.Run(name, func(t *testing.T) {
			newTalk(t, definitions...).start().hears("gift").choose("yes").gets("reward.grant").ended("finished")
		})
	}
	t.Run("lines that only have the same id", func(t *testing.T) {
		newTalk(t, dialog.New("inn", build(), second), dialog.New("pub", build())).start().hears("gift").choose("yes").gets("reward.grant").hears("gift")
	})
	t.Run("marked before the second place was added", func(t *testing.T) {
		s := inn(t, gift).hears("gift").choose("yes").gets("reward.grant").ended("finished")
		s.ship(t, dialog.New("pub", gift), dialog.New("inn", second, gift)).start().ended("finished")
	})
}

func TestRegistrationRefusesBadGroups(t *testing.T) {
	for want, step := range map[string]nodes.Node{
		"has no items":        dialog.OneOf("g"),
		`duplicate item "a"`:  dialog.OneOf("g", dialog.Variant("a"), dialog.Variant("a")),
		`"a": has a nil func`: dialog.OneOf("g", dialog.Variant("a").If(nil)),
		"unknown strategy 9":  dialog.Once("g").By(9),
		"bad mark":            npc.Says("a").OnceAs(""),
		"bad reason":          npc.Asks("a", dialog.Choice("x").Requires("too poor", always)),
		"offers no choices":   npc.Offers("a"),
	} {
		_, err := invoker.New([]nodes.Definition{dialog.New("inn", step)}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestCyclingAndRandomLinesPassOverThoseThatAreSpent(t *testing.T) {
	a, b, c := npc.Says("a").Once(), npc.Says("b").OnceAs("b"), npc.Says("c")
	for name, group := range map[string]func(...dialog.Line) nodes.Node{
		"cycle":  func(lines ...dialog.Line) nodes.Node { return dialog.Cycle("g", lines...) },
		"random": func(lines ...dialog.Line) nodes.Node { return dialog.Random("g", lines...) },
	} {
		t.Run(name, func(t *testing.T) {
			heard := inn(t, nodes.Repeat("talk", 6, group(a, b, c)), nodes.Forever("rest", npc.Says("z"))).next(7)
			assert.ElementsMatch(t, strings.Fields("a b c c c c z"), heard)
			heard = inn(t, nodes.Repeat("talk", 3, group(a, b)), nodes.Forever("rest", npc.Says("z"))).next(3)
			assert.ElementsMatch(t, strings.Fields("a b z"), heard)
		})
	}
}

func TestACycleOfSpentLinesHasNoContent(t *testing.T) {
	news := func(c nodes.Context) bool { return dialog.HasContent(c, "news") }
	s := newTalk(t, dialog.New("news", dialog.Cycle("g", npc.Says("war").Once())),
		dialog.New("inn", npc.Hub("menu", dialog.Choice("news", dialog.Detour("go", "news")).ShownIf(news))))
	s.start().hears("menu").choose("news").through("war").hears("menu").choose("news").refused("unknown")
}
