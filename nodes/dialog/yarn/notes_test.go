package yarn_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/persist/record"
)

// refusal compares the last script with all before it.
func refusal(t *testing.T, scripts ...string) (err error) {
	var earlier []record.Shape
	for _, script := range scripts {
		inv := invokerOf(t, script)
		err, earlier = inv.CheckMemories(earlier), append(earlier, inv.Shapes()...)
	}
	return err
}

const (
	onceOption = "-> Take it <<once>>\n    <<give cap>>\n-> Leave"
	onceBlock  = "<<once>>\nhello\n<<give cap>>\n<<endonce>>"
)

func TestAnEditThatCouldPayTwiceIsRefusedUntilTheOldOneIsRetired(t *testing.T) {
	const renamed = "title: Other\n---\n"
	for name, c := range map[string]struct {
		scripts []string
		want    string
	}{
		"a reward's id": {
			[]string{"<<reward gift>>", "<<reward present>>"},
			`a.yarn:3:1: Start: the reward "gift" is gone and "present" is new, so players who have had it could have it again: ` +
				`if it is the same one, write <<reward gift>> again, with any fields; if it really is new, add the line "retired: gift" below the node's title`,
		},
		"a reward's id in two saves":   {[]string{"<<reward gift>>", "hi", "<<reward present>>"}, "<<reward gift>>"},
		"a reward's id and its title":  {[]string{"<<reward gift>>", renamed + "<<reward present>>"}, "<<reward gift>>"},
		"an option's words":            {[]string{onceOption, edited(onceOption, "Take", "Grab")}, `"Take it" is gone and "Grab it" is new`},
		"a line's words":               {[]string{"hi <<once>>", "hey <<once>>"}, "end its line with the tag #line:"},
		"a line's tag":                 {[]string{"hi <<once>> #line:a", "hi <<once>> #line:b"}, "#line:a;"},
		"the words in a line group":    {[]string{"=> hi <<once>>\n=> b", "=> hey <<once>>\n=> b"}, `"hi" is gone`},
		"an option's node":             {[]string{onceOption + node("B") + "b", "a" + node("B") + onceOption}, "another id than it had in Start"},
		"the title above an option":    {[]string{onceOption, renamed + "new\n" + onceOption}, "another id than it had in Start"},
		"the title above a block":      {[]string{onceBlock, renamed + "new\n" + onceBlock}, "give its first line the tag #line:"},
		"all of a block":               {[]string{onceBlock, edited(onceBlock, "hello", "hi", "cap", "hat")}, `"hello" is gone`},
		"all of a block, in two edits": {[]string{onceBlock, edited(onceBlock, "hello", "hi"), edited(onceBlock, "hello", "hi", "cap", "hat")}, `"hello" is gone`},
		"a block's only command":       {[]string{"<<once>>\n<<give cap>>\n<<endonce>>", "<<once>>\n<<give cap 2>>\n<<endonce>>"}, "undo the edit"},
		"all of a once-only node":      {[]string{"title: Start\nwhen: once\n---\nhi", "title: Start\nwhen: once\n---\nhey"}, "give its first line"},
	} {
		t.Run(name, func(t *testing.T) {
			err := refusal(t, c.scripts...)
			require.ErrorContains(t, err, c.want)
			c.scripts[len(c.scripts)-1] += node("Notes", regexp.MustCompile(`retired: [^"]+`).FindString(err.Error()))
			require.NoError(t, refusal(t, c.scripts...))
		})
	}
}

