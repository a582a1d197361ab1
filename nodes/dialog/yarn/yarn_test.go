package yarn_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var (
	gold   = nodes.StateVar[int64]("gold", 7)
	errand = quest.New("errand", nodes.Await("deliver", "deliver", nodes.Where("parcels", 2)), quest.Outcome("swift"))
)

func TestLinesOptionsAndCommandsOnTheWire(t *testing.T) {
	s := play(t, `Ida: Hello [b size=2]you[/b] #happy #line:hi
<<flip Otto +1 "two words" {1 + 1}>>
-> Tom: Yes #bold #line:yes
-> No <<if false>> #line:no`).talk()
	s.Expect("dialog.prompt", events.Data{
		"dialog": "Start", "line": "line:hi", "speaker": "Ida", "text": "Hello you", "tags": []string{"happy"}, "choices": []int{},
		"markup": []events.Data{{"name": "b", "start": 6, "length": 3, "properties": events.Data{"size": 2}}},
	})
	s.next().Expect("dialog.command", events.Data{
		"dialog": "Start", "text": `flip Otto +1 "two words" 2`, "name": "flip", "args": []string{"Otto", "+1", "two words", "2"},
	})
	s.Expect("dialog.prompt", events.Data{"text": "", "choices": []events.Data{
		{"id": "line:yes", "speaker": "Tom", "text": "Yes", "tags": []string{"bold"}, "enabled": true},
		{"id": "line:no", "text": "No", "tags": []string{}, "enabled": false},
	}})
	s.pick(1).heard("finished")
}

func TestALineJustBeforeOptionsIsTagged(t *testing.T) {
	for name, c := range map[string]struct{ script, tags string }{
		"beside its own tags":    {"Well? #calm\n// a comment\n\n-> Yes", `["calm","lastline"]`},
		"once":                   {"Well? #lastline\n-> Yes", `["lastline"]`},
		"inside a block":         {"<<if true>>\nWell?\n-> Yes\n<<endif>>", `["lastline"]`},
		"not before a line":      {"Well?\nSo?\n-> Yes", `[]`},
		"not before a command":   {"Well?\n<<nod>>\n-> Yes", `[]`},
		"not before a group":     {"Well?\n=> Yes", `[]`},
		"not at a block's end":   {"<<if true>>\nWell?\n<<endif>>\n-> Yes", `[]`},
		"not before a new block": {"Well?\n<<if true>>\n-> Yes\n<<endif>>", `[]`},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.tags, play(t, c.script).talk().prompt().Get("tags").String()) })
	}
}

func TestStatements(t *testing.T) {
	chain := "<<if false>>\n" + strings.Repeat("<<elseif false>>\nno\n", 300) + "<<else>>\nlast\n<<endif>>"
	for name, c := range map[string]struct{ script, want string }{
		"an empty node":           {"", "finished"},
		"an empty clause":         {"<<if true>>\n<<else>>\nno\n<<endif>>\nyes", "yes|finished"},
		"a long chain of clauses": {chain, "last|finished"},
		"stop in a detour":        {"<<detour B>>\nno" + node("B") + "b\n<<stop>>", "b|finished"},
		"a detour to itself":      {"<<set $n += 1>>\n<<if $n < 3>>\n<<detour Start>>\n<<endif>>\nback", "back|back|back|finished"},
		"odd ids":                 {"a #line:x/y\nb #line:x..\nc #line:x~1", "a|b|c|finished"},
		"a chosen strategy":       {"<<set_saliency first>>\n=> a\n=> b <<if true>>", "a|finished"},
		"the most specific":       {"=> a\n=> b <<if true>>", "b|finished"},
		"a group that asks of another": {
			`{has_any_content("B")}` + "\n<<detour C>>\n" + `{has_any_content("B")}` + node("B", `when: has_any_content("C")`) + node("C", "when: once") + "c",
			"True|c|False|finished",
		},
	} {
		t.Run(name, func(t *testing.T) { play(t, c.script).talk().heard(strings.Split(c.want, "|")...) })
	}
}

