package dialog_test

import (
	"regexp"
	"slices"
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
	fsys := fstest.MapFS{}
	for file := range slices.Chunk(files, 2) {
		fsys[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return dialog.LoadTexts(fsys, "en").Speaker("keeper")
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
	for _, text := range []string{"\uFEFF{\r\n\"inn.a\": \"Zoë\"\r\n}\r\n", string(utf16)} {
		assert.Equal(t, "Zoë", spoken(t, speaker("en.json", text, "._en.json", "\x00", "notes.txt", "").Says("a"), "en"))
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	const good = `{"inn.a": "a"}`
	for want, keeper := range map[string]dialog.Speaker{
		"de.json: line 2":            speaker("en.json", good, "de.json", "{\n\"inn.a\" \"a\"}"),
		"de.json: is not UTF-8":      speaker("en.json", good, "de.json", "{\"inn.a\": \"M\xfcnze\"}"),
		"dialogs.json: want a name":  speaker("en.json", good, "dialogs.json", good),
		`en.json: duplicate key "a"`: speaker("en.json", `{"a": "1", "a": "2"}`),
		`en.json: key "b": reserved`: speaker("en.json", `{"a": "1", "b": {"other": "2", "remarks": "3"}}`),
		"also in a.en.json":          speaker("a.en.json", good, "b.en.json", good),
		"fallback language en":       speaker("de.json", good),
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
