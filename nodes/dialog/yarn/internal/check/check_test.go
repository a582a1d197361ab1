package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

var game = check.Env{
	Functions: map[string]value.Signature{
		"has_item": sig(value.Bool, value.String),
		"ring":     sig(value.None),
		"sum":      {Params: []value.Kind{value.Number, value.Number}, Variadic: true, Result: value.Number},
	},
	Variables: map[string]value.Kind{"gold": value.Number, "rank": value.String, "bag": value.None},
}

// enums is a second file, so that every test also shows that declarations reach across files.
const enums = `title: Types
---
<<enum Ore>>
<<case Tin = "tin">>
<<case Iron = "iron">>
<<endenum>>
<<enum Tool>>
<<case Pick>>
<<case Iron>>
<<endenum>>
<<declare $depth = -2>>
===`

// node wraps a body, whose first line is then line 3.
func node(body string) string { return "title: Mine\n---\n" + body + "\n===\n" }

func load(script string) (*check.Project, syntax.Errors) {
	a, errs := syntax.Parse("a", []byte(script))
	b, _ := syntax.Parse("b", []byte(enums))
	project, more := check.Check([]*syntax.File{b, a}, game)
	return project, append(errs, more...)
}

func TestVariablesGetTheirTypesFromAnyUse(t *testing.T) {
	project, errs := load(node(`{$early} {$gold} {has_item($item)} {has_item($ore)} {sum(1)} {sum(1, 2, 3)}
<<set $early to $late>>
<<set $late to $depth + $more>>
<<set $ore to .Iron>>
<<if $ore == .Tin or $seen or $rank == Ore.Tin>>
<<endif>>
<<declare $deep = $rich and $depth < 0>>
<<declare $rich = $gold > 9>>
<<declare $tool = .Iron as Tool>>
<<call ring()>>`))
	require.NoError(t, errs.Err())
	got := map[string]string{}
	for name, v := range project.Variables {
		if got[name] = fmt.Sprintf("%s %s=%s", v.Kind, v.Enum, v.Initial); v.Smart != nil {
			got[name] = fmt.Sprintf("%s: %s", project.KindOf(v.Smart), syntax.Format(v.Smart))
		}
	}
	assert.Equal(t, map[string]string{
		"early": "number =0", "late": "number =0", "more": "number =0", "gold": "number =0", "depth": "number =-2",
		"item": "string =", "ore": "string Ore=tin", "rank": "string Ore=tin", "tool": "number Tool=1", "seen": "bool =False",
		"deep": "bool: $rich and $depth < 0", "rich": "bool: $gold > 9",
	}, got)
}

func chainOfSmartVariables(length int, step int) string {
	var b strings.Builder
	for i := range length {
		fmt.Fprintf(&b, "<<declare $v%d = $v%d + 1>>\n", i+1, i+1+step)
	}
	return node(b.String())
}

