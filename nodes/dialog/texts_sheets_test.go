package dialog_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

func translations(t *testing.T, files ...string) *dialog.Translations {
	loaded, err := dialog.LoadTranslations(folder(files...))
	require.NoError(t, err)
	return loaded
}

func lock(source string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(source))) }

// survey registers a dialog with a folder, and returns its texts and the warnings.
func survey(t *testing.T, f *dialog.Translations, steps ...nodes.Node) (*dialog.Inventory, error) {
	texts := &dialog.Inventory{}
	inv, err := invoker.New([]nodes.Definition{texts, dialog.New("inn", steps...), f}, invoker.Config{})
	require.NoError(t, err)
	return texts, errors.Join(inv.Warnings()...)
}

// export returns the sheets with no byte-order mark or carriage returns.
func export(t *testing.T, lang string, f *dialog.Translations, steps ...nodes.Node) map[string]string {
	texts, _ := survey(t, f, steps...)
	files, err := texts.Export(lang, dialog.ExportOptions{Folder: f})
	require.NoError(t, err)
	plain := map[string]string{}
	for name, file := range files {
		plain[name] = strings.NewReplacer("\uFEFF", "", "\r", "").Replace(string(file))
	}
	return plain
}

const header = "language,id,text,file,node,lineNumber,lock,comment,speaker,source\n"

func TestSheetsGiveTextsAndPluralForms(t *testing.T) {
	unicodeText, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"language\tid\ttext\r\npl\tinn.a[one]\tkot\r\npl\tinn.a[few]\t{{.n}} koty\r\npl\tinn.a[many]\t{{.n}} kotów\r\npl\tinn.a\t{{.n}} kota\r\n")
	require.NoError(t, err)
	keeper := speaker("en.csv", "\uFEFFid;text\r\ninn.a;{{.n}} cats\r\n", "Polish.txt", unicodeText, "pl.json", `{"inn.a": "older"}`)
	count := func(n any) dialog.Line { return keeper.Says("a").Args(events.Data{"n": n}).Plural("n") }
	for n, want := range map[any]string{1: "kot", 22: "22 koty", 5: "5 kotów", 1.5: "1.5 kota"} {
		assert.Equal(t, want, spoken(t, count(n), "pl"))
	}
	assert.Equal(t, "2 cats", spoken(t, count(2), "en"))
}

func TestARegisteredFolderComesFirst(t *testing.T) {
	keeper := speaker("en.json", `{"inn": {"a": "en", "b": "en", "c": "en"}}`, "de.json", `{"inn": {"a": "built in", "b": "built in"}}`)
	registered := translations(t, "de.csv", "id,text\ninn.a,sheet\ninn.b,\ninn.c,#NAME?\n",
		"en.json", `{"inn.c": "edited"}`, "en.csv", "id,text,lock\ninn.a,stale export,00\n")
	for _, c := range [][3]string{{"a", "de-AT", "sheet"}, {"b", "de", "built in"}, {"c", "de", "edited"}, {"a", "en", "en"}} {
		s := newTalk(t, registered, dialog.New("inn", keeper.Says(c[0])))
		s.Send("dialog.start", events.Data{"dialog": "inn", "lang": c[1]}).Expect("dialog.prompt", events.Data{"text": c[2]})
	}
	_, warned := survey(t, registered, keeper.Says("a"), keeper.Says("c"))
	assert.EqualError(t, warned, `de.csv:4: text "inn.c" is broken: a spreadsheet took it for a formula: type it again, after an apostrophe`)
}

func TestExportTellsOfEveryText(t *testing.T) {
	keeper := speaker("en.json", `{
		"inn.a": {"description": "Gruff.", "other": "{{.n}} gold"},
		"inn.a.x": "- No.",
		"inn.a.x.shy": "Too shy",
		"spare": "=Spare"}`, "pl.json", `{"inn.a.x": "- Nie."}`)
	refuse := dialog.Choice("x").Requires("shy", trusted.Get)
	got := export(t, "pl", translations(t), keeper.Asks("a", refuse).Args(events.Data{"n": 1}).Plural("n").Tags("sad"))
	want := header
	for _, form := range []string{"one", "few", "many", "other"} {
		want += "pl,inn.a[" + form + "],,en.json,inn,2," + lock("{{.n}} gold") + ",Gruff. Line metadata: sad,keeper,{{.n}} gold\n"
	}
	want += "pl,inn.a.x,'- Nie.,en.json,inn,3," + lock("- No.") + ",The player's choice at the line a.,,'- No.\n" +
		"pl,inn.a.x.shy,,en.json,inn,4," + lock("Too shy") + ",Why a choice at the line a is disabled.,,Too shy\n" +
		"pl,spare,,en.json,,5," + lock("=Spare") + ",,,'=Spare\n"
	assert.Equal(t, map[string]string{"pl.csv": want}, got)
}