func TestWaitIsADurableTimer(t *testing.T) {
	s := play(t, "<<wait 2>>\na\n<<wait {0.25 * 2}>>\nb").talk()
	s.Advance(1999 * time.Millisecond).ExpectNothing().Advance(time.Millisecond)
	s.heard("a").Advance(500 * time.Millisecond)
	s.heard("b", "finished")
}

func TestDiceInAPromptStayAsTheyFell(t *testing.T) {
	s := play(t, "<<declare $roll = dice(1000000)>>\n{$roll}\n<<jump Start>>").talk()
	first := s.prompt().Get("text")
	s.Send(events.Online)
	assert.Equal(t, first, s.prompt().Get("text"))
	assert.NotEqual(t, first, s.next().prompt().Get("text"))
}

func TestVariablesAreSharedWithGo(t *testing.T) {
	s := play(t, "{$gold} {$mood + 1}\n<<set $gold += 0.1 * 30>>\n<<set $gold /= 4>>", gold)
	s.Send(events.StateSet, events.Data{"gold": 1}).ExpectRejected("not one that the game may set")
	s.Send(events.StateSet, events.Data{"mood": "sad"}).ExpectRejected("mood")
	s.Send(events.StateSet, events.Data{"mood": 1.5})
	s.talk().Expect("dialog.prompt", events.Data{"text": "7 2.5"})
	s.next().ExpectFault("a.yarn:5:1: $gold cannot be 2.5, because Go code has it as int64")
	assert.Equal(t, int64(10), invokertest.Get(s.Story, gold))

	project, err := yarn.Load(folder("<<declare $gold = 50>>"), yarn.Options{Game: []nodes.Definition{gold}})
	require.NoError(t, err)
	assert.EqualError(t, errors.Join(project.Warnings...), "a.yarn:3:11: $gold starts as 50 here, but the game's other definitions read it as 7 until it is set")
}

func TestLikelySlipsAreWarnedOf(t *testing.T) {
	project, err := yarn.Load(folder(`<<declare $told = 0>>
<<set $met to true>>
{$glod + $gold + $told + $weather + 1} {$met}
<<Jump Start>>
<<acept_quest errand>>
<<shop>>
<<praise>>
<<quest>>`), yarn.Options{Game: []nodes.Definition{gold}})
	require.NoError(t, err)
	assert.EqualError(t, errors.Join(project.Warnings...), `a.yarn:5:2: no script sets $glod: declare it if the game does; did you mean "gold"?
a.yarn:5:26: no script sets $weather: declare it if the game does
a.yarn:6:1: Jump is not built in, so it goes to the game; did you mean "jump"?
a.yarn:7:1: acept_quest is not built in, so it goes to the game; did you mean "accept_quest"?`)
}

func TestAQuestIsSeenToChangeAtOnce(t *testing.T) {
	s := play(t, `({quest_status("errand")})
<<accept_quest errand>>
{quest_status("errand")}
<<raise deliver parcels={1 + 1}>>
{quest_status("errand")} {quest_outcome("errand")}`, errand)
	s.talk().heard("()", `quest.accepted {"quest":"errand"}`, "active", `quest.completed {"outcome":"swift","quest":"errand"}`, "completed swift", "finished")
}

func TestRequests(t *testing.T) {
	s := play(t, `<<request gold.take 5 amount=3>>
<<jump After>>`+node("After")+`{request_ok()} {reply_number("left")} {reply_string("why")}.`)
	const asked = `gold.take {"amount":3}`
	s.talk().heard(asked).reply(true, events.Data{"left": 4}).heard("True 4 .", "finished")
	s.talk().heard(asked).reply(false, events.Data{"why": "poor"}).heard("False 0 poor.", "finished")
	s.talk().heard(asked).Advance(5 * time.Second).Expect(events.RequestCancelled)
	s.heard("False 0 .", "finished")
}

func TestWhatWasPaidForIsGivenToAPlayerWhoLeaves(t *testing.T) {
	s := play(t, "<<request gold.take>>\n<<if request_ok()>>\nThanks\n<<accept_quest errand>>\n<<give map>>\n<<endif>>\n-> More", errand).talk()
	s.Send("dialog.end")
	s.reply(true).heard("gold.take ", `quest.accepted {"quest":"errand"}`, "<<give map>>", "left")
}

