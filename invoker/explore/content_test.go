package explore_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var (
	npc    = dialog.LoadTexts(fstest.MapFS{"en.json": {Data: []byte(`{"d": {"hi": "Hello."}}`)}}, "en").Speaker("npc")
	never  = nodes.WaitUntil("never", func(nodes.Context) bool { return false })
	broken = nodes.Exec("broken", func(nodes.Context) error { return errors.New("no anvil") })
	kill   = quest.Count("kill", "kill", 3)
	pay    = quest.Reward("pay", events.Data{"gold": 1})
)

// summarize gives each finding as its kind, the id of its node, and whether it is proven.
func summarize(found []explore.Finding) (all []string) {
	for _, f := range found {
		all = append(all, fmt.Sprint(f.Kind, " ", path.Base(f.Path), " ", f.Proven()))
	}
	return all
}

func raise(id, event string, data events.Data) nodes.Node {
	return nodes.Exec(id, func(c nodes.Context) error { c.Raise(event, data); return nil })
}

func TestTheSameStepsFailInATreeAQuestAndADialog(t *testing.T) {
	wrappers := map[string]func(...nodes.Node) nodes.Definition{
		"tree":   func(steps ...nodes.Node) nodes.Definition { return nodes.Tree("t", steps...) },
		"quest":  func(steps ...nodes.Node) nodes.Definition { return quest.New("t", steps...) },
		"dialog": func(steps ...nodes.Node) nodes.Definition { return dialog.New("t", steps...) },
		"quest with objectives": func(steps ...nodes.Node) nodes.Definition {
			return quest.New("t", quest.Count("many", "hit", 500), pay.Pending(), quest.Outcome("on"), nodes.Sequence(steps...))
		},
		"daily quest": func(steps ...nodes.Node) nodes.Definition {
			return quest.New("t", steps...).Resets(quest.Daily("05:00", "UTC")).Auto()
		},
		"quest with a side objective": func(steps ...nodes.Node) nodes.Definition {
			return quest.New("t", quest.WithOptional("side", nodes.Sequence(steps...), nodes.Forever("ever", quest.Count("n", "hit", 2))))
		},
		"choice": func(steps ...nodes.Node) nodes.Definition {
			return dialog.New("t", npc.Says("hi").Once(), npc.Asks("ask", dialog.Choice("a", steps...), dialog.Choice("b", dialog.End("bye"))))
		},
	}
	talk := nodes.Await("talk", "talk")
	fork := func(key nodes.Var[bool]) []nodes.Node {
		return []nodes.Node{nodes.Race("fork", nodes.Sequence(talk, set("keep", key, true)), nodes.Await("skip", "skip")), door(key)}
	}
	for name, c := range map[string]struct {
		steps []nodes.Node
		want  string
	}{
		"never":            {[]nodes.Node{talk, never}, "soft-lock never true"},
		"a tree variable":  {fork(nodes.TreeVar("key", false)), "soft-lock door true"},
		"a state variable": {fork(nodes.StateVar("key", false)), "soft-lock door true"},
		"a fault":          {[]nodes.Node{talk, broken}, "fault broken true"},
	} {
		for kind, wrap := range wrappers {
			t.Run(name+" in a "+kind, func(t *testing.T) {
				assert.Contains(t, summarize(run(t, wrap(c.steps...))), c.want)
			})
		}
	}
}

