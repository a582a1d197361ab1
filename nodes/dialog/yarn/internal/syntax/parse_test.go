package syntax_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// node wraps a body, whose first line is then line 3.
func node(body string) string { return "title: A\n---\n" + body + "\n===\n" }

func parse(t *testing.T, script string) *syntax.File {
	t.Helper()
	file, errs := syntax.Parse("a.yarn", []byte(script))
	require.NoError(t, errs.Err())
	return file
}

func first(t *testing.T, body string) syntax.Statement {
	t.Helper()
	return parse(t, node(body)).Nodes[0].Body[0]
}

// outline writes a body on one line, with each block in parentheses.
func outline(body []syntax.Statement) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	group := func(arrow string, items []syntax.Item) {
		var list []string
		for _, item := range items {
			list = append(list, item.Line.Text+outline(item.Body))
		}
		add("%s[%s]", arrow, strings.Join(list, " "))
	}
	for _, s := range body {
		switch s := s.(type) {
		case *syntax.Line:
			add("%s", s.Text)
		case *syntax.Options:
			group("->", s.Items)
		case *syntax.LineGroup:
			group("=>", s.Items)
		case *syntax.If:
			for _, c := range s.Clauses {
				if c.If == nil {
					add("else%s", outline(c.Body))
				} else {
					add("if %s%s", syntax.Format(c.If), outline(c.Body))
				}
			}
		case *syntax.Once:
			add("once%s%s", outline(s.Body), outline(s.Else))
		case *syntax.Set:
			add("$%s=%s", s.Variable.Name, syntax.Format(s.Value))
		case *syntax.Declare:
			add("$%s:%s=%s", s.Variable.Name, s.As, syntax.Format(s.Value))
		case *syntax.Jump:
			add("%s %s", map[bool]string{false: "jump", true: "detour"}[s.Detour], syntax.Format(s.Target))
		case *syntax.CallStatement:
			add("call %s", syntax.Format(s.Call))
		case *syntax.Return:
			add("return")
		case *syntax.Enum:
			add("enum %s of %d", s.Name, len(s.Cases))
		case *syntax.Command:
			add("<<%s>>", s.Text.Expand(nil))
		}
	}
	if parts == nil {
		return ""
	}
	return "(" + strings.Join(parts, "; ") + ")"
}

func TestBlocks(t *testing.T) {
	for body, want := range map[string]string{
		"-> a\n  x\n  -> b\n    y\n  -> c\n-> d\nz":                "(->[a(x; ->[b(y) c]) d]; z)",
		"-> a\n\tx\n\t-> b\n\t\ty\n-> d":                           "(->[a(x; ->[b(y)]) d])",
		"-> a\n  x\n\n-> b":                                        "(->[a(x)]; ->[b])",
		"-> a\n  x\n  \n-> b":                                      "(->[a(x) b])",
		"-> a\n  x\n\n  y\n// note\n-> b":                          "(->[a(x; y) b])",
		"=> a\n  x\n=> b\n-> c":                                    "(=>[a(x) b]; ->[c])",
		"<<if $a>>\nx\n<<elseif $b>>\n y\n<<else>>\nz\n<<endif>>":  "(if $a(x); if $b(y); else(z))",
		"<<if $a>>\n-> x\n  y\n  <<endif>>\nz":                     "(if $a(->[x(y)]); z)",
		"<<once>>\n<<if $a>>\n<<endif>>\n<<else>>\ny\n<<endonce>>": "(once(if $a)(y))",
		"<<if($a)>><<stop>><<endif>> // note":                      "(if $a(<<stop>>))",
		"<<set $a to 1>>\n<<set $a *= 2+1>>":                       "($a=1; $a=$a * (2 + 1))",
		"<<declare $é = -1 as number>>":                            "($é:number=-1)",
		"<< jump B >>\n<<detour {$b}>>\n<<return>>\n<<call f()>>":  `(jump "B"; detour $b; return; call f())`,
		"<<enum E>>\n <<case A>>\n <<case B = 2>>\n<<endenum>>":    "(enum E of 2)",
		"<<settle down>>\n<<set-up>>\n<<iffy>>":                    "(<<settle down>>; <<set-up>>; <<iffy>>)",
	} {
		assert.Equal(t, want, outline(parse(t, node(body)).Nodes[0].Body), body)
	}
}