func TestExportKeepsATranslatorsWork(t *testing.T) {
	keeper := speaker("en.json", `{"inn": {"a": "A", "b": "B edited", "c": "C", "d": "D"}}`)
	lines := []nodes.Node{keeper.Says("a"), keeper.Says("b"), keeper.Says("c"), keeper.Says("d")}
	before := translations(t,
		"act1.de.csv", "id;Notes;text;lock\ninn.a;ask Mae;Ah;"+lock("A")+"\ngone;;Fort;1\nblank;;;2\n",
		"act2/de.csv", "id,text,lock\ninn.b,Beh,"+lock("B")+"\ninn.c,,\n")
	want := map[string]string{
		"act1.de.csv": strings.ReplaceAll(strings.Replace(header, "\n", ",Notes\n", 1)+
			"de,inn.a,Ah,en.json,inn,1,"+lock("A")+",,keeper,A,ask Mae\n"+
			"de,inn.d,,en.json,inn,1,"+lock("D")+",,keeper,D,\n"+
			",gone,Fort,,,,1,,,,\n", ",", ";"),
		"act2/de.csv": header +
			"de,inn.b,(NEEDS UPDATE) Beh,en.json,inn,1," + lock("B edited") + ",,keeper,B edited\n" +
			"de,inn.c,,en.json,inn,1," + lock("C") + ",,keeper,C\n",
	}
	require.Equal(t, want, export(t, "de", before, lines...))
	after := translations(t, "act1.de.csv", want["act1.de.csv"], "act2/de.csv", want["act2/de.csv"])
	assert.Equal(t, want, export(t, "de", after, lines...))

	for _, f := range []*dialog.Translations{before, after} {
		_, warned := survey(t, f, lines...)
		assert.EqualError(t, warned, `text "inn.c" is missing in de, and 1 more; text "inn.b" is outdated in de`)
		s := newTalk(t, f, dialog.New("inn", lines[1]))
		s.Send("dialog.start", events.Data{"dialog": "inn", "lang": "de"}).Expect("dialog.prompt", events.Data{"text": "Beh"})
	}
	updated := translations(t, "de.csv", strings.Replace(want["act2/de.csv"], "(NEEDS UPDATE) ", "", 1))
	_, warned := survey(t, updated, lines[1])
	assert.NoError(t, warned)
}

func TestExportRefusesToLoseOrMixTexts(t *testing.T) {
	keeper := speaker("en.json", `{"inn.a": "A"}`)
	for want, c := range map[string]struct {
		lang   string
		folder *dialog.Translations
		second dialog.Speaker
	}{
		`en.csv:2: text "inn.a" differs from its source`: {"en", translations(t, "en.csv", "id,text,lock\ninn.a,Ah,"+lock("A")), keeper},
		`"inn.a" also names another text`:                {"de", translations(t), speaker("en.json", `{"inn.a": "other"}`)},
		"tlh.csv exists":                                 {"tlh", translations(t, "tlh.csv", "notes"), keeper},
		"want a language":                                {"../de", translations(t), keeper},
	} {
		texts, _ := survey(t, c.folder, keeper.Says("a"), c.second.Says("b").Key("inn.a"))
		_, err := texts.Export(c.lang, dialog.ExportOptions{Folder: c.folder})
		assert.ErrorContains(t, err, want)
	}
}

// scripted are Words that hold their own text, in French.
type scripted struct{ source dialog.SourceText }

func (w *scripted) Sources() []dialog.SourceText { return []dialog.SourceText{w.source} }

func (*scripted) Language() string { return "fr" }

func (*scripted) CheckTranslation(_ string, t dialog.Translation) error {
	if strings.Contains(t.Text, "{1}") {
		return errors.New("no such value")
	}
	return nil
}

func (w *scripted) Say(c nodes.Context, p dialog.Phrase) dialog.Speech {
	for t := range dialog.Translate(c, p.Lang, w.Language(), p.Key) {
		if w.CheckTranslation(p.Key, t) == nil {
			return dialog.Speech{Text: t.Text + " in " + t.Lang}
		}
	}
	return dialog.Speech{Text: w.source.Text}
}

func TestOtherWordsAreTranslatedFromTheSameSheets(t *testing.T) {
	words := &scripted{dialog.SourceText{Key: "line:1", Text: "Mae: {0}", Speaker: "Mae", File: "a.yarn", Node: "Inn", Line: 3, Comment: "Soft.", Tags: []string{"a", "b"}}}
	line := dialog.NewSpeaker("", words).Says("a").Key("line:1")
	sheets := translations(t, "de.csv", "id,text\nline:1,{{0}\n", "de-AT.csv", "id,text\nline:1,{1}\n", "fr.csv", "id,text,lock\nline:1,old,00\n")
	for lang, want := range map[string]string{"de-AT": "{{0} in de", "fr-CA": "Mae: {0}", "ja": "Mae: {0}"} {
		s := newTalk(t, sheets, dialog.New("inn", line))
		s.Send("dialog.start", events.Data{"dialog": "inn", "lang": lang}).Expect("dialog.prompt", events.Data{"text": want})
	}
	texts, warned := survey(t, sheets, line)
	assert.EqualError(t, warned, `de-AT.csv:2: text "line:1" is broken: no such value`)
	assert.Equal(t, []string{"de", "de-AT"}, texts.Languages())
	assert.Equal(t, header+"ja,line:1,,a.yarn,Inn,3,"+lock("Mae: {0}")+",Soft. Line metadata: a b,Mae,Mae: {0}\n", export(t, "ja", sheets, line)["ja.csv"])
}