func TestFindingsInQuestsAndDialogs(t *testing.T) {
	var (
		met    = nodes.StateVar("met", false)
		visits = nodes.StateVar("visits", 0)
		level  = nodes.StateVar("level", 0).GameSet()
		size   = nodes.TreeVar("size", 0)
		meet   = set("meet", met, true)
		visit  = nodes.Exec("visit", func(c nodes.Context) error { visits.Set(c, visits.Get(c)+1); return nil })
		fifth  = func(c nodes.Context) bool { return visits.Get(c) == 5 }
		unmet  = func(c nodes.Context) bool { return !met.Get(c) }
		large  = nodes.WaitUntil("large", func(c nodes.Context) bool { return size.Get(c) > 5 })
		rats   = quest.New("rats", kill, pay)
		hi     = npc.Says("hi")
		status = func(name string, want quest.Status) func(nodes.Context) bool {
			return func(c nodes.Context) bool { return quest.StatusOf(c, name) == want }
		}
		forked = quest.New("forked", nodes.Race("fork",
			nodes.Sequence(kill, quest.Outcome("slain")),
			nodes.Sequence(nodes.Await("a", "a", nodes.Times(5)), nodes.Wait("b", time.Hour), quest.Outcome("spared"))))
	)
	for name, c := range map[string]struct {
		defs game
		want []string
	}{
		"a fact that the game sets": {game{level, quest.New("q", quest.Fact("grown", func(c nodes.Context) bool { return level.Get(c) > 9 }))}, nil},
		"large counts":              {game{quest.New("q", nodes.All("all", quest.Count("a", "a", 900), quest.Count("b", "b", 900)), pay)}, nil},
		"a pick":                    {game{rats, quest.New("q", quest.Pick("pick", kill, quest.Count("b", "b", 1), quest.Count("c", "c", 1))).After(rats)}, nil},
		"a party's quests":          {game{quest.Party{Kind: "party", MaxSize: 5}, rats.For("party"), quest.New("q", kill).For("party").AfterNamed("rats")}, nil},
		"two of Distinct": {game{quest.New("q", nodes.All("all", quest.Distinct("a", "see", "place", 2),
			nodes.Sequence(nodes.Await("map", "map"), quest.Distinct("b", "see", "place", 3))))}, nil},
		"a fact that is never true": {game{quest.New("q", quest.Fact("fact", met.Get))}, []string{"soft-lock fact true"}},
		"a hub left by dialog.end":  {game{dialog.New("d", npc.Hub("shop", dialog.Choice("look")))}, []string{"soft-lock shop false"}},
		"made-up params":            {game{dialog.New("d", large).Needs(size)}, []string{"soft-lock large false"}},
		"a quest's made-up params":  {game{quest.New("q", large).Needs(size)}, []string{"blind q false", "soft-lock large false"}},
		"params from samples": {game{
			quest.New("q", large).Needs(size), explore.Sample("q", explore.Params(events.Data{"size": 9})),
			dialog.New("d", large).Needs(size), explore.Sample("d", explore.Params(events.Data{"size": 9})),
			quest.New("r", large).Needs(size), explore.Sample("r", explore.Given("quest.accept", events.Data{"quest": "r", "params": events.Data{"size": 9}})),
		}, nil},

		"a lock behind a prerequisite": {game{quest.New("q", never).AfterNamed("rats"), rats}, []string{"soft-lock never true"}},
		"a lock in a prerequisite": {
			game{quest.New("p", never), quest.New("q", kill).AfterNamed("p")}, []string{"soft-lock never true", "blind q false"},
		},
		"a lock on a variable of a prerequisite's own": {
			game{quest.New("p", nodes.Race("fork", nodes.Sequence(kill, meet), nodes.Wait("late", time.Hour)), door(met)), quest.New("q", kill).AfterNamed("p")},
			[]string{"soft-lock door true"},
		},
		"an outcome wanted two quests later": {
			game{forked, quest.New("p", kill).After(forked), quest.New("q", broken).AfterNamed("p").After(forked, "spared")}, []string{"fault broken true"},
		},
		"a fault in an automatic successor": {game{rats, quest.New("q", broken).After(rats).Auto()}, []string{"fault broken true"}},
		"a quest that is handed in": {game{
			quest.New("q", kill, quest.Fact("told", met.Get), pay),
			dialog.New("d", npc.Asks("ask", dialog.Choice("bye"), dialog.Choice("tell", meet).ShownIf(status("q", quest.Active)))),
		}, nil},
		"a quest that a dialog unlocks":  {game{quest.New("q", kill).When(met.Get), dialog.New("d", hi, meet)}, nil},
		"a quest that waits for another": {game{quest.New("q", quest.Fact("side", status("rats", quest.Completed)), pay), rats}, nil},

		"a dialog that asks about a quest": {game{
			dialog.New("d", npc.Asks("ask", dialog.Choice("bye"),
				dialog.Choice("busy", hi).ShownIf(status("q", quest.Active)), dialog.Choice("done", broken).ShownIf(status("q", quest.Completed)))),
			rats, quest.New("q", kill).After(rats),
		}, []string{"fault broken false"}},
		"a step for one outcome": {game{forked, quest.New("q",
			nodes.If(func(c nodes.Context) bool { return quest.OutcomeOf(c, "forked") == "spared" }, kill), pay).After(forked)}, nil},
		"a lock beside a line that no play reaches": {game{
			quest.New("q", nodes.Race("fork", nodes.Sequence(kill, meet), nodes.Wait("late", time.Hour)), door(met)),
			dialog.New("d", nodes.If(func(nodes.Context) bool { return false }, hi)),
		}, []string{"soft-lock door true", "unreached hi false"}},

		"a greeting for the second visit": {game{dialog.New("d", nodes.IfElse(met.Get, npc.Says("again"), hi), meet)}, nil},
		"a fault on the second visit":     {game{dialog.New("d", nodes.If(met.Get, broken), hi, meet)}, []string{"fault broken true"}},
		"a fault on the fifth visit":      {game{dialog.New("d", visit, hi, nodes.If(fifth, broken))}, []string{"fault broken true"}},
		"a lock once a choice is used up": {
			game{dialog.New("d", npc.Asks("ask", dialog.Choice("gift", dialog.End("bye")).Once()), never)}, []string{"soft-lock never true"},
		},
		"a lock after leaving halfway": {
			game{dialog.New("d", nodes.WaitUntil("free", unmet), meet, hi, set("part", met, false))}, []string{"soft-lock free true"},
		},
		"a lock after abandoning": {
			game{quest.New("q", nodes.WaitUntil("free", unmet), meet, kill)}, []string{"soft-lock free true"},
		},
		"a fault on the next day": {
			game{quest.New("q", nodes.If(met.Get, broken), kill, meet).Resets(quest.Daily("05:00", "UTC"))}, []string{"fault broken true"},
		},
		"a quest that is done once": {game{quest.New("q", nodes.WaitUntil("free", unmet), kill, meet)}, nil},

		"a quest started by a dialog": {game{rats, dialog.New("d", hi, dialog.StartQuest("go", "rats", nil))}, nil},
		"a quest started without its params": {
			game{quest.New("q", kill).Needs(size), explore.Sample("q", explore.Params(events.Data{"size": 1})), dialog.New("d", dialog.StartQuest("go", "q", nil))},
			[]string{"fault go true"},
		},
		"a quest started as a tree": {game{rats, nodes.Tree("t", raise("go", "tree.start", events.Data{"tree": "rats"}))}, []string{"fault go true"}},
		"a variable not to be set":  {game{nodes.Tree("t", raise("go", "state.set", events.Data{"met": true}))}, []string{"fault go true"}},
		"an event that a handler declines": {game{nodes.Tree("t", nodes.Race("race",
			nodes.Await("picky", "offer", nodes.Handle(func(nodes.Context, events.Event) error { return errors.New("no") })),
			nodes.Sequence(raise("go", "offer", nil), nodes.Wait("pause", time.Second)))), explore.Sample("t", explore.Event("offer", nil))}, nil},
		"the status of a retired quest": {game{nodes.RetireTree("old"), nodes.Tree("t", nodes.Condition("done", status("old", "")))}, nil},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, summarize(run(t, c.defs...))) })
	}
}

