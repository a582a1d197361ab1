package cli

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func innWith(english string) []nodes.Definition {
	keeper := dialog.LoadTexts(fstest.MapFS{"en.json": {Data: []byte(english)}}, "en").Speaker("keeper")
	return []nodes.Definition{dialog.New("inn", keeper.Says("a"), keeper.Says("b"))}
}

func TestATranslatorsRound(t *testing.T) {
	t.Chdir(t.TempDir())
	inn := innWith(`{"inn.a": "Hello.", "inn.b": "Bye."}`)
	do := func(line string) outcome { return invoke(t, inn, strings.Fields(line)) }
	assert.Equal(t, exitUsage, do("texts export de").status)
	assert.Contains(t, do("texts export --texts t").stderr, "name a language")
	require.Equal(t, 0, do("texts export --texts t --semicolons de").status)

	sheet, err := os.ReadFile("t/de.csv")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("t/de.csv", []byte(strings.Replace(string(sheet), "inn.a;;", "inn.a;Hallo.;", 1)), 0o600))
	assert.Equal(t, outcome{0, "de: 2 texts, 1 missing, 0 outdated\n  missing  inn.b  en.json:1  Bye.\n", ""}, do("texts report --texts t"))

	checked := do("check --texts t --write-manifest m.json")
	assert.Equal(t, outcome{0, "warning: text \"inn.b\" is missing in de\nok: 1 tree, 1 warning\nplayed 1 of 1 definition to an ending\n", ""}, checked)
	assert.FileExists(t, "m.json")
	assert.Equal(t, exitFailure, do("check --texts t --strict").status)

	inn = innWith(`{"inn.a": "Welcome.", "inn.b": "Bye."}`)
	assert.Contains(t, do("texts report --texts t --json").stdout, `"outdated":[{"id":"inn.a","file":"en.json","line":1,"source":"Welcome."}]`)
	assert.Contains(t, do("texts export --texts t").stdout, "de: 2 texts, 1 missing, 1 outdated\n")
	sheet, err = os.ReadFile("t/de.csv")
	require.NoError(t, err)
	assert.Contains(t, string(sheet), "de;inn.a;(NEEDS UPDATE) Hallo.;")

	const damaged = "id,text\ninn.a,\"Hallo.\n"
	require.NoError(t, os.WriteFile("t/de.csv", []byte(damaged), 0o600))
	assert.Contains(t, do("texts export --texts t de").stderr, "de.csv: line 2: a quoted cell is not closed")
	sheet, err = os.ReadFile("t/de.csv")
	require.NoError(t, err)
	assert.Equal(t, damaged, string(sheet))
}

func TestCheckFailsOnATextThatTheFallbackLacks(t *testing.T) {
	got := invoke(t, innWith(`{"inn.a": "Hello."}`), []string{"check"})
	assert.Equal(t, exitFailure, got.status)
	assert.Contains(t, got.stdout, `inn: text "inn.b" is missing in en`)
}

func TestAWritersSheetLeavesOutTheSampleGame(t *testing.T) {
	firstScene(t)
	// The real sample would take check seconds to play, so this has only texts and what the scene names.
	sample := append(innWith(`{"inn.a": "Welcome.", "inn.b": "Sit down."}`),
		nodes.StateVar[int64]("gold", 0).GameSet(), quest.New("rat_cellar", nodes.Await("rats", "kill")), dialog.EndOfSample())
	do := func(line string) string { return invoke(t, sample, strings.Fields(line)).stdout }
	assert.Equal(t, "no translation has been begun\n", do("texts report --yarn scenes"))
	assert.Contains(t, do("texts export fr --yarn scenes --texts scenes"), "fr: 7 texts, 7 missing")
	sheet, err := os.ReadFile("scenes/fr.csv")
	require.NoError(t, err)
	assert.Equal(t, 1+7, strings.Count(string(sheet), "\n"))
	assert.Contains(t, do("check --yarn scenes --texts scenes"), "is missing in fr, and 6 more\n")
	assert.Contains(t, do("texts report fr"), "inn.a", "by itself, the sample can be translated")
}