func TestEachMistakeIsOneError(t *testing.T) {
	enum := func(cases string) string { return node("<<enum E>>\n" + cases + "\n<<endenum>>") }
	member := "title: G\nsubtitle: s\nwhen: always\n---\n===\n"
	for _, c := range [][2]string{
		{node("<<jump mine>>"), `3:8: there is no node titled "mine"; did you mean "Mine"?`},
		{node(`{visited("Typos")}`), `3:10: there is no node titled "Typos"; did you mean "Types"?`},
		{node("<<detour {$depth}>>"), `3:11: a node's title must be a string, not a number`},
		{node("<<set $a = has_iten($b)>>"), `3:12: there is no function has_iten; did you mean "has_item"?`},
		{node("{sum()}"), `3:2: sum takes 1 argument or more, not 0`},
		{node(`{sum(1, 2, "3")}`), `3:12: argument 3 of sum must be a number, not a string`},
		{node("{has_item(Tool.Pick)}"), `3:11: argument 1 of has_item must be a string, not a case of Tool`},
		{node("{ring()}"), `3:2: ring returns nothing, so it can only be used in <<call>>`},
		{node("{$dept}"), `3:2: nothing shows the type of $dept: declare it, as in <<declare $dept = 0>>; did you mean "$depth"?`},
		{node("Hi <<if $depth>>"), `3:9: a condition must be a bool, not a number`},
		{"when: 1\n" + node(""), `1:7: a condition must be a bool, not a number`},
		{node(`{"a" + 1}`), `3:6: cannot add a number to a string: convert one with string() or number()`},
		{node("{$a + $b} <<if $a>>"), `3:5: "+" adds numbers or joins strings, and cannot take a bool`},
		{node(`{"a" < 1}`), `3:2: each side of "<" must be a number, not a string`},
		{node(`{Ore.Tin == "tin"}`), `3:10: cannot compare a case of Ore with a string`},
		{node(`<<set $depth = "x">>`), `3:16: $depth is a number, and cannot be given a string`},
		{node(`<<declare $gold = "">>`), `3:11: $gold is a string here, but Go code has it as a number`},
		{node(`<<declare $gold = 1 + 1>>`), `3:11: $gold cannot be a smart variable: Go code stores a variable of that name`},
		{node(`{$bag}`), `3:2: Go code has $bag as something other than a number, a string or a bool`},
		{node("<<declare $depth = 1>>"), `3:11: $depth is already declared at b:11:11`},
		{node("<<declare $a = 1 as bool>>"), `3:16: $a is a bool, and cannot be given a number`},
		{node("<<declare $a = 1 as numbr>>"), `3:1: there is no type numbr; did you mean "number"?`},
		{node("<<declare $a = 1 + 1>>\n<<set $a = 3>>"), `4:7: $a cannot be set: it is a smart variable, computed by its declaration at a:3:11`},
		{node("<<declare $a = $b>>\n<<declare $b = $a>>"), `3:11: the smart variable $a depends on itself: $a uses $b uses $a`},
		{chainOfSmartVariables(101, -1), `103:11: $v101 builds on smart variables more than 100 deep`},
		{chainOfSmartVariables(101, +1), `3:11: $v1 builds on smart variables more than 100 deep`},
		{node("<<declare $a = >>\n{$a}"), `3:16: expected an expression, found ">>"`},
		{node("<<set $a = .Iron>>"), `3:12: .Iron could be Ore.Iron or Tool.Iron: write the enum's name`},
		{node("{.Tim}"), `3:2: no enum has a case Tim; did you mean "Tin"?`},
		{node("{Ore.Pick}"), `3:2: the enum Ore has no case Pick`},
		{node("{Or.Tin}"), `3:2: there is no enum Or; did you mean "Ore"?`},
		{enum(""), `3:1: the enum E has no cases`},
		{enum("<<case A>>\n<<case A>>"), `5:1: the enum E already has a case A`},
		{enum("<<case A>>\n<<case B = 1>>"), `5:1: either every case of E has a raw value, or none has`},
		{enum("<<case A = -1>>\n<<case B = -1>>"), `5:1: B has the same raw value as A`},
		{enum("<<case A = 1>>\n<<case B = \"\">>"), `5:1: the raw values of E must be all numbers or all strings`},
		{enum("<<case A = true>>"), `4:12: a raw value must be a number or a string, written out`},
		{node("") + node(""), `5:8: there is already a node titled "Mine", at a:1:8`},
		{node("") + "when: always\n" + node(""), `6:8: the title "Mine" is also used at a:1:8: nodes can share a title only if each has a when: header`},
		{member + member, `6:8: the group "G" already has a node with the subtitle "s", at a:1:8`},
		{node("a #line:1\n-> b #line:1"), `4:4: the id "line:1" is already used at a:3:1`},
		{node("a #shadow:1"), `3:1: the shadow line has no source: no line has the tag "#line:1"`},
		{node("a #shadow:1\nb #line:1"), `3:1: a shadow line must have the same text as its source, at a:4:1`},
		{node("{1} #shadow:1\n{1} #line:1"), `3:1: a shadow line cannot have expressions in its text`},
		{node("caf\xe9\nth\xe9\n<<jump B>>") + "title: B\n---\n===", `3:4: this is not UTF-8 text: save the file as UTF-8`},
		{"t\x00i\x00\n\x00-\x00", `1:2: this is not UTF-8 text: save the file as UTF-8`},
		{node("[b]Hi"), `3:1: markup: [b] is never closed: add [/b], or write \[ for a bracket`},
	} {
		_, errs := load(c[0])
		assert.EqualError(t, errs.Err(), "a:"+c[1])
	}
}

// scene has 20 lines, half of them with expressions, and uses names of its own.
func scene(i int) string {
	return strings.NewReplacer("@", fmt.Sprint(i), "~", fmt.Sprint(i/2)).Replace(`title: Shaft@
---
<<declare $lamps@ = 0>>
// The foreman is in a hurry.
Foreman: You have [b]{$lamps@}[/b] [plural value={$lamps@} one="lamp" other="lamps"/]. #line:a@
<<if $lamps@ > 2 and not visited("Shaft~")>>
    Foreman: That is more than anyone needs down here.
    <<set $gold += dice(6) * 2>>
<<elseif has_item(Ore.Tin)>>
    => Foreman: Tin again? <<once>>
    => Foreman: Put it with the rest.
<<endif>>
-> Buy a lamp <<if $gold >= 5>>
    <<set $lamps@ to $lamps@ + 1>>
    <<play_sound "coins" {$gold}>>
-> Go down
    Foreman: Mind the third step, it has been loose since spring. #worried
    <<jump Shaft~>>
Foreman: Off with you.
===
`)
}

func BenchmarkParseAndCheck(b *testing.B) {
	for _, lines := range []int{2_000, 20_000, 200_000} {
		var script strings.Builder
		for i := range lines / 20 {
			script.WriteString(scene(i))
		}
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			for b.Loop() {
				_, errs := load(script.String())
				require.NoError(b, errs.Err())
			}
		})
	}
}
