package dialog_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// stairs asks whether to enter a dialog again, by a detour with some id.
func stairs(id, to string) dialog.Line {
	return npc.Asks("ask", dialog.Choice("down", dialog.Detour(id, to)), dialog.Choice("up"), dialog.Choice("end", dialog.End("end")))
}

func (s talk) down() talk { return s.hears("ask").choose("down") }
func (s talk) up() talk   { return s.hears("ask").choose("up") }

func tidied(child nodes.Node) nodes.Node {
	return nodes.Finally("tidy", child, func(c nodes.Context, _ nodes.Status) { c.Emit("tidied", nil) })
}

func TestRecursionKeepsTheCountOfALoopAndRepeatsNoRewardKey(t *testing.T) {
	s := inn(t, nodes.Repeat("twice", 2, stairs("down", "inn")), goods)
	var keys []string
	paid := func() {
		sent := s.Commands()
		keys = append(keys, sent[0].Key)
		assert.Equal(t, "reward.grant", sent[0].Name)
	}
	s.up().down().up().up().gets("reward.grant").gets("reward.grant").ended("finished")
	s.start().down().up().up()
	paid()
	s.choose("up")
	paid()
	s.start().up().up()
	paid()
	assert.Equal(t, []string{"player.1/inn/goods/5", "player.1/inn/goods/6", "player.1/inn/goods/7"}, keys)
}

func TestRecursionKeepsTimers(t *testing.T) {
	for _, away := range []time.Duration{15 * time.Second, 30 * time.Second} {
		s := inn(t, nodes.Timeout("limit", time.Minute, nodes.Sequence(stairs("down", "inn"), npc.Says("bye"))))
		s.Advance(40 * time.Second)
		s.down().Advance(away)
		s.up().through("bye").hears("bye").Advance(5 * time.Second)
		s.ended("failed")
	}
}

func TestRecursionInASubtree(t *testing.T) {
	n := nodes.TreeVar("n", 0)
	cellar := nodes.Tree("cellar", nodes.Repeat("twice", 2, nodes.Sequence(nodes.Add("count", n, 1), stairs("down", "inn"))), nodes.Emit("tell", "n", events.Data{"n": n}))
	s := inn(t, nodes.Subtree("sub", cellar, events.Data{"n": 10})).up().down().up().up()
	s.Expect("n", events.Data{"n": 12}).Expect("n", events.Data{"n": 12})
	s.ended("finished")
}

func TestEveryRunOfARecursionExitsOnce(t *testing.T) {
	t.Run("ended or left", func(t *testing.T) {
		s := inn(t, tellVisits("steps"), dialog.Counted("c", "steps", tidied(stairs("down", "inn"))))
		s.gets("visits").down().gets("visits").hears("ask").choose("end").gets("tidied").gets("tidied").ended("finished")
		s.start().Expect("visits", events.Data{"steps": 2})
		s.down().gets("visits").hears("ask").leave().gets("tidied").gets("tidied").ended("left")
	})
	for name, after := range map[string]nodes.Node{"interrupted to the end": nodes.Fail("no"), "interrupted and entered again": dialog.Detour("again", "hall")} {
		t.Run(name, func(t *testing.T) {
			s := newTalk(t, dialog.New("hall", tidied(stairs("down", "hall"))),
				dialog.New("inn", nodes.Selector(nodes.Timeout("limit", time.Minute, dialog.Detour("in", "hall")), after)))
			s.start().down().down().hears("ask").Advance(time.Minute)
			sent := map[string]int{}
			for _, c := range s.Commands() {
				sent[c.Name]++
			}
			assert.Equal(t, 3, sent["tidied"])
			if sent["dialog.ended"] == 0 {
				s.choose("up").gets("tidied").ended("finished")
			}
			assert.Empty(t, s.State().Trees)
			assert.NotContains(t, s.State().Vars, "$dialog")
		})
	}
}