func TestExpressions(t *testing.T) {
	for written, want := range map[string]string{
		`(1+(2*3))-4`:                    `1 + 2 * 3 - 4`,
		`1-(2-3)`:                        `1 - (2 - 3)`,
		`($a || $b) && $c ^ ($d and $e)`: `$a or $b and $c xor ($d and $e)`,
		`(!$a) is ($b gte 1)`:            `not $a == $b >= 1`,
		`!($a neq $not)`:                 `not ($a != $not)`,
		`f(g(),-1.5,E.A,.B)-1`:           `f(g(), -1.5, E.A, .B) - 1`,
		`"}>> // \"#\\"`:                 `"}>> // \"#\\"`,
	} {
		assert.Equal(t, want, syntax.Format(first(t, "{"+written+"}").(*syntax.Line).Args[0]), written)
	}
}

func TestLine(t *testing.T) {
	line := first(t, "// Not this.\n\n// She is\n/// tired.\n"+
		`  Åsa: {$n} \#1 \<\< a/b \/\/ \{x\} \[ \\ {2} <<once if $a and $b>> #line:x #sad/low// Softly.`).(*syntax.Line)
	assert.Equal(t, `Åsa: {0} #1 << a/b // \{x\} \[ \\ {1}`, line.Text)
	assert.Equal(t, "a.yarn:7:9", line.Args[0].Position().String())
	assert.Equal(t, []string{"line:x", "sad/low"}, line.Tags)
	assert.Equal(t, "line:x", line.ID)
	assert.Equal(t, "She is tired. Softly.", line.Comment)
	assert.Equal(t, 3, line.Complexity())
	assert.Equal(t, "line:x", first(t, "Hi #shadow:x").(*syntax.Line).Shadow)
}

func TestAValueStaysOneWordOfACommand(t *testing.T) {
	command := first(t, `<<say  "a \"b\" {1}" x{2} "" 1>2 >> #loud`).(*syntax.Command)
	args := []value.Value{value.OfNumber(1), value.OfString(`y "z`)}
	var words []string
	for _, word := range command.Words {
		words = append(words, word.Expand(args))
	}
	assert.Equal(t, []string{"say", `a "b" 1`, `xy "z`, "", "1>2"}, words)
	assert.Equal(t, `say  "a \"b\" 1" xy "z "" 1>2`, command.Text.Expand(args))
	assert.Equal(t, []string{"loud"}, command.Tags)
}

func TestHeaders(t *testing.T) {
	file := parse(t, "#draft 2\n// note\ntitle: Inn // note\nsubtitle: late\ntags:\nwhen: always\nwhen: once if $a == \"//\"\n---\n===")
	n := file.Nodes[0]
	assert.Equal(t, []string{"draft 2"}, file.Tags)
	assert.Equal(t, "Inn.late", n.Name())
	require.Len(t, n.When, 2)
	assert.Equal(t, syntax.Condition{}, n.When[0])
	assert.True(t, n.When[1].Once)
	assert.Equal(t, `$a == "//"`, syntax.Format(n.When[1].If))
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	script := node("-> Ja, gärna 🙂\n    <<jump B>>\n-> Nej")
	saved := []string{
		"\ufeff" + script, strings.TrimSpace(script), strings.ReplaceAll(script, "\n", " \n"),
		strings.ReplaceAll(script, "\n", "\r\n"), strings.ReplaceAll(script, "\n", "\r"),
		strings.ReplaceAll(script, "    ", "\t"), strings.ReplaceAll(script, "    ", "\u00a0\u00a0"),
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(script)
		require.NoError(t, err)
		saved = append(saved, text)
	}
	for _, text := range saved {
		body := parse(t, text).Nodes[0].Body
		assert.Equal(t, `(->[Ja, gärna 🙂(jump "B") Nej])`, outline(body), "%q", text)
		assert.Equal(t, "a.yarn:5:4", body[0].(*syntax.Options).Items[1].Line.String())
	}
}

