package yarn_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

func edited(script string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(script)
}

func TestAPlayerStaysAtTheirLineThroughEdits(t *testing.T) {
	const script = "a\n<<give cap>>\nb #line:b\nc"
	for name, c := range map[string]struct{ script, want string }{
		"lines around it":  {"new\n<<give cap>>\n<<give hat>>\nb #line:b\nnewer\nc", "b|newer|c"},
		"its words":        {"a\n<<give cap>>\nbetter #line:b\nc", "better|c"},
		"a condition":      {"a\n<<give cap>>\n<<if false>>\nb #line:b\n<<endif>>\nc", "b|c"},
		"a once block":     {"<<once>>\na\n<<give cap>>\nb #line:b\n<<endonce>>\nc", "b|c"},
		"a line group":     {"a\n<<give cap>>\n=> other\n=> b #line:b\nc", "b|c"},
		"a node group":     {"title: Start\nwhen: always\n---\n" + script, "b|c"},
		"a command behind": {"a\n<<give hat>>\nb #line:b\nc", "b|c"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, script).talk().next().edit(c.script).heard(strings.Split(c.want+"|finished", "|")...)
		})
	}
}

func TestTaggingAndMovingAFileChangeNoSave(t *testing.T) {
	files := folder("<<once>>\nfirst\n<<endonce>>\nsame\nsame\n-> go <<once>>")
	s := open(t, files, nil).talk().heard("first", "same", "same", "[go]").pick(1).heard("finished").talk().next()
	tagged, err := yarn.Tag(files, "")
	require.NoError(t, err)
	require.Len(t, tagged, 1)
	assert.Equal(t, 4, tagged[0].Added)
	files["a.yarn"].Data, files["moved/b.yarn"] = tagged[0].Data, files["a.yarn"]
	delete(files, "a.yarn")

	s = open(t, files, nil, invokertest.From(s.Snapshot()))
	s.next().heard("(go)").next().heard("finished").talk().heard("same", "same", "(go)")
}

func TestAnOpenQuestionOutlastsEdits(t *testing.T) {
	const script = "intro\n-> a\n    A\n-> b\n    B"
	for name, c := range map[string]struct{ script, want string }{
		"a reworded option":   {edited(script, "-> a", "-> aa"), "[aa][b]"},
		"a new first option":  {edited(script, "-> a", "-> z\n-> a"), "[z][a][b]"},
		"an earlier question": {"-> x\n-> y\n" + script, "[a][b]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, script).talk().next()
			token := s.prompt().Get("prompt")
			s = s.edit(c.script).heard(c.want)
			assert.Equal(t, token, s.prompt().Get("prompt"))
			s.pick(s.prompt().Get("choices").Len()).heard("B", "finished")
		})
	}
}

const shop = `Welcome
<<set $visits += 1>>
-> Buy
    <<request gold.take amount=5>>
    <<if request_ok()>>
        <<give sword>>
        <<reward bonus xp=1>>
        Here you are
        <<give sheath>>
    <<else>>
        Too poor
    <<endif>>
-> Leave
Visit {$visits}`

func TestARewordedLineKeepsItsPlayerAndPaysNothingTwice(t *testing.T) {
	for name, pairs := range map[string][]string{
		"only the line":        nil,
		"the option too":       {"-> Buy", "-> Buy!"},
		"the amounts too":      {"amount=5", "amount=6", "+= 1", "+= 2", "give sword", "give sword 1", "xp=1", "xp=2"},
		"a like command added": {"Welcome", "Welcome\n<<if false>>\n<<give flyer>>\n<<request gold.take amount=1>>\n<<endif>>"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, shop).talk().next().pick(1).reply(true)
			s.edit(edited(shop, append(pairs, "Here you are", "Take it")...)).heard("Take it", "<<give sheath>>", "Visit 1", "finished")
		})
	}
}

func TestARemovedLineStartsItsNodeAgainWhereThatLosesNothing(t *testing.T) {
	play(t, "a\n<<give cap>>\nb\n<<give hat>>").talk().next().edit("a\n<<give cap>>\n<<give hat>>").heard("a", "<<give hat>>", "finished")
	play(t, "-> a\n    b\n    c").talk().pick(1).edit("-> a\n    c").heard("[a]")
}