func TestMistypedNamesFailWithTheNearest(t *testing.T) {
	const noQuest = `no quest is named "rat_celar": did you mean "rat_cellar"?`
	others := game{quest.New("rat_cellar", kill), quest.New("rat_king", kill), nodes.Tree("tutorial", nodes.Await("a", "a")), dialog.New("inn", npc.Says("hi"))}
	asks := func(test func(nodes.Context)) nodes.Node {
		return nodes.Condition("x", func(c nodes.Context) bool { test(c); return true })
	}
	for _, c := range []struct {
		step nodes.Node
		want string
	}{
		{dialog.StartQuest("x", "rat_celar", nil), noQuest},
		{nodes.If(func(nodes.Context) bool { return false }, dialog.StartQuest("x", "rat_celar", nil)), noQuest},
		{raise("x", "quest.abandon", events.Data{"quest": "rat_celar"}), noQuest},
		{asks(func(c nodes.Context) { quest.StatusOf(c, "rat_celar") }), noQuest},
		{asks(func(c nodes.Context) { c.Result("tutoral") }), `no tree is named "tutoral": did you mean "tutorial"?`},
		{raise("x", "tree.start", events.Data{"tree": "tutoral"}), `no tree is named "tutoral": did you mean "tutorial"?`},
		{nodes.Send("x", nodes.To("player.2"), "dialog.start", events.Data{"dialog": "in"}), `no dialog is named "in": did you mean "inn"?`},
	} {
		found := slices.DeleteFunc(run(t, append(others, dialog.New("d", c.step))...), func(f explore.Finding) bool { return !f.Proven() })
		require.Equal(t, []string{"fault x true"}, summarize(found), c.want)
		assert.Contains(t, found[0].Message, c.want)
	}
}