func TestEachMistakeIsOneError(t *testing.T) {
	for _, c := range [][2]string{
		{node("é {1 +}"), `3:7: expected an expression, found "}"`},
		{node("{1 2}"), `3:4: expected an operator, found "2}"`},
		{node("{f(1,)}"), `3:6: expected an expression`},
		{node("{(1}"), `3:4: expected ), found "}"`},
		{node("{E.}"), `3:4: expected the name of a case`},
		{node("{$a"), `3:4: expected } before the end of the line`},
		{node("{gold}"), `3:2: "gold" is not a value`},
		{node("{“a”}"), `3:2: a string is in plain "double quotes"`},
		{node(`{"a}`), `3:2: the string has no closing "`},
		{node("<<if $a = 1>>\n<<endif>>"), `3:9: compare with ==`},
		{node("<<if $a>\n<<endif>>"), `3:9: expected an expression`},
		{node("<<if $a>>\n<<else if $b>>\n<<endif>>"), `4:1: write elseif as one word`},
		{node("<<if $a>>\n<<else>>\n<<else>>\n<<endif>>"), `5:1: <<else>> cannot follow <<else>>`},
		{node("<<if $a>>\n<<once>>\n<<endif>>"), `4:1: <<once>> has no <<endonce>>`},
		{node("<<endif>>"), `3:1: <<endif>> has no <<if>>`},
		{node("<<case A>>"), `3:1: <<case>> has no <<enum>>`},
		{node("<<set gold = 1>>"), `3:7: expected a variable`},
		{node("<<call 1>>"), `3:1: call needs a function`},
		{node("<<jump>>"), `3:7: expected a node's title`},
		{node("<<>>"), `3:1: the command is empty`},
		{node(`<<say "a>>`), `3:7: the string has no closing "`},
		{node("Hi <<jump B>>"), `3:4: only <<if>> or <<once>> can follow text`},
		{node("My #1 fan"), `3:7: only tags and a comment can follow`},
		{node(`a\b`), `3:2: this \ escapes nothing`},
		{node("->"), `3:3: the line has no text`},
		{node("-> a\n  "), `4:1: the line is indented under an option`},
		{node("a #line:x #line:y"), `3:11: a line can have only one`},
		{node("a \x1b[31mred\x1b[0m\n\x1b[1m<<stop>>\x1b[0m"), `3:3: the file has terminal colour codes`},
		{"\x1b[1mtitle: A\x1b[0m\n---\nHi\n===", `1:1: the file has terminal colour codes`},
		{node("caf\xe9"), `3:4: this is not UTF-8 text`},
		{"title: A\n---\nHi", `1:8: the node has no ===`},
		{"title: A\n---\nHi\n" + node("Ho"), `4:1: the node before this one has no ===`},
		{"title: A\nHi there\nHo there\n===", `2:1: expected a header`},
		{"tags: a\n---\n===", `1:1: the node has no title`},
		{"title: A b\n---\n===", `1:8: "A b" cannot be a title`},
		{"title: B\n" + node(""), `2:1: the node has a second title`},
		{"when: once $a\n" + node(""), `1:12: expected the end of the line`},

		{strings.Repeat("\n", syntax.MaxFileSize+1), `1:1: the file is larger than 16 MiB`},
		{node(strings.Repeat("a", syntax.MaxLineSize+1)), `3:1: the line is longer than`},
		{"title: A\n" + strings.Repeat("a: b\n", 200) + "---\n===", `101:1: the node has more than 100 headers`},
		{node("{" + strings.Repeat("(", syntax.MaxTokens+1)), `3:2: the expression has more than 1000 parts`},
		{node(strings.Repeat("<<once>>\n", 5000)), `104:1: blocks are nested more than 100 deep`},
	} {
		_, errs := syntax.Parse("a.yarn", []byte(c[0]))
		if assert.Len(t, errs, 1, c[1]) {
			assert.ErrorContains(t, errs, "a.yarn:"+c[1])
		}
	}
}

func TestAllErrorsComeAtOnceUpToALimit(t *testing.T) {
	_, errs := syntax.Parse("a.yarn", []byte(node("<<once>>\n{")+node("}{")))
	assert.EqualError(t, errs.Err(), "a.yarn:3:1: <<once>> has no <<endonce>>\n"+
		"a.yarn:4:2: expected an expression before the end of the line\n"+
		"a.yarn:8:3: expected an expression before the end of the line")

	for _, mistake := range []string{"<<>>\n", "<<endif>>\n"} {
		_, errs = syntax.Parse("a.yarn", []byte(node(strings.Repeat(mistake, 2*syntax.MaxErrors))))
		require.Equal(t, syntax.MaxErrors+1, len(errs))
		assert.ErrorContains(t, errs[syntax.MaxErrors], "too many errors")
	}
}

func TestDerivedIDsOutlastOtherEdits(t *testing.T) {
	ids := func(body string) (ids []string) {
		file := parse(t, node(body))
		syntax.AssignIDs([]*syntax.File{file})
		for line := range file.Nodes[0].Lines() {
			ids = append(ids, line.ID)
		}
		return ids
	}
	before := ids("Yes\nNo\nYes")
	assert.Equal(t, []string{"line:fbab6cea6f", "line:c6903ca805", "line:889229889c"}, before, "saves hold these")
	assert.Equal(t, before, slices.Delete(ids("New\n-> Yes #happy\n  No <<if $a>>\nYes"), 0, 1))
	assert.Equal(t, before, ids("Yes #"+before[0]+"\nNo\nYes"))
}