// The player has paid and is at the line "here". From the start, the way there would be shut.
func TestAPurchaseIsFinishedWhateverBecomesOfItsLine(t *testing.T) {
	const pay, sale = "<<set $g -= 5>>", "<<set $g -= 5>>|one|here|<<give cap>>|two"
	places := map[string]func(body string) string{
		"an option": func(body string) string {
			return "-> Buy <<if $g >= 5>>" + edited("|"+body, "|", "\n    ") + "\n-> Leave"
		},
		"an if": func(body string) string {
			return "-> Hi\n<<if $g >= 5>>\n" + body + "\n<<else>>\n<<give alms>>\n<<endif>>"
		},
		"a guard": func(body string) string { return "-> Hi\n<<if $g < 5>>\n<<stop>>\n<<endif>>\n" + body },
	}
	for name, c := range map[string]struct{ body, want string }{
		"reworded":                      {edited(sale, "here", "there"), "there|<<give cap>>|two"},
		"all reworded":                  {pay + "|1|there|<<give cap>>|2", "there|<<give cap>>|2"},
		"split":                         {edited(sale, "here", "he|re"), "he|re|<<give cap>>|two"},
		"removed":                       {edited(sale, "here|", ""), "<<give cap>>|two"},
		"removed with its neighbour":    {pay + "|<<give cap>>", "<<give cap>>"},
		"removed with all that follows": {pay + "|one", ""},
		"put in a condition":            {edited(sale, "here", "there <<if $g == 0>>"), "there|<<give cap>>|two"},
		"moved behind the goods":        {pay + "|one|<<give cap>>|here|two", "<<give cap>>|here|two"},
		"moved before the payment":      {"here|" + pay + "|one|<<give cap>>", "here|one|<<give cap>>"},
		"its neighbour moved":           {pay + "|<<give cap>>|two|one", "<<give cap>>|two|one"},
		"another kind of payment":       {"<<take 5>>|1|there|<<give cap>>", "there|<<give cap>>"},
		"another kind of goods":         {pay + "|one|<<hand cap>>|2", "<<hand cap>>|2"},
	} {
		for where, place := range places {
			t.Run(name+" in "+where, func(t *testing.T) {
				script := func(body string) string { return edited("<<declare $g = 5>>|"+place(body)+"|left {$g}", "|", "\n") }
				s := play(t, script(sale)).talk().pick(1).next().edit(script(c.body))
				s.heard(strings.Split(strings.TrimPrefix(c.want+"|left 0|finished", "|"), "|")...)
			})
		}
	}
}

// Lines and commands that are written twice are numbered from the top, so these edits move their ids.
func TestAPurchaseStaysApartFromOthersWithTheSameSteps(t *testing.T) {
	ware := func(name string, pairs ...string) string {
		return edited("-> "+name+" <<if $g >= 5>>\n    <<set $g -= 5>>\n    here\n    <<give "+name+">>\n    <<give bag>>\n", pairs...)
	}
	script := func(wares ...string) string { return "<<declare $g = 5>>\n" + strings.Join(wares, "") + "left {$g}" }
	hat, bow := ware("hat"), ware("bow")
	for name, c := range map[string]struct{ script, hatLine string }{
		"a reworded line":   {script(ware("hat", "here", "there"), bow), "there"},
		"another price":     {script(ware("hat", "5", "6"), bow), "here"},
		"both":              {script(ware("hat", "5", "6", "here", "there"), bow), "there"},
		"another order":     {script(bow, hat), "here"},
		"a new one above":   {script(ware("axe"), hat, bow), "here"},
		"a new one between": {script(hat, ware("axe"), bow), "here"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, script(hat, bow)).talk().pick(1).edit(c.script).heard(c.hatLine, "<<give hat>>", "<<give bag>>", "left 0", "finished")
			play(t, script(hat, bow)).talk().pick(2).edit(c.script).heard("here", "<<give bow>>", "<<give bag>>", "left 0", "finished")
		})
	}
	play(t, script(hat, bow)).talk().pick(2).edit(script(bow)).heard("here", "<<give bow>>", "<<give bag>>", "left 0", "finished")
	play(t, script(hat, bow)).talk().pick(1).edit("here\n"+script(ware("hat", "    here\n", ""), bow)).heard("<<give hat>>", "<<give bag>>", "left 0", "finished")
}