func TestARewardIsPaidOnceWithTypedFields(t *testing.T) {
	s := play(t, `<<reward gift n=5 f=-1.5 b=true s=cap q="5" z=007 w="a b" e={2 * 3} m=x{1}>>`+"\n<<reward gift n=1>>")
	s.talk().heard(`reward.grant {"b":true,"e":6,"f":-1.5,"m":"x1","n":5,"q":"5","s":"cap","w":"a b","z":"007"}`, "finished")
	s.talk().heard("finished")
}

func TestTheStudiosFunctionsCommandsAndDialogs(t *testing.T) {
	s := play(t, "{sum(1, 2, 3)} {owner()}\n<<give {\"red cap\"} 2 true>>\n<<detour go>>\n{visited(\"go\")}\n<<give hat {1.5} true>>",
		yarn.Function("sum", func(all ...float32) (sum float32) {
			for _, n := range all {
				sum += n
			}
			return sum
		}),
		yarn.Function("owner", func(c nodes.Context) events.Owner { return c.Owner() }),
		yarn.Command("give", func(c nodes.Context, item string, count uint8, bound bool) {
			c.Emit("item.give", events.Data{"what": fmt.Sprintln(item, count, bound)})
		}),
		dialog.New("go", nodes.Emit("bell", "bell.ring", nil)),
	)
	s.talk().Expect("dialog.prompt", events.Data{"text": "6 " + string(invokertest.Player)})
	s.next().Expect("item.give", events.Data{"what": "red cap 2 true\n"}).Expect("bell.ring").Expect("dialog.prompt", events.Data{"text": "True"})
	s.next().ExpectFault("a.yarn:7:1: give: argument 2 is 1.5, which Go's uint8 cannot hold")
	s.heard("failed")
}

func TestBadBindingsAreRefused(t *testing.T) {
	for want, d := range map[string]nodes.Definition{
		"is not a Go function":     yarn.Function("f", 1),
		"takes a []string":         yarn.Function("f", func([]string) {}),
		"must return at most one":  yarn.Function("f", func() (int, int) { return 0, 0 }),
		"name of a built-in one":   yarn.Function("dice", func() {}),
		"needs a name of letters":  yarn.Function("a b", func() {}),
		`"reward" has the name of`: yarn.Command("reward", func() {}),
		"returns a value":          yarn.Command("c", func() int { return 0 }),
		`"twice" is bound twice`:   yarn.Command("twice", func() {}),
	} {
		_, err := yarn.Load(folder("a"), yarn.Options{Game: []nodes.Definition{yarn.Command("twice", func() {}), d}})
		assert.ErrorContains(t, err, want)
	}
}

func TestAllMistakesAreListedWithTheirPlaces(t *testing.T) {
	game := []nodes.Definition{gold, errand, nodes.StateVar("bag", []string{}), yarn.Command("give", func(string, int) {})}
	_, err := yarn.Load(folder(`<<accept_quest erand>>
{quest_status("nope")} {levitate()}
<<if quest_status("errand") == "complete">>
<<endif>>
<<set $gold = "much">>
{$bag}
<<wait soon>>
<<reward gold=5>>
<<raise bell loud>>
<<give cap>>
<<give cap many>>
<<jump Nowhere>>
<<set $x = >>`+node("errand")), yarn.Options{Game: game, Folder: "./inn/"})
	assert.EqualError(t, err, `inn/a.yarn:3:16: there is no quest "erand"; did you mean "errand"?
inn/a.yarn:4:15: there is no quest "nope"
inn/a.yarn:4:25: there is no function levitate
inn/a.yarn:5:32: a quest's status is never "complete": it is "active", "completed", "failed", or "" before the quest is taken
inn/a.yarn:7:7: $gold is a string here, but Go code has it as a number
inn/a.yarn:8:2: Go code has $bag as something other than a number, a string or a bool
inn/a.yarn:9:8: want a number of seconds that is not negative, such as 1.5, not "soon"
inn/a.yarn:10:1: reward needs a name that is written out, as in <<reward inn_welcome gold=5>>
inn/a.yarn:11:14: want a field such as gold=5, with no space around the =
inn/a.yarn:12:1: give takes the arguments (string, number), but is given 1
inn/a.yarn:13:12: give: argument 2 must be a number, not "many"
inn/a.yarn:14:8: there is no node titled "Nowhere"
inn/a.yarn:15:12: expected an expression, found ">>"
inn/a.yarn:17:8: the game already has a definition named "errand": give the node another title`)
}