func TestEditsThatPayNothingTwiceAreAllowed(t *testing.T) {
	for name, scripts := range map[string][]string{
		"adding a reward":         {"<<reward gift>>", "<<reward more>>\n<<reward gift>>"},
		"removing a reward":       {"<<reward more>>\n<<reward gift>>", "<<reward gift>>"},
		"a reward's fields":       {"<<reward gift n=1>>", "<<reward gift n=2>>"},
		"moving a reward":         {"<<reward gift>>" + node("B") + "b", "<<reward more>>" + node("B") + "<<reward gift>>"},
		"unrelated rewards":       {"<<reward gift>>" + node("B") + "b", "a" + node("B") + "<<reward more>>"},
		"a reward's title":        {"<<reward gift>>", "title: Other\n---\n<<reward gift>>"},
		"ordinary lines":          {"a\n" + onceOption, "b\n" + edited(onceOption, "Leave", "Go")},
		"a tagged option":         {"-> a <<once>> #line:a", "title: Other\n---\n-> b <<once>> #line:a"},
		"a block before another":  {onceBlock, edited(onceBlock, "hello", "new") + "\n" + onceBlock},
		"a copy of a command":     {"<<once>>\n<<give cap>>\n<<endonce>>", "<<once>>\n<<give cap>>\n<<endonce>>\n<<give cap>>"},
		"a copy in the block":     {"<<once>>\n<<give cap>>\n<<endonce>>", "<<once>>\n<<give cap>>\n<<give cap>>\n<<endonce>>"},
		"a tagged twin":           {"hi <<once>>", "hi <<once>> #line:new\nhi <<once>>"},
		"a detour with no effect": {"<<detour B>>" + node("B") + "b", "<<detour C>>" + node("C") + "b"},
		"half of a split block":   {onceBlock, edited(onceBlock, "hello", "hello\n<<endonce>>\n<<once>>"), edited(onceBlock, "hello\n", "")},
	} {
		t.Run(name, func(t *testing.T) { require.NoError(t, refusal(t, scripts...)) })
	}
}

func TestTheTagThatARefusalGivesKeepsAPartUsedUp(t *testing.T) {
	tagFor := func(was, now string) string {
		err := refusal(t, was, now)
		require.Error(t, err)
		return " " + regexp.MustCompile(`#line:\w+`).FindString(err.Error())
	}
	reworded := edited(onceOption, "Take", "Grab")
	s := play(t, onceOption).talk().pick(1)
	s.edit(edited(reworded, "<<once>>", "<<once>>"+tagFor(onceOption, reworded))).talk().heard("(Grab it)[Leave]")

	reworded = edited(onceBlock, "hello", "hi", "cap", "hat")
	s = play(t, onceBlock).talk().next()
	s.edit(edited(reworded, "hi", "hi"+tagFor(onceBlock, reworded))).talk().heard("finished")
}

func invokerOf(t *testing.T, script string) *invoker.Invoker {
	project, err := yarn.Load(folder(script), yarn.Options{})
	require.NoError(t, err)
	inv, err := invoker.New(project.Definitions, invoker.Config{})
	require.NoError(t, err)
	return inv
}

// refusal returns why the world, which knows only the nodes that were played, would not take a script.
func (s *scene) refusal(script string) error {
	return invokerOf(s.t, script).Restore(s.Snapshot())
}

func TestACopyOfItsCommandKeepsABlockUsedUp(t *testing.T) {
	const block = "<<once>>\n<<give cap>>\n<<endonce>>"
	play(t, block).talk().edit(block + "\n<<if false>>\n<<give cap>>\n<<endif>>").talk().heard("finished")
}

func TestANodeThatNobodyHasPlayedIsCheckedForWhatMovesThere(t *testing.T) {
	s := play(t, "<<reward gift>>"+node("B")+"<<reward other>>").talk()
	moved := "a" + node("B") + "<<reward other>>\n<<reward gift>>"
	require.NoError(t, s.refusal("<<reward gift>>"+node("B")+"<<reward another>>"))
	require.ErrorContains(t, s.edit(moved).refusal(edited(moved, "gift", "present")), `"gift" is gone and "present" is new`)

	s = play(t, onceOption+node("B")+"<<reward other>>").talk().pick(1)
	require.ErrorContains(t, s.refusal("a"+node("B")+"<<reward other>>\n"+onceOption), "another id than it had in Start")

	s = play(t, onceOption+node("B")+onceOption).talk().pick(1)
	require.NoError(t, s.refusal("a"+node("B")+onceOption), "B has had its own all along")
}

func TestOnceOnlyLinesWithTheSameWordsNeedTagsWhenOneComesOrGoes(t *testing.T) {
	const old, added = "-> Take it <<once>>\n    <<give cap>>", "-> Take it <<once>>\n    <<give hat>>\n"
	require.ErrorContains(t, refusal(t, added+old, old), "with the same words")
	require.NoError(t, refusal(t, added+old, "new\n"+added+old))

	s := play(t, old).talk().pick(1)
	err := s.refusal(added + old)
	require.ErrorContains(t, err, "with the same words")
	tagged := edited(old, "<<once>>", "<<once>> "+regexp.MustCompile(`#line:\w+`).FindString(err.Error()))
	s.edit(added+tagged).talk().heard("[Take it](Take it)").pick(1).heard("<<give hat>>", "finished")
}