// Whichever wares are shuffled, added, removed, repriced or reworded, the one that was paid for is given once.
func TestAPurchaseIsFinishedUnderRandomEditsToAShop(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		oneOf := func(list ...string) string { return list[random.IntN(len(list))] }
		script := func(lines []string, wares ...string) string {
			text := "<<declare $g = 5>>\n"
			for _, name := range wares {
				text += edited("-> "+name+" <<if $g >= 5>>|<<set $g -= "+oneOf("5", "5", "4")+">>|"+oneOf(lines...)+
					"|<<give "+name+">>|"+oneOf(lines...)+"|<<give bag>>\n", "|", "\n    ")
			}
			return text
		}
		wares, choice := []string{"hat", "bow", "axe"}, random.IntN(3)
		s, bought := play(t, script([]string{"here", "there"}, wares...)).talk().pick(choice+1), wares[choice]
		for range 2 {
			wares = []string{"hat", "bow", "axe", "cap"}
			random.Shuffle(len(wares), func(i, j int) { wares[i], wares[j] = wares[j], wares[i] })
			wares = slices.DeleteFunc(wares, func(name string) bool { return name != bought && random.IntN(3) == 0 })
			if s = s.edit(script([]string{"here", "there", "new", "// none"}, wares...)); s.prompt().Get("text").Text() == "" || random.IntN(2) == 0 {
				break
			}
		}
		for !s.prompt().IsNil() {
			require.Zero(t, s.prompt().Get("choices").Len(), "seed %d", seed)
			s.next()
		}
		var given []string
		for _, c := range slices.Concat(s.before, s.Commands()) {
			if c.Name == "dialog.command" {
				given = append(given, c.Data.Get("args").Index(0).Text())
			}
		}
		assert.Equal(t, []string{bought, "bag"}, given, "seed %d", seed)
	}
}

func TestARemovedLastLineEndsItsNodeAndOffersNoSecondGift(t *testing.T) {
	script := "<<detour B>>\nback" + node("B") + "<<once>>\n-> a\n    <<give cap>>\n    here\n-> b\n    <<give hat>>\n<<endonce>>"
	play(t, script).talk().pick(1).edit(edited(script, "\n    here", "")).heard("back", "finished").talk().heard("back", "finished")
}

func TestAnOpenRequestOutlastsACommandThatMovesPastIt(t *testing.T) {
	s := play(t, "-> a\n    <<give cap>>\n    <<request gold.take>>\n    done").talk().pick(1)
	sent := s.Commands()
	s = s.edit("-> a\n    <<request gold.take>>\n    <<give cap>>\n    done").heard()
	s.Send(events.Reply, events.Data{"to": sent[len(sent)-1].ID, "ok": true})
	s.heard("done", "finished")
}