func TestRunawayLoopsEndWithAFault(t *testing.T) {
	for script, want := range map[string]string{
		"<<jump Start>>":                 "look for a loop",
		"<<wait 0>>\n<<jump Start>>":     "look for a loop",
		"<<raise bell>>\n<<jump Start>>": "look for a loop",
		"<<detour Start>>":               "64 detours",
		"{1 / (1 - 1)}":                  "a.yarn:3:4: division by zero",
		"<<jump B>>" + node("B", `when: has_any_content("B")`): "depend on whether it has content",
	} {
		t.Run(script, func(t *testing.T) {
			s := open(t, folder(script), nil, invokertest.WithoutRestarts()).talk()
			s.ExpectFault(want).Expect("dialog.ended").ExpectNothing()
		})
	}
}

func TestAFolderAsPeopleKeepIt(t *testing.T) {
	files := folder("<<jump B>>")
	files["act 2/B.YARN"] = &fstest.MapFile{Data: []byte("\ufefftitle: B\r\n---\r\nIda: {2} eggs #line:eggs\r\nIda: Bye #line:bye\r\nIda: Bye #shadow:bye\r\n===")}
	files["act 2/._B.yarn"], files[".trash/a.yarn"] = &fstest.MapFile{Data: []byte{0, 5}}, files["a.yarn"]
	files["de.csv"] = &fstest.MapFile{Data: []byte("language,id,text\nde,line:eggs,{1} Eier\nde,line:bye,Tschüss\n")}
	s := open(t, files, nil)
	s.Send("dialog.start", events.Data{"dialog": "Start", "lang": "de"})
	assert.Equal(t, "Ida", s.next().prompt().Get("speaker").Text())
	s.heard("2 eggs", "Tschüss", "Tschüss", "finished")

	project, err := yarn.Load(files, yarn.Options{})
	require.NoError(t, err)
	world, err := invoker.New(project.Definitions, invoker.Config{})
	require.NoError(t, err)
	assert.EqualError(t, errors.Join(world.Warnings()...), `de.csv:2: text "line:eggs" is broken: the line has no value for {1}`)

	_, err = yarn.Load(fstest.MapFS{"notes.txt": {}}, yarn.Options{Folder: "inn"})
	assert.EqualError(t, err, "inn has no .yarn file")
}

func TestTheExplorerSetsOnlyTheVariablesThatANodeUses(t *testing.T) {
	states := func(others int) int {
		script := "<<if $lit>>\nbright\n<<endif>>\nend" + node("Other")
		for i := range others {
			script += fmt.Sprintf("<<declare $v%d = 0>>\n", i)
		}
		project, err := yarn.Load(folder(script), yarn.Options{})
		require.NoError(t, err)
		report, err := explore.Run(project.Definitions, explore.Config{})
		require.NoError(t, err)
		assert.Empty(t, report.Findings)
		return report.Trees[0].States
	}
	assert.Equal(t, states(0), states(20))
}

func TestTheExplorerPlaysScripts(t *testing.T) {
	// Only a lambda has this variable, and as another type of number than the script.
	tips := nodes.StateVar("tips", 0)
	game := []nodes.Definition{errand, nodes.Tree("tip", nodes.Add("add", tips, 1)), nodes.DeclareCommand[struct{}]("pay", ""), nodes.DeclareEvent[map[string]any]("deliver", "")}
	project, err := yarn.Load(folder("-> Work\n    <<accept_quest errand>>\n    <<bow>>\n-> Sum\n    <<wait {1 / 0}>>"+node("Tip")+"<<set $tips += 1>>"), yarn.Options{Game: game})
	require.NoError(t, err)
	report, err := explore.Run(append(game, project.Definitions...), explore.Config{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	f := report.Findings[0]
	assert.Equal(t, "a.yarn:7:5", fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column))
	assert.Contains(t, f.Message, "division by zero")
	assert.True(t, f.Proven(), f.Lines())
}