func BenchmarkChain(b *testing.B) {
	for _, n := range []int{40, 160} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			defs := chain(n, new(int))
			for b.Loop() {
				_, err := explore.Run(defs, explore.Config{})
				require.NoError(b, err)
			}
		})
	}
}

// chain returns n quests that each come after the last, listed last first, and counts
// the times that any of them starts.
func chain(n int, starts *int) (defs game) {
	count := nodes.Exec("count", func(nodes.Context) error { *starts++; return nil })
	var last quest.Def
	for i := range n {
		name, told := fmt.Sprint("q", i), nodes.StateVar(fmt.Sprint("told", i), false)
		task := []nodes.Node{
			kill,
			nodes.Wait("pause", time.Hour),
			nodes.Request("toll", "gold.take", nil, time.Minute),
			quest.Fact("told", told.Get),
			quest.Distinct("places", "see", "place", 2),
		}[i%5]
		if i%5 == 3 {
			defs = append(defs, dialog.New("d"+name, npc.Asks("ask", dialog.Choice("no"), dialog.Choice("yes", set("tell", told, true)))))
		}
		q := quest.New(name, count, task, nodes.Race("fork",
			nodes.Sequence(nodes.Await("a", "a"), quest.Outcome("quick")),
			nodes.Sequence(nodes.Await("b", "b", nodes.Times(2)), quest.Outcome("slow"))), pay)
		switch {
		case i == 0:
		case i%3 == 0:
			q = q.After(last, "slow")
		case i%3 == 1:
			q = q.AfterNamed(last.Name()).Auto()
		default: // and after a side quest, which makes a diamond
			side := quest.New("side"+name, count, nodes.Await("c", "c")).AfterNamed(fmt.Sprint("q", i-2))
			defs, q = append(defs, side), q.AfterNamed(last.Name(), "quick").After(side)
		}
		defs, last = append(defs, q), q
	}
	slices.Reverse(defs)
	return defs
}

func TestAChainOfQuestsIsPlayedAtLinearCost(t *testing.T) {
	cost := func(n int) (starts int) {
		defs := chain(n, &starts)
		report, err := explore.Run(defs, explore.Config{})
		require.NoError(t, err)
		assert.Empty(t, report.Findings)
		assert.Equal(t, len(defs), report.Definitions)
		assert.Equal(t, len(defs), report.Ended)
		return starts
	}
	assert.Less(t, cost(40), cost(20)*3, "twice the quests would cost four times as much if each replayed those before it")
}
