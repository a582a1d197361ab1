package markup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/markup"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

func render(t *testing.T, lang, text string, args ...value.Value) markup.Line {
	t.Helper()
	template, err := markup.Parse(text)
	require.NoError(t, err, text)
	return template.Render(language.MustParse(lang), args)
}

// brief writes a line as "speaker|text|span@start+length".
func brief(line markup.Line) string {
	s := line.Speaker + "|" + line.Text
	for _, span := range line.Spans {
		s += fmt.Sprintf("|%s@%d+%d", span.Name, span.Start, span.Length)
	}
	return s
}

func TestSpeakersAndSpans(t *testing.T) {
	for text, want := range map[string]string{
		"Old Åsa: Hej 🙂 [b]där[/b]: ja":                       "Old Åsa|Hej 🙂 där: ja|b@6+3",
		"[i][b]Åsa:[/b] Hej[/i]":                              "Åsa|Hej|i@0+3",
		"Åsa:[pause/]Hej":                                     "Åsa|Hej|pause@0+0",
		"[a]1[b]2[/a]3[/b] [c][d]4[/]":                        "|123 4|a@0+2|b@1+2|c@4+1|d@4+1",
		"[a]1[a]2[/a]3[/a]":                                   "|123|a@0+3|a@1+1",
		"a [p/] b[p/] c [p trimwhitespace=false/] d":          "|a b c  d|p@2+0|p@3+0|p@6+0",
		"[nomarkup][b]: [/x][/nomarkup]":                      "|[b]: [/x]|nomarkup@0+9",
		`Note\: \[a\] \{0\} \\ \n ] }`:                        `|Note: [a] {0} \ \n ] }`,
		"At 10:30 see https://example.com":                    "|At 10:30 see https://example.com",
		"R2: 3 left":                                          "R2|3 left",
		":)":                                                  "|:)",
		`[character name="Åsa"]Stranger: [/character]Hej: du`: "Åsa|Hej: du",
		"{0}: {1}":                                            "{0}|{1}",
	} {
		assert.Equal(t, want, brief(render(t, "en", text)), text)
	}
	assert.Equal(t, "Åsa :  ", render(t, "en", "Åsa :  Hej").Prefix)
}

func TestProperties(t *testing.T) {
	line := render(t, "en", `[size=-1.5 on=True mood=sad say="a \"{0}\" ] 5%" n={0} /]`, value.OfNumber(2))
	assert.Equal(t, map[string]value.Value{
		"size": value.OfNumber(-1.5), "on": value.OfBool(true), "mood": value.OfString("sad"),
		"say": value.OfString(`a "2" ] 5%`), "n": value.OfNumber(2),
	}, line.Spans[0].Properties)
}

func TestAValueStaysText(t *testing.T) {
	const name = `X: [b]{0}\[ 5% "/]`
	for text, want := range map[string]string{
		"{0}":                                   "|" + name,
		"{0}: Hi":                               name + "|Hi",
		`[select value={0} other="% and {0}"/]`: "|" + name + " and " + name,
	} {
		assert.Equal(t, want, brief(render(t, "en", text, value.OfString(name))), text)
	}
}

func TestSelect(t *testing.T) {
	const text = `[select value={0} cat="purr" true="yes" 2="pair" other="% 100\%"/]`
	for v, want := range map[value.Value]string{
		value.OfString("cat"): "purr", value.OfBool(true): "yes", value.OfNumber(2): "pair", value.OfString("value"): "value 100%",
	} {
		assert.Equal(t, want, render(t, "en", text, v).Text)
	}
	assert.Equal(t, "dog", render(t, "en", `[select value={0} cat="purr"/]`, value.OfString("dog")).Text)
}

func TestPluralsFollowTheLanguage(t *testing.T) {
	for rules, forms := range map[string]map[float64]string{
		"plural en":    {0: "other", 1: "one", -1: "one", 1.5: "other", 10_000_001: "other"},
		"plural fr-CA": {0: "one", 1.5: "one", 2: "other"},
		"plural pl":    {1: "one", 22: "few", 12: "many", 0.5: "other"},
		"plural ru-RU": {21: "one", 11: "many", 10_000_001: "one"},
		"plural ar":    {0: "zero", 2: "two", 103: "few"},
		"plural ja":    {1: "other"},
		"plural pt-BR": {0: "one"},
		"ordinal en":   {1: "one", 22: "two", 3: "few", 13: "other"},
	} {
		marker, lang, _ := strings.Cut(rules, " ")
		text := "[" + marker + ` value={0} zero=zero one=one two=two few=few many=many other=other/]`
		for n, want := range forms {
			assert.Equal(t, want, render(t, lang, text, value.OfNumber(n)).Text, "%s %v", rules, n)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"[b]a":                      "[b] is never closed",
		"[nomarkup]a[/]":            "[nomarkup] is never closed",
		"a[/b]":                     "[/b] has no [b] before it",
		"[go on] now":               `"[go on]" is not a marker`,
		`[a b="c]`:                  "is not a marker",
		"[[Go|Inn]]":                "is from Yarn 1",
		"[{0}]":                     "is not a marker",
		"{$gold}":                   `"{$gold}" is not a placeholder`,
		"{0":                        "is not a placeholder",
		"{99999}":                   "is not a placeholder",
		"[plural one=a/]":           "write [plural] as in",
		strings.Repeat("[a]", 1001): "more than 1000 spans",
	} {
		_, err := markup.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestArgsCountsPlaceholdersInMarkers(t *testing.T) {
	template, err := markup.Parse(`{1}: [plural value={2} other="{0}"/]`)
	require.NoError(t, err)
	assert.Equal(t, 3, template.Args())
	assert.Equal(t, "{1}", template.Speaker())
}
