package dialog_test

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// speaker takes each file's name and then its text.
func speaker(files ...string) dialog.Speaker {
	return dialog.LoadTexts(folder(files...), "en").Speaker("keeper")
}

func folder(files ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for file := range slices.Chunk(files, 2) {
		fsys[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return fsys
}

func warnings(t *testing.T, steps ...nodes.Node) (texts []string) {
	inv, err := invoker.New([]nodes.Definition{dialog.New("inn", steps...)}, invoker.Config{})
	require.NoError(t, err)
	for _, w := range inv.Warnings() {
		texts = append(texts, regexp.MustCompile(`^\S+_test\.go:\d+: `).ReplaceAllString(w.Error(), ""))
	}
	return texts
}

func spoken(t *testing.T, line dialog.Line, lang string) string {
	s := newTalk(t, dialog.New("inn", line))
	s.Send("dialog.start", events.Data{"dialog": "inn", "lang": lang})
	return s.open().Get("text").Text()
}

func TestLanguagesFallBack(t *testing.T) {
	keeper := speaker(
		"en.json", `{"inn": {"a": "en", "b": "en", "c": "en", "d": "en", "e": "en"}}`,
		"texts/inn.de.json", `{"inn.a": "de", "inn.b": "de", "inn.d": "{{.broken", "inn.e": ""}`,
		"de-AT.json", `{"inn.a": "at"}`)
	for _, c := range [][3]string{
		{"a", "de-AT", "at"}, {"b", "de-AT", "de"}, {"c", "de-AT", "en"}, {"a", "de", "de"}, {"a", "de_DE", "de"},
		{"d", "de", "en"}, {"e", "de", "en"}, {"a", "ja", "en"}, {"a", "xx", "en"}, {"a", "", "en"}, {"f", "de", "inn.f"},
	} {
		assert.Equal(t, c[2], spoken(t, keeper.Says(c[0]), c[1]), "line %s in %q", c[0], c[1])
	}
}

func TestOnlyAParentStandsInForALanguage(t *testing.T) {
	files := []string{"en.json", `{"inn.a": "en"}`}
	for _, lang := range []string{"ru", "no", "zh", "zh-HK", "de-AT", "es-419", "sr", "he"} {
		files = append(files, lang+".json", `{"inn.a": "`+lang+`"}`)
	}
	line := speaker(files...).Says("a")
	for lang, want := range map[string]string{
		"az": "en", "hy": "en", "kk": "en", "be": "en", "da": "en", "zh-TW": "en", "zh-Hant": "en", "de-CH": "en", "de": "en",
		"ca": "en", "sr-Latn": "en", "ru-KZ": "ru", "nb-NO": "no", "zh-CN": "zh", "zh-Hans-SG": "zh", "zh-Hant-HK": "zh-HK",
		"es-MX": "es-419", "sr-RS": "sr", "iw": "he", "de-AT-1996": "de-AT", "de-AT-u-co-phonebk": "de-AT",
	} {
		assert.Equal(t, want, spoken(t, line, lang), lang)
	}
	line = speaker("en.json", `{"inn.a": "en"}`, "zh-Hans.json", `{"inn.a": "Hans"}`, "zh-Hant.json", `{"inn.a": "Hant"}`).Says("a")
	for lang, want := range map[string]string{"zh-TW": "Hant", "zh-MO": "Hant", "zh-CN": "Hans", "zh": "Hans"} {
		assert.Equal(t, want, spoken(t, line, lang), lang)
	}
}

func TestNumbersInTemplates(t *testing.T) {
	for _, c := range []struct {
		text string
		n    any
		want string
	}{
		{`{{printf "%.2f" .n}}`, 2.0, "2.00"},
		{`{{printf "%6.1f|%e" .n .n}}`, 25, "  25.0|2.500000e+01"},
		{`{{printf "%.2f" .n}}`, 2.675, "2.67"},
		{`{{printf "%.1f" .n}}`, uint64(14000000000000000001), "14000000000000000001.0"},
		{`{{printf "%.2f" .n}}`, nil, ""},
		{`{{printf "%d" .n}}`, 2.5, "3"},
		{`{{printf "%03d %+d %x %s %3v" .n .n .n .n .n}}`, 10, "010 +10 a 10  10"},
		{`{{.n}} {{print .n}} {{printf "%s" .n}}`, 1234567.5, "1234567.5 1234567.5 1234567.5"},
		{`{{.n}}`, 1e21, "1000000000000000000000"},
		{`{{.n}}`, -1e-7, "-0.0000001"},
		{`{{.n}} {{index .n 1}}`, []float64{1, 1234567.5}, "[1 1234567.5] 1234567.5"},
		{`{{gt .n 1.5}} {{eq .n 1 2.0}} {{le .n 2}}`, 2.0, "true true true"},
		{`{{gt .n 2}} {{ne .n 2}} {{lt .n 3}} {{ge .n 3}}`, 2.5, "true true true false"},
		{`{{gt .n 5}}`, uint64(14000000000000000001), "true"},
		{`{{eq .n "a"}} {{lt .n "b"}}`, "a", "true true"},
		{`{{eq .n true}} {{eq .n false}}`, true, "true false"},
		{`{{if .n}}some{{else}}none{{end}}`, 0, "none"},
	} {
		line := speaker("en.json", `{"inn.a": `+strconv.Quote(c.text)+`}`).Says("a").Args(events.Data{"n": c.n})
		assert.Equal(t, c.want, spoken(t, line, "en"), "%s of %v", c.text, c.n)
	}
}

func TestPluralForms(t *testing.T) {
	keeper := speaker("en.json", `{"inn.a": "{{.n}} gold"}`,
		"pl.json", `{"inn.a": {"one": "kot", "few": "{{.n}} koty", "many": "{{.n}} kotów", "other": "{{.n}} kota"}}`)
	count := func(n any) dialog.Line { return keeper.Says("a").Args(events.Data{"n": n}).Plural("n") }
	for n, want := range map[any]string{1: "kot", 22: "22 koty", 5: "5 kotów", 1.5: "1.5 kota", 1 << 62: "4611686018427387904 koty"} {
		assert.Equal(t, want, spoken(t, count(n), "pl"))
	}
	assert.Equal(t, "1 gold", spoken(t, count(1), "en"))
}

func TestAPlayersTextStaysText(t *testing.T) {
	const name = `{{.secret}} <b>"Zoë" & {{`
	line := speaker("en.json", `{"inn.a": "Hello, {{.name}}!"}`).Says("a").Args(events.Data{"name": name, "secret": 7})
	assert.Equal(t, "Hello, "+name+"!", spoken(t, line, "en"))
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16 := []byte{0xFF, 0xFE}
	for _, r := range `{"inn.a": "Zoë"}` {
		utf16 = append(utf16, byte(r), 0)
	}
	for _, text := range []string{"\uFEFF{\r\n\"inn.a\": \"Zoë\"\r\n}\r\n", string(utf16), "// The inn\n{/* greeting */ \"inn.a\": \"Zoë\",\n} // end"} {
		keeper := speaker("en.json", text, "._en.json", "\x00", "notes.txt", "", "de.json", "\n", "items.csv", "id,price\n", "~$de.csv", "\x00",
			".vscode/settings.json", `{"a": 1}`, "inn/.idea/en.json", "{", "__MACOSX/de.csv", "\x00")
		assert.Equal(t, "Zoë", spoken(t, keeper.Says("a"), "en"))
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	const good = `{"inn.a": "a"}`
	for want, keeper := range map[string]dialog.Speaker{
		"de.json: line 2":                                  speaker("en.json", good, "de.json", "{\n\"inn.a\" \"a\"}"),
		"de.json: is not UTF-8":                            speaker("en.json", good, "de.json", "{\"inn.a\": \"M\xfcnze\"}"),
		"dialogs.json: want a name":                        speaker("en.json", good, "dialogs.json", good),
		`en.json: duplicate key "a"`:                       speaker("en.json", `{"a": "1", "a": "2"}`),
		`en.json: key "b": reserved`:                       speaker("en.json", `{"a": "1", "b": {"other": "2", "remarks": "3"}}`),
		"also in a.en.json":                                speaker("a.en.json", good, "b.en.json", good),
		"de.csv: has no header row":                        speaker("en.json", good, "de.csv", "key,value\n"),
		"inn.csv: names no language":                       speaker("en.json", good, "inn.csv", "id,text\ninn.a,a\n"),
		"de.csv: line 2: the row is in en":                 speaker("en.json", good, "de.csv", "language,id,text\nen,inn.a,a\n"),
		`de.csv: line 3: duplicate id "k", also on line 2`: speaker("en.json", good, "de.csv", "id,text\nk,a\nk,b\n"),
		"also in de (1).csv":                               speaker("en.json", good, "de (1).csv", "language,id,text\nde,k,a\n", "de.csv", "id,text\nk,b\n"),
		"fallback language en":                             speaker("de.json", good),
	} {
		_, err := invoker.New([]nodes.Definition{dialog.New("inn", keeper.Says("a"))}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestFlawsInTextsAreWarnedOf(t *testing.T) {
	for want, german := range map[string]string{
		`text "inn.a.x" is missing in de`:    `{"inn.a": "a"}`,
		`de.json: text "inn.a" is broken`:    `{"inn.a": "{{.n", "inn.a.x": "x"}`,
		`de.json: text "inn.a" wants an arg`: `{"inn.a": "{{.m}}", "inn.a.x": "x"}`,
		`"inn.a[other]" is missing in de`:    `{"inn.a": {"one": "a"}, "inn.a.x": "x"}`,
	} {
		keeper := speaker("en.json", `{"inn.a": "{{.n}}", "inn.a.x": "x"}`, "en-GB.json", "{}", "de.json", german)
		found := warnings(t, keeper.Asks("a", dialog.Choice("x")).Args(events.Data{"n": 1}).Plural("n"))
		require.Len(t, found, 1)
		assert.Contains(t, found[0], want)
	}
	assert.Equal(t, []string{`en.json: text "inn.a" has plural forms, but the line "a" has no Plural`},
		warnings(t, speaker("en.json", `{"inn.a": {"one": "a", "other": "b"}}`).Says("a")))
}
