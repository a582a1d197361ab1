package sheet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSheetsAsSpreadsheetsSaveThem(t *testing.T) {
	const text = "Ja; \"gut\",\nZoë"
	const quoted = `"Ja; ""gut"",` + "\n" + `Zoë"`
	plain := "language,id,text,lock\nde,a," + quoted + ",1f\n"
	for name, file := range map[string]string{
		"plain":           plain,
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(plain, "\n", "\r"),
		"semicolons":      "language;id;text;lock\nde;a;" + quoted + ";1f",
		"tabs":            "language\tid\ttext\tlock\nde\ta\t" + quoted + "\t1f\n",
		"hint":            "sep=^\r\nlanguage^id^text^lock\nde^a^" + quoted + "^1f\n",
		"columns":         "Lock,Notes,TEXT,Id,Language,\n1f,ask Mae," + quoted + ",a,de,\n",
		"blank rows":      "The inn, act 1,,\n\n,,,\n" + plain + ",,,\n  \nScene 2\nlanguage,id,text,lock\n",
		"spaces":          "language, id, text, lock\nde, a, " + quoted + ", 1f\n",
		"spare separator": strings.Replace(plain, "1f", "1f,,", 1),
	} {
		s, err := Read(file)
		require.NoError(t, err, name)
		require.Len(t, s.Rows, 1, name)
		assert.Equal(t, []string{"de", "a", text, "1f"}, []string{s.Rows[0].Language, s.Rows[0].ID, s.Rows[0].Text, s.Rows[0].Lock}, name)
	}
}

func TestAQuoteMayStandInAnUnquotedCell(t *testing.T) {
	s, err := Read("id\ttext\na\tSay \"hi\"\nb\t 'Tis \n")
	require.NoError(t, err)
	assert.Equal(t, []Row{{ID: "a", Text: `Say "hi"`, Line: 2}, {ID: "b", Text: " 'Tis ", Line: 3}}, s.Rows)
}

func TestAmbiguousSheetsAreRefused(t *testing.T) {
	for want, file := range map[string]string{
		"line 3: a quoted cell is not closed": "id,text\na,5\" nails\nb,\"open\nc,swallowed\n",
		"line 2: has more cells":              "id,text\na,Yes, please\n",
		"line 3: has more cells":              "id,text,node,lineNumber,comment\n\na,Yes, please,Inn,3,\n",
		`line 2: the text "lost" has no id`:   "id,text\n,lost\n",
		`two columns called "text"`:           "id,text,Text\n",
		`needs the columns "id" and "text"`:   "language,id,Übersetzung,lock\n",
		`save it as "CSV UTF-8"`:              "id,text\na,M\xfcnze\n",
		"no header row":                       "a,b\n",
	} {
		_, err := Read(file)
		assert.ErrorContains(t, err, want)
	}
}

func TestNoCellIsAFormulaAndEachComesBack(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("=+-@'\" \t\n,;aë")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		row := Row{ID: "-a", Text: cell.Draw(t, "text") + "z", NeedsUpdate: rapid.Bool().Draw(t, "marked"), Extra: []string{cell.Draw(t, "note")}, Line: 2}
		written := Sheet{Separator: rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), Extra: []string{"=notes"}, Rows: []Row{row}}
		file, err := written.Bytes()
		require.NoError(t, err)
		text, hasMark := strings.CutPrefix(string(file), "\uFEFF")
		require.True(t, hasMark)

		records, err := newReader(text, written.Separator).csv.ReadAll()
		require.NoError(t, err)
		for _, record := range records {
			for _, saved := range record {
				require.NotRegexp(t, `^\s*[=+@-]`, saved)
			}
		}
		read, err := Read(text)
		require.NoError(t, err)
		require.Equal(t, written, read)
	})
}

func TestASpreadsheetMayDropTheGuard(t *testing.T) {
	s, err := Read("id,text\na,=1+1\nb,'=1+1\nc,'Tis\nd,''Tis\n")
	require.NoError(t, err)
	for i, want := range []string{"=1+1", "=1+1", "'Tis", "'Tis"} {
		assert.Equal(t, want, s.Rows[i].Text)
	}
}

func TestLocks(t *testing.T) {
	assert.Equal(t, "ba7816bf", Lock("abc"))
	for _, c := range []struct {
		saved, lock string
		outdated    bool
	}{
		{"ba7816bf", "ba7816bf", false}, {"", "ba7816bf", false}, {"ba7816be", "ba7816bf", true},
		{"123456", "00123456", false}, {"12345679", "12345678", true},
		{"1.23E+16", "12345e12", false}, {"1,23E+16", "12345e12", false}, {"1.23E+16", "12545e12", true},
	} {
		assert.Equal(t, c.outdated, Row{Lock: c.saved}.Outdated(c.lock), "%+v", c)
	}
}