func TestASuspendedRunIsPatchedWhenItComesBack(t *testing.T) {
	suspended := func(t *testing.T) talk {
		return inn(t, nodes.Repeat("twice", 2, stairs("down", "inn"))).up().down().up().hears("ask")
	}
	t.Run("renamed", func(t *testing.T) {
		// The answer that brings the run back must still reach the trees after it.
		clerk := nodes.Tree("clerk", nodes.Await("answer", "dialog.choose"), nodes.Emit("note", "noted", nil))
		s := suspended(t).ship(t, dialog.New("pub", nodes.Repeat("twice", 2, stairs("cellar", "pub")), npc.Says("bye")).Version(2), clerk,
			nodes.RenameTree("inn", "pub"), nodes.Migrate("pub", 1, nodes.RenameNode("down", "cellar")))
		s.up().hears("bye").Start("clerk")
		s.choose("").hears("bye").gets("noted").gets("tree.finished").choose("").ended("finished")
	})
	t.Run("its detour removed", func(t *testing.T) {
		s := suspended(t).ship(t, dialog.New("inn", nodes.Repeat("twice", 2, stairs("cellar", "inn")))).up()
		s.ExpectFault("enter the dialog inn")
		s.ended("failed").start().hears("ask")
	})
}

func TestAPatchGivesACallerNoTimeoutOfTheDialogsThatItLedTo(t *testing.T) {
	others := []nodes.Definition{dialog.New("hall", dialog.Detour("b", "news")).Timeout(time.Minute), dialog.New("news", npc.Says("war"))}
	first, second := dialog.New("inn", dialog.Detour("a", "hall"), npc.Says("back")), dialog.New("inn", dialog.Detour("a", "hall"), npc.Says("back"), npc.Says("bye"))
	waiting := func() talk { return newTalk(t, append(others, first)...).start().hears("war") }
	for _, s := range []talk{waiting().ship(t, append(others, second)...).choose(""), waiting().choose("").hears("back").ship(t, append(others, second)...)} {
		s.through("back").hears("bye").Advance(time.Hour).ExpectNothing()
	}
}

func TestRandomPlayOfDialogsThatEnterEachOtherLeavesNothingBehind(t *testing.T) {
	open, closed := nodes.StateVar("open", 0), nodes.StateVar("closed", 0)
	room := func(name string) dialog.Dialog {
		ask := npc.Asks("ask",
			dialog.Choice("inn", dialog.Detour("to_inn", "inn")), dialog.Choice("hall", nodes.Timeout("limit", time.Minute, dialog.Detour("to_hall", "hall"))),
			dialog.Choice("jump", dialog.Jump("jump", "hall")), dialog.Choice("back", dialog.Return("back")),
			dialog.Choice("end", dialog.End("end")), dialog.Choice("fail", nodes.Fail("fail")))
		return dialog.New(name, nodes.Add("opened", open, 1),
			nodes.Finally("tidy", nodes.Repeat("twice", 2, ask), func(c nodes.Context, _ nodes.Status) { closed.Set(c, closed.Get(c)+1) })).Restartable()
	}
	s, dice := newTalk(t, room("inn"), room("hall")), rand.New(rand.NewPCG(1, 2))
	choices := strings.Fields("inn inn inn hall hall hall back back fail jump end")
	for range 12 {
		s.start()
		for step := 0; !s.open().IsNil(); step++ {
			switch {
			case step == 12:
				s.leave()
			case dice.IntN(5) == 0:
				s.Advance(time.Minute)
			default:
				s.choose(choices[dice.IntN(len(choices))])
			}
		}
		assert.Len(t, slices.DeleteFunc(s.Commands(), func(c events.Command) bool { return c.Name != "dialog.ended" }), 1)
		state := s.State()
		assert.Equal(t, state.Vars["open"], state.Vars["closed"])
		assert.Empty(t, state.Trees)
		assert.NotContains(t, state.Vars, "$dialog")
		assert.NotContains(t, fmt.Sprint(state.Vars), "$dialog.suspended")
	}
}