// Whatever is reworded, repriced, removed or added between any two steps of a purchase, it happens exactly once.
func TestAPurchaseHappensOnceUnderRandomEdits(t *testing.T) {
	edits := [][]string{
		{"Welcome", "Welcome!"}, {"-> Buy", "-> Buy!"}, {"Here you are", "Here you are!"}, {"Visit", "Visit!"},
		{"amount=5", "amount=51"}, {"give sword", "give sword 1"}, {"give sheath", "give sheath 1"}, {"xp=1", "xp=11"},
		{"\n-> Leave", "\n    Enjoy\n-> Leave"}, {"\n<<set", "\nNice day\n<<set"}, {"Here you are", "// Here you are"},
	}
	for seed := range uint64(20) {
		random, script, sent := rand.New(rand.NewPCG(seed, 0)), shop, map[string]int{}
		s, request := play(t, script).talk(), ""
		for step := 0; ; step++ {
			for _, c := range s.Commands() {
				if sent[c.Name+c.Data.Get("args").Index(0).Text()]++; c.Request {
					request = c.ID
				}
			}
			if sent["dialog.ended"] > 0 {
				break
			}
			require.Less(t, step, 100, "seed %d", seed)
			switch {
			case step < 12 && random.IntN(2) == 0:
				script = edited(script, slices.Concat(edits[random.IntN(len(edits))], edits[random.IntN(len(edits))])...)
				s = s.edit(script)
			case request != "":
				s.Send(events.Reply, events.Data{"to": request, "ok": true})
				request = ""
			case s.prompt().Get("choices").Len() > 0:
				s.pick(1)
			default:
				s.next()
			}
		}
		delete(sent, "dialog.prompt")
		want := map[string]int{"gold.take": 1, "dialog.commandsword": 1, "dialog.commandsheath": 1, "reward.grant": 1, "dialog.ended": 1}
		assert.Equal(t, want, sent, "seed %d", seed)
	}
}

func TestAnOpenRequestAndAWaitOutlastEditsToThem(t *testing.T) {
	const script = "<<request gold.take amount=5>>\n<<wait 10>>\n{request_ok()}"
	s := play(t, script).talk()
	request := s.Commands()[0]
	s = s.edit(edited(script, "amount=5", "amount=6")).heard()
	s.Send(events.Reply, events.Data{"to": request.ID, "ok": true}).Advance(9 * time.Second)
	s = s.edit(edited(script, "wait 10", "wait 60")).heard()
	s.Advance(time.Second)
	s.heard("True", "finished")
}

func TestOnceOutlastsEdits(t *testing.T) {
	const block = "<<once>>\nhello\n<<give cap>>\n<<endonce>>\nend"
	for name, c := range map[string]struct{ script, want string }{
		"a reworded line":    {edited(block, "hello", "hi"), "end"},
		"another command":    {edited(block, "cap", "hat"), "end"},
		"lines at both ends": {edited(block, "hello", "new\nhello\nnewer"), "end"},
		"a new block above":  {"<<once>>\nnew\n<<give cap>>\n<<endonce>>\n" + block, "new|<<give cap>>|end"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, block).talk().heard("hello", "<<give cap>>", "end", "finished")
			s.edit(c.script).talk().heard(strings.Split(c.want+"|finished", "|")...)
		})
	}
}

func TestAOnceBlockThatWasCutShortIsFinished(t *testing.T) {
	const script = "<<once>>\n<<give cap>>\nhello\n<<give hat>>\n<<endonce>>"
	s := play(t, script).talk().edit(edited(script, "hello", "hi"))
	s.heard("hi", "<<give hat>>", "finished").talk().heard("finished")
}

func TestTheSameMemberOfAGroupStartsAgain(t *testing.T) {
	script := "title: Start\nwhen: not $met\n---\n<<set $met = true>>\nhello\n<<give cap>>" + node("Start", "when: always") + "again"
	s := play(t, script).talk().edit(edited(script, "hello", "hi"))
	s.heard("hi", "<<give cap>>", "finished").talk().heard("again", "finished")
}

func TestEditsOnBothSidesOfADetour(t *testing.T) {
	script := "<<give cap>>\n<<detour B>>\nback" + node("B") + "<<give hat>>\nthere"
	s := play(t, script).talk().edit(edited(script, "there", "here", "back", "home", "<<detour", "new\n<<detour"))
	s.heard("here", "home", "finished")
}

func TestAPlayerInARemovedNodeCanTalkAgain(t *testing.T) {
	script := "<<detour B>>\nback" + node("B") + "there"
	s := play(t, script).talk().edit(edited(script, "B", "C"))
	s.heard("there", "back", "finished") // The detour is gone too, so its node has started again.

	play(t, script).talk().edit("title: B\n---\nthere").heard("there", "interrupted")
	play(t, "here").talk().edit("title: B\n---\nthere").heard("interrupted")
}