func TestADetouredNodeWithCommandsIsRenamedOnlyWithAHeader(t *testing.T) {
	script := "<<detour Shop>>\nback" + node("Shop") + "<<give cap>>\nthere"
	s, renamed := play(t, script).talk(), edited(script, "Shop", "Store")
	for _, script := range []string{renamed, edited(renamed, "there", "there\nmore"), edited(renamed, "cap", "cap 2")} {
		require.ErrorContains(t, s.refusal(script), `add the line "formerly: Shop"`)
	}
	require.NoError(t, s.refusal(edited(renamed, "title: Store", "title: Store\nretired: Shop")))
	s.edit(edited(renamed, "title: Store", "title: Store\nformerly: Shop")).heard("there", "back", "finished")
}

func TestARewardThatMayHaveMovedUnderAnotherIDIsWarnedOf(t *testing.T) {
	before := invokerOf(t, "<<reward gift>>"+node("B")+"b")
	doubts := func(script string) string {
		return strings.Join(invokerOf(t, script).PossibleMoves(before.Shapes()), "\n")
	}
	require.Contains(t, doubts("a"+node("B")+"<<reward present>>"), `B: the reward "gift" is gone and "present" is new`)
	require.Empty(t, doubts("a"+node("B", "retired: gift")+"<<reward present>>"))
	require.Empty(t, doubts("a"+node("B")+"<<reward gift>>\n<<reward present>>"))
}

func TestARenamedNodeKeepsItsPlayers(t *testing.T) {
	const sale = "<<request gold.take>>\nThanks\n<<once>>\n<<give cap>>\n<<endonce>>\n{visited_count(\"Shop\")}"
	for name, c := range map[string]struct{ start, rest string }{
		"after a jump":    {"<<jump Shop>>", "finished"},
		"in a detour":     {"<<detour Shop>>\nback", "back|finished"},
		"in a once block": {"<<once>>\n<<detour Shop>>\n<<endonce>>\nback", "back|finished"},
	} {
		t.Run(name, func(t *testing.T) {
			script := c.start + node("Shop") + sale
			renamed := edited(script, "Shop", "Store")
			require.ErrorContains(t, refusal(t, script, renamed), `Store: it is new and makes the same request as Shop`)
			renamed = edited(renamed, "title: Store", "title: Store\nformerly: Shop")
			want := strings.Split("Thanks|<<give cap>>|0|"+c.rest, "|")
			play(t, script).talk().edit(renamed).reply(true).heard(want...)

			s := play(t, script).talk().reply(true).edit(renamed).heard(want...)
			s = s.edit(edited(renamed, "Store", "Stall", "formerly: Shop", "formerly: Shop\nformerly: Store"))
			s.Send("dialog.start", events.Data{"dialog": "Stall"})
			s.reply(true).heard("gold.take ", "Thanks", "1", "finished")
		})
	}
	require.NoError(t, refusal(t, "<<request a.b>>", "title: Other\nretired: Start\n---\n<<request a.b>>"))
}

func TestARenamedNodeGoesOnAfterItsDetour(t *testing.T) {
	script := "<<jump Hall>>" + node("Hall") + "<<give cap>>\n<<detour B>>\n<<give hat>>" + node("B") + "there"
	play(t, script).talk().edit(edited(script, "title: Hall", "title: Yard\nformerly: Hall", "Hall", "Yard")).heard("there", "<<give hat>>", "finished")
}

func TestAFormerTitleMustBeFree(t *testing.T) {
	for script, want := range map[string]string{
		"a" + node("B", "formerly: Start"):                                         "a.yarn:6:1: Start cannot be a former title of B",
		"a" + node("B", "formerly: C, D"):                                          "takes one title",
		"a" + node("B", "when: always", "formerly: C") + node("B", "when: always"): "the same formerly: lines",
	} {
		_, err := yarn.Load(folder(script), yarn.Options{})
		require.ErrorContains(t, err, want)
	}
}
